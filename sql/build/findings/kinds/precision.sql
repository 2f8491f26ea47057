-- A GPU job that computes in 32 bits, or a TPU's 32-bit matrix ops.
--
-- @needs _op_losses.precision
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line, subject,
    format(
        '{} of device time is in 32-bit compute, led by {}{}.{}', affected_percent, op_shapes, place, caveat
    ) AS evidence,
    [hardware] AS situations,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'precision'
