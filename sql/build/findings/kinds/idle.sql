-- A device is idle, and the host records nothing that explains it.
--
-- @needs _step_losses.idle
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps,
    'the time in which the ' || device || ' has no work' AS subject,
    'The device is idle, in or between steps, and nothing recorded on the host explains it.' AS evidence,
    [if(setup.is_python_traced, NULL, 'untraced')] AS situations,
    if(all_steps = 0, 'low', 'medium') AS confidence,
    'host' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'idle' AND NOT lacks_devices
