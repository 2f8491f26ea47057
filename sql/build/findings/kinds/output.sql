-- A device waits for its copies to the host.
--
-- @needs _step_losses.output
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps,
    caller_line AS source_line,
    'The device waits while results are copied to the host' || coalesce(', most of all for ' || caller, '') || '.' AS evidence,
    coalesce(caller, 'the copies to the host by ' || op, 'the copies to the host') AS subject,
    if(caller IS NULL, 'medium', NULL) AS confidence,
    'output' AS threshold, judged_fraction
FROM _step_losses
LEFT JOIN _called_by USING (profile_id, part)
WHERE part = 'output'
