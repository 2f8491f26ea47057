-- Steps stop while Python's garbage collector is run.
--
-- @needs _step_losses.gc
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    coalesce(nullif(subject, 'garbage_collection'), 'garbage collection') AS subject,
    'Steps wait for garbage collection' || coalesce(', in ' || culprit, '') || '.' AS evidence,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'gc'
