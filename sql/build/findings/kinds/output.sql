-- A device waits for its copies to the host.
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps,
    'The device waits while results are copied to the host.' AS evidence,
    'output' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'output'
