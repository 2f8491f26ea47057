-- Ops are dispatched one at a time from Python, outside any compiled function.
--
-- @needs _step_losses.eager
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps,
    caller_line AS source_line,
    'Ops run eagerly, one at a time from Python' || coalesce(', most of all in ' || caller, '') || '.' AS evidence,
    coalesce(caller, 'the code that calls ' || op, 'the step') AS subject,
    if(caller IS NULL, 'medium', NULL) AS confidence,
    if(is_eager, 'eager', 'host') AS threshold, judged_fraction
FROM _step_losses AS l
LEFT JOIN _called_by USING (profile_id, part)
WHERE part = 'eager'
    -- Without the device's trace, waiting for the device looks like overhead.
    AND NOT lacks_devices
