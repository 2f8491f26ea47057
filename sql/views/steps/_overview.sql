-- The overview of each capture, where `profile_id` is NULL, and of each of its profiles.
--
-- hosts: Number of profiles that could be read.
-- hardware: `CPU`, `GPU` or `TPU`.
-- device_type: Model of the accelerators, or `CPU`.
-- devices: Number of GPUs or TPU TensorCores; 0 on CPU.
-- started_at: When the recording began, in UTC, if the files say.
-- input_bound: `input_fraction` is 5% or more, or as `thresholds.input` says.
-- compute_32bit_fraction: The share on wider types.
-- profiler_ms: The part of `steady_period_ms` that the profiler itself causes. NULL if it can be neither measured nor,
--   with few host events, estimated.
-- unprofiled_period_ms: The wall time per step without the profiler.
-- is_overhead_measured: Those two go by the job's own clock, which podlake's recorder reads. Or else they are estimates.
-- long_run_period_ms: By that clock, the mean of all steps since the recording before, with every checkpoint and stall.
-- is_partial: A file of the capture was rejected or lacks data; see `problems`.
WITH files AS (
    SELECT
        run_id, run, capture, coalesce(profile_id, '') AS scope,
        any_value(host) AS host,
        count(*) FILTER (status <> 'rejected') AS hosts,
        arg_max(hardware, (devices, host)) AS hardware,
        arg_max(device_type, (devices, host)) AS device_type,
        sum(devices)::BIGINT AS devices,
        make_timestamp(min(start_time_ns) // 1000) AS started_at,
        bool_or(status <> 'ok') AS is_partial
    FROM _profiles
    GROUP BY run_id, run, capture, ROLLUP (profile_id)
),
summaries AS (SELECT * EXCLUDE (profile_id), coalesce(profile_id, '') AS scope FROM _summaries)
SELECT
    run_id, run, capture, host, nullif(scope, '') AS profile_id, hosts, hardware, device_type, devices, sparse_cores,
    started_at, steps, step_source, step_ms, step_median_ms, step_stddev_ms, step_min_ms, step_max_ms, period_ms,
    compile_ms, input_ms, output_ms, kernel_launch_ms, host_compute_ms, device_to_device_ms, collective_ms,
    device_compute_ms, other_ms, infeed_ms, outfeed_ms, idle_ms,
    input_fraction,
    input_fraction >= (SELECT input FROM thresholds) AS input_bound,
    compute_16bit_fraction,
    1 - compute_16bit_fraction AS compute_32bit_fraction,
    device_idle_fraction, flops_utilization, duty_cycle, mxu_utilization, hbm_utilization,
    host_idle_fraction, device_op_fraction, host_eager_fraction, device_eager_fraction, is_partial,
    warmup_steps, steady_period_ms, offload_ms, barrier_ms, costed_fraction, min_flops_utilization,
    checkpoint_ms, eval_ms, gc_ms, eager_ms, sync_ms,
    CASE
        WHEN clocked_ms IS NULL THEN s.profiler_ms
        -- The steps that were timed may have had no such stall, so the difference would not be the profiler's.
        WHEN checkpoint_ms + eval_ms + gc_ms + compile_ms > 0.05 * steady_period_ms THEN NULL
        WHEN steady_period_ms IS NOT NULL THEN greatest(steady_period_ms - clocked_ms, 0)
    END AS profiler_ms,
    coalesce(clocked_ms, steady_period_ms - s.profiler_ms) AS unprofiled_period_ms,
    clocked_ms IS NOT NULL AS is_overhead_measured,
    long_run_period_ms
FROM files
LEFT JOIN _covered('summaries') AS s USING (run_id, run, capture, scope)
LEFT JOIN _clocks USING (run_id, capture, scope)
WHERE hosts > 0
