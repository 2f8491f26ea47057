-- The host waits for a GPU's results, as PyTorch's `.item()` does, and the GPU then waits for the host to catch up.
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    format('The host waits for the {0}{1}, and the {0} then runs out of work.', device, coalesce(' in ' || culprit, ''))
        AS evidence,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'sync' AND all_steps > 0
