-- The host waits for a GPU's results, as PyTorch's `.item()` does, and the GPU then waits for the host to catch up.
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    coalesce(subject, 'waits for results') AS subject,
    format(
        if(
            setup.framework = 'pytorch',
            'The host waits for the {0}{1}, and the {0} then runs out of work.',
            'The host waits for results{1} after the {0} has finished them, and dispatches nothing meanwhile.'
        ),
        device, coalesce(' in ' || culprit, '')
    ) AS evidence,
    [if(setup.framework = 'pytorch', NULL, 'late results')] AS situations,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'sync'
