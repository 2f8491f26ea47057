-- The overview of each capture, where `profile_id` is NULL, and of each of its profiles.
--
-- hosts: Number of profiles that could be read.
-- hardware: `CPU`, `GPU` or `TPU`.
-- device_type: Model of the accelerators, or `CPU`.
-- devices: Number of GPUs or TPU TensorCores; 0 on CPU.
-- sparse_cores: Number of TPU SparseCores.
-- started_at: When the recording began, in UTC, if the files say.
-- steps: Number of distinct steps; 0 if none was found, and NULL if their tool has not run.
-- step_source: How the steps were found; see `steps.source`.
-- step_ms: Mean step time over hosts and steps. A host's step lasts as long as on its slowest device.
-- step_median_ms: Median step time.
-- step_stddev_ms: Sample standard deviation of the step time.
-- step_min_ms: The shortest step.
-- step_max_ms: The longest step.
-- period_ms: Mean time from one step's start to the next one's.
-- input_fraction: Share of wall time spent waiting for input, on the host where it is highest.
-- input_bound: `input_fraction` is 5% or more, or as `thresholds.input` says.
-- compute_16bit_fraction: Of the device compute whose type is known, the share on 16 bits or fewer.
-- compute_32bit_fraction: The share on wider types.
-- device_idle_fraction: Share of the time between a device's first and last work in which it had none. Devices
--   without steps are left out if others have some, and so is stray work far from the steps.
-- duty_cycle: On TPU, share of time when a chip was neither idle nor waiting on the host.
-- mxu_utilization: On TPU, matrix unit utilisation, 0 to 1, if the recorder measured it.
-- hbm_utilization: On TPU, memory bandwidth utilisation, 0 to 1, if the recorder measured it.
-- host_idle_fraction: Share of the host threads' time, from their first op to their last, in which they ran none.
-- device_op_fraction: Share of op executions that ran on a device.
-- host_eager_fraction: Share of host op time that ran eagerly.
-- device_eager_fraction: Share of device op time that ran eagerly.
-- is_partial: A file of the capture was rejected or lacks data; see `problems`.
-- warmup_steps: Number of first steps that compile, or are far slower than the rest.
-- steady_period_ms: The wall time per step after those, with all that happens between steps. This is the job's pace.
WITH files AS (
    SELECT
        run_id, run, capture, coalesce(profile_id, '') AS scope,
        any_value(host) AS host,
        count(*) FILTER (status <> 'rejected') AS hosts,
        arg_max(hardware, (devices, host)) AS hardware,
        arg_max(device_type, (devices, host)) AS device_type,
        sum(devices)::BIGINT AS devices,
        make_timestamp(min(start_time_ns) // 1000) AS started_at,
        bool_or(status <> 'ok') AS is_partial,
        bool_or(list_contains(missing_tools, 'step_times')) AS lacks_steps
    FROM _profiles
    GROUP BY run_id, run, capture, ROLLUP (profile_id)
),
periods AS (
    SELECT
        run_id, capture, profile_id, counts,
        count(*) FILTER (is_warmup) AS warmup,
        count(*) FILTER (is_steady) AS steady,
        sum(period_ms) FILTER (is_steady) AS steady_ms,
        sum(input_ms) FILTER (is_steady) AS waiting_ms
    FROM _periods
    WHERE step_index IS NOT NULL
    GROUP BY ALL
),
wall_summary AS (
    SELECT
        run_id, capture, scope,
        max(warmup) AS warmup_steps,
        sum(steady_ms) / sum(steady) AS steady_period_ms,
        max(waiting_ms / nullif(steady_ms, 0)) AS input_fraction
    FROM (SELECT *, unnest(if(counts, [profile_id, ''], [profile_id])) AS scope FROM periods)
    GROUP BY ALL
),
step_summary AS (
    SELECT
        run_id, capture, scope,
        count(DISTINCT (step_name, step, recurrence)) AS steps,
        max(source) AS step_source,
        avg(COLUMNS('_ms$')),
        median(step_ms) AS step_median_ms,
        stddev_samp(step_ms) AS step_stddev_ms,
        min(step_ms) AS step_min_ms,
        max(step_ms) AS step_max_ms
    FROM (SELECT *, unnest(if(counts, [profile_id, ''], [profile_id])) AS scope FROM _counted_steps)
    GROUP BY run_id, capture, scope
),
cores AS (
    SELECT
        d.run_id, d.capture, profile_id, kind, peak_tflops,
        t.span_ps, t.compute_16bit_ps, t.compute_32bit_ps, t.chip_span_ps, t.chip_duty_ps, t.costed_ps,
        coalesce(t.launched_span_ps, t.span_ps) AS rated_ps,
        coalesce(t.flops_as_16bit, t.flops) AS flops,
        t.compute_16bit_ps + t.compute_32bit_ps + t.compute_untyped_ps AS compute_ps,
        -- Beside devices that take steps, one that takes none is not the job's.
        has_steps OR NOT coalesce(bool_or(has_steps) OVER (PARTITION BY d.run_id, d.capture), false) AS counts,
        coalesce(2 * stepping_ps < t.span_ps AND 2 * busy_in_steps_ps > t.busy_ps, false) AS has_strays,
        if(has_strays, stepping_ps, t.span_ps) AS working_ps,
        if(has_strays, least(busy_in_steps_ps, stepping_ps), t.busy_ps) AS busy_ps,
        1 / count(*) OVER (PARTITION BY profile_id, kind, chip) AS share_of_chip
    FROM _rated_devices AS d
    LEFT JOIN (FROM _device_times WHERE NOT contains(device, 'SparseCore')) AS t USING (profile_id, device)
    LEFT JOIN (
        SELECT
            profile_id, device, true AS has_steps,
            max(start_ps::DOUBLE + duration_ps) - min(start_ps) AS stepping_ps,
            sum(duration_ps - idle_ps) AS busy_in_steps_ps
        FROM _step_times
        GROUP BY ALL
    ) USING (profile_id, device)
),
device_summary AS (
    SELECT
        run_id, capture, coalesce(profile_id, '') AS scope,
        count(*) FILTER (kind = 'sparse_core') AS sparse_cores,
        sum(compute_16bit_ps) / nullif(sum(compute_16bit_ps + compute_32bit_ps), 0) AS compute_16bit_fraction,
        1 - sum(busy_ps) FILTER (counts) / nullif(sum(working_ps) FILTER (counts), 0) AS device_idle_fraction,
        sum(flops) FILTER (counts AND peak_tflops > 0) / nullif(sum(peak_tflops * rated_ps) FILTER (counts), 0)
            AS flops_utilization,
        sum(costed_ps) / nullif(sum(compute_ps), 0) AS costed_fraction,
        sum(chip_duty_ps * share_of_chip) / nullif(sum(chip_span_ps * share_of_chip), 0) AS duty_cycle
    FROM cores
    GROUP BY run_id, capture, ROLLUP (profile_id)
),
-- A recorder that reads no counters writes 0.
counters AS (
    SELECT
        run_id, capture, coalesce(profile_id, '') AS scope,
        avg(nullif(double_value, 0)) FILTER (name = 'matrix_unit_utilization_percent') / 100 AS mxu_utilization,
        avg(nullif(double_value, 0)) FILTER (name = 'hbm_utilization_percent') / 100 AS hbm_utilization
    FROM _plane_stats
    WHERE name IN ('matrix_unit_utilization_percent', 'hbm_utilization_percent') AND isfinite(double_value)
    GROUP BY run_id, capture, ROLLUP (profile_id)
),
op_summary AS (
    SELECT
        run_id, capture, coalesce(profile_id, '') AS scope,
        sum(if(placement = 'device', occurrences, 0)) / nullif(sum(occurrences), 0) AS device_op_fraction,
        sum(self_ps) FILTER (placement = 'host' AND op_type = 'IDLE')
            / nullif(sum(self_ps) FILTER (placement = 'host'), 0) AS host_idle_fraction,
        sum(eager_ps) FILTER (placement = 'host')
            / nullif(sum(self_ps) FILTER (placement = 'host' AND op_type <> 'IDLE'), 0) AS host_eager_fraction,
        sum(eager_ps) FILTER (placement = 'device')
            / nullif(sum(self_ps) FILTER (placement = 'device' AND op_type <> 'IDLE'), 0) AS device_eager_fraction
    FROM _op_times
    GROUP BY run_id, capture, ROLLUP (profile_id)
)
SELECT
    run_id, run, capture, host, nullif(scope, '') AS profile_id, hosts, hardware, device_type, devices,
    coalesce(sparse_cores, 0) AS sparse_cores,
    started_at,
    coalesce(steps, if(lacks_steps, NULL, 0)) AS steps,
    step_source, step_ms, step_median_ms, step_stddev_ms, step_min_ms, step_max_ms, period_ms,
    compile_ms, input_ms, output_ms, kernel_launch_ms, host_compute_ms, device_to_device_ms, collective_ms,
    device_compute_ms, other_ms, infeed_ms, outfeed_ms, idle_ms,
    input_fraction,
    input_fraction >= (SELECT input FROM thresholds) AS input_bound,
    compute_16bit_fraction,
    1 - compute_16bit_fraction AS compute_32bit_fraction,
    device_idle_fraction, flops_utilization, duty_cycle, mxu_utilization, hbm_utilization,
    host_idle_fraction, device_op_fraction, host_eager_fraction, device_eager_fraction, is_partial,
    warmup_steps, steady_period_ms, offload_ms, barrier_ms, costed_fraction, min_flops_utilization
FROM files
LEFT JOIN step_summary USING (run_id, capture, scope)
LEFT JOIN wall_summary USING (run_id, capture, scope)
LEFT JOIN _covered('device_summary') USING (run_id, capture, scope)
LEFT JOIN counters USING (run_id, capture, scope)
LEFT JOIN op_summary USING (run_id, capture, scope)
WHERE hosts > 0
