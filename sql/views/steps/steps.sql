-- One row per step, host and device, divided as XProf divides it: only the time inside the step, in the nine parts from
-- `compile_ms` to `other_ms`, which add up to `step_ms`. Every other view divides wall time, as `wall_time` does.
--
-- step_ms: Length of the step.
-- period_ms: From this step's start to the next one's on the same device; NULL for the last.
-- compile_ms: Tracing and compiling.
-- input_ms: Waiting for input, or copying it to the device.
-- output_ms: Copying results to the host.
-- kernel_launch_ms: The device waits while the host prepares and launches its work.
-- host_compute_ms: Other work on the host, while no device work hides it.
-- device_to_device_ms: Copies within or between devices.
-- collective_ms: Collectives, waiting included, that no compute hides.
-- device_compute_ms: Kernels and XLA ops on the device.
-- other_ms: Time that no event explains.
-- host_op_ms: The part of host compute inside ops; the rest is Python and runtime.
-- infeed_ms: On TPU, the part of input spent in infeed ops.
-- outfeed_ms: On TPU, the part of output spent in outfeed ops.
-- idle_ms: The device does nothing, whichever part explains it. NULL on CPU.
-- gap_input_ms: Waiting for input between the step before and this one. Like the next two, no part of `step_ms`.
-- gap_compile_ms: Tracing and compiling between the step before and this one.
-- gap_idle_ms: The rest of that gap in which no op ran.
-- is_sparse_core: The device is a SparseCore. Summaries leave these rows out.
-- offload_ms: The part of `device_to_device_ms` in a program's copies to and from host memory.
-- barrier_ms: The part of `collective_ms` in which a TPU waits for its peers to start.
-- @show SELECT run, host, device, step, step_ms, input_ms, host_compute_ms + device_compute_ms AS compute_ms,
--   collective_ms, compile_ms, kernel_launch_ms, output_ms, device_to_device_ms, other_ms, source
--   FROM steps ORDER BY run, capture, host, step_index, device
SELECT
    run_id, run, capture, host, profile_id, device, step, step_index, step_name, source, start_ps, duration_ps,
    sync_ps,
    duration_ps / 1e9 AS step_ms,
    (lead(start_ps) OVER (PARTITION BY run_id, run, capture, profile_id, device ORDER BY step_index) - start_ps)
        / 1e9 AS period_ms,
    compile_ps / 1e9 AS compile_ms,
    input_ps / 1e9 AS input_ms,
    output_ps / 1e9 AS output_ms,
    kernel_launch_ps / 1e9 AS kernel_launch_ms,
    host_compute_ps / 1e9 AS host_compute_ms,
    device_to_device_ps / 1e9 AS device_to_device_ms,
    collective_ps / 1e9 AS collective_ms,
    device_compute_ps / 1e9 AS device_compute_ms,
    other_ps / 1e9 AS other_ms,
    host_op_ps / 1e9 AS host_op_ms,
    infeed_ps / 1e9 AS infeed_ms,
    outfeed_ps / 1e9 AS outfeed_ms,
    idle_ps / 1e9 AS idle_ms,
    gap_input_ps / 1e9 AS gap_input_ms,
    gap_compile_ps / 1e9 AS gap_compile_ms,
    gap_idle_ps / 1e9 AS gap_idle_ms,
    contains(device, 'SparseCore') AS is_sparse_core,
    offload_ps / 1e9 AS offload_ms,
    barrier_ps / 1e9 AS barrier_ms
FROM _step_times
