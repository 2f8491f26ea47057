-- Chains of memory-bound ops that one kernel could do.
--
-- @needs _op_losses.unfused
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line, subject,
    format(
        '{} of device time is in chains of memory-bound ops, which would move {:.0f}% of their bytes if each were one '
        'kernel. {:.0f}% of the saving is in {}.',
        affected_percent, 100 * coalesce(bytes_fraction, 1), 100 * subject_fraction,
        subject || if(subject = op_shapes, '', ', led by ' || op_shapes)
    ) AS evidence,
    [hardware] AS situations,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'unfused'
