-- Ops that run near the peak memory bandwidth.
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, true AS is_estimate, op_name, source_line,
    format('{} of device time is in ops that memory bandwidth bounds, led by {}.', affected_percent, op_name)
        AS evidence,
    threshold, judged_fraction
FROM _op_losses
WHERE part = 'memory_bound'
