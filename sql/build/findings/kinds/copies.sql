-- XLA's own copies and changes of layout.
--
-- @needs _op_losses.copies
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, op_name, source_line,
    format('{} of device time is in copies and changes of layout, led by {}.', affected_percent, op_name)
        AS evidence,
    op_name || coalesce(' (' || source_line || ')', '') AS subject,
    -- The time is measured, but some copies cannot be avoided.
    'medium' AS confidence,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'copies'
