-- A device is idle, and the host records nothing that explains it.
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps,
    if(
        queued.op_name IS NULL,
        'The device is idle, in or between steps, and nothing recorded on the host explains it.',
        'The ' || device || ' records no work for a while, though the host has launched its next long before.'
    ) AS evidence,
    [if(queued.op_name IS NULL, NULL, 'queued ' || device), if(setup.is_python_traced, NULL, 'untraced')] AS situations,
    'host' AS threshold, judged_fraction
FROM _step_losses AS l
-- Only the work that an idle GPU has yet to start is ever blamed for unexplained time.
LEFT JOIN _host_causes AS queued ON (queued.profile_id, queued.phase) = (l.profile_id, 'other')
    AND queued.filled_ms >= 0.1 * lost_ms_per_step * all_steps
WHERE part = 'idle' AND all_steps > 0 AND NOT lacks_devices
