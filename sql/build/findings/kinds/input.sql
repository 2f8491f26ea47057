-- Steps wait for a pipeline, a loader, infeed or a copy to the device.
--
-- @needs _step_losses.input
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line, iterator,
    coalesce(subject, if(hardware = 'CPU' OR lacks_devices, 'the input pipeline', 'the copy of each batch')) AS subject,
    'Steps wait for input' || CASE
        WHEN culprit IS NOT NULL THEN ', most of all for ' || culprit
        WHEN hardware = 'TPU' THEN ', in infeed or a transfer from the host'
        WHEN hardware <> 'CPU' AND NOT lacks_devices THEN ' and its copy to the ' || device
        ELSE ''
    END || '.' AS evidence,
    [situation, if(hardware = 'CPU', NULL, device)] AS situations,
    'input' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'input'
