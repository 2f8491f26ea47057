-- How busy the devices and the host's threads were: one row per capture and `scope`, as in `_summaries`.
WITH cores AS (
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
        count(span_ps) > 0 AS did_work,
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
FROM device_summary
FULL JOIN op_summary USING (run_id, capture, scope)
LEFT JOIN counters USING (run_id, capture, scope)
