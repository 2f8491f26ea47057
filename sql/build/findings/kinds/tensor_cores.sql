-- Matrix ops whose kernels use no Tensor Cores.
--
-- @needs _op_losses.tensor_cores
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line, subject,
    format(
        '{} of device time is in matrix ops that use no Tensor Cores, led by {}{}.{}',
        affected_percent, op_shapes, place, caveat
    ) AS evidence,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'tensor_cores'
