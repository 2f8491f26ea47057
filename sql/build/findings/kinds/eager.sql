-- Ops are dispatched one at a time from Python, outside any compiled function.
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps,
    'Ops run eagerly, one at a time from Python.' AS evidence,
    if(is_eager, 'eager', 'host') AS threshold, judged_fraction
FROM _step_losses AS l
WHERE part = 'eager'
    -- Without the device's trace, waiting for the device looks like overhead.
    AND NOT lacks_devices
