-- One row per aligned step, host and device, with its wall time by phase. The phases add up to `period_ms`.
--
-- largest_part: The name of the largest phase's column, without `_ms`.
-- @show SELECT run, step, host, device, period_ms, compute_ms, collective_ms, input_ms, largest_part, host_ms, other_ms,
--   aligned_by FROM pod_viewer ORDER BY run, capture, aligned_index, host, device
SELECT
    run_id, run, capture, host, profile_id, device, step, aligned_index, aligned_by, step_index, start_ps, sync_ps,
    step_ms, compute_ms, collective_ms, input_ms, output_ms, device_to_device_ms, compile_ms, kernel_launch_ms, host_ms,
    other_ms,
    if(compute_ms IS NULL, NULL, greatest(
        (compute_ms, 'compute'), (collective_ms, 'collective'), (input_ms, 'input'), (output_ms, 'output'),
        (device_to_device_ms, 'device_to_device'), (compile_ms, 'compile'), (kernel_launch_ms, 'kernel_launch'),
        (host_ms, 'host'), (other_ms, 'other'), (offload_ms, 'offload'), (checkpoint_ms, 'checkpoint'),
        (eval_ms, 'eval'), (gc_ms, 'gc'), (eager_ms, 'eager'), (sync_ms, 'sync')
    )[2]) AS largest_part,
    is_sparse_core, period_ms, is_warmup, is_steady, offload_ms, checkpoint_ms, eval_ms, gc_ms, eager_ms, sync_ms
FROM _device_periods
