-- Matrix ops whose tiles are partly padding.
--
-- @needs _op_losses.padding
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line,
    format(
        '{} of device time is in matrix ops with padded tiles, led by {} ({}, {:.0f}% padding).',
        affected_percent, op_name, shapes, 100 * padding
    ) AS evidence,
    op_name || coalesce('(' || shapes || ')', '') AS subject,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'padding'
