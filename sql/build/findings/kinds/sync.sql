-- The host waits for a GPU's results, as PyTorch's `.item()` does, and the GPU then waits for the host to catch up.
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    'The host waits for the GPU' || coalesce(' in ' || culprit, '') || ', and the GPU then runs out of work.' AS evidence,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'sync' AND all_steps > 0
