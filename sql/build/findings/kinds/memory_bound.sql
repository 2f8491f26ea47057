-- Ops near the peak memory bandwidth that narrower types would speed up.
--
-- @needs _op_losses.memory_bound
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line, subject,
    format(
        '{} of device time is in ops that memory bandwidth bounds and that fewer bits would speed up, led by {}{}.',
        affected_percent, op_shapes, place
    ) AS evidence,
    [if(is_bound_by_weights, 'weights', NULL)] AS situations,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'memory_bound'
