-- The backward pass repeats the forward pass to save memory that is not short.
--
-- @needs _op_losses.recompute
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line,
    format(
        '{} of device time recomputes the forward pass, led by {}, while memory peaks at {:.0f}% of its capacity.',
        affected_percent, op_name, 100 * peak_fraction
    ) AS evidence,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'recompute'
