-- Matrix products that are far from their roofs for a known cause.
--
-- @needs _op_losses.slow_matmul
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line, subject,
    format(
        '{} of device time is in matrix products that are slow for a known cause, led by {}{}: {}.',
        affected_percent, op_shapes, place, cause_evidence
    ) AS evidence,
    [cause] AS situations,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'slow_matmul'
