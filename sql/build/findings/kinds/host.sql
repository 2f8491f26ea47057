-- Steps wait for other code on the host, such as logging. Without a device, this includes time that nothing explains.
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    CASE
        WHEN culprit IS NOT NULL THEN 'Steps wait for work on the host, most of all in ' || culprit
        WHEN setup.is_python_traced THEN 'Steps wait for the loop''s own code, outside any function that it calls'
        ELSE 'Steps wait for code on the host that was not recorded'
    END || '.' AS evidence,
    [CASE
        WHEN culprit IS NOT NULL THEN if(source_line IS NULL AND hardware <> 'CPU', 'op', NULL)
        WHEN setup.is_python_traced THEN 'inline'
        ELSE 'untraced'
    END] AS situations,
    if(hardware = 'CPU' AND culprit IS NULL, 'unexplained', 'host') AS threshold, judged_fraction
FROM _step_losses AS l
WHERE part = 'host' AND all_steps > 0
    -- Without the device's trace, waiting for the device looks like overhead.
    AND NOT lacks_devices
    -- What the stages of a pipeline on CPUs do between their messages is the job's work.
    AND NOT (hardware = 'CPU' AND (run_id, capture) IN (SELECT (run_id, capture) FROM _trusted_replays WHERE bubble_ms > 0))
