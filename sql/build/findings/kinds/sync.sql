-- The host waits for a GPU's results, as PyTorch's `.item()` does, and the GPU then waits for the host to catch up.
--
-- @needs _step_losses.sync
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    coalesce(if(setup.framework = 'pytorch' OR source_line IS NOT NULL, subject, NULL), 'the waits for results') AS subject,
    if(
        setup.framework = 'pytorch',
        format('The host waits for the {0}{1}, and the {0} then runs out of work.', device, coalesce(' in ' || culprit, '')),
        format(
            'The host dispatches nothing until it has its results, which come long after the {} has finished them.{}',
            device, coalesce(' That time goes to ' || culprit || '.', '')
        )
    ) AS evidence,
    [if(setup.framework = 'pytorch', NULL, 'late results')] AS situations,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'sync'
