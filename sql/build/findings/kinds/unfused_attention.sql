-- Attention that is written out as products and a softmax, so that its scores pass through memory.
--
-- @needs _op_losses.unfused_attention
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line, subject,
    format(
        '{} of device time is in attention that is written out, so that its scores pass through memory, led by {}{}.{}',
        affected_percent, op_shapes, place, coalesce(' Its products are slow too: ' || products_cause || '.', '')
    ) AS evidence,
    [hardware] AS situations,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'unfused_attention'
