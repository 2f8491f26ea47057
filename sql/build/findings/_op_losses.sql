-- One row per capture and kind of finding about a device's own work. An op counts for one kind only, the first that
-- fits it. Narrower types, Tensor Cores and fusion are each taken to halve an op's time.
-- Where recomputation is a finding, the others keep only the share of their ops that is not recomputed.
--
-- affected_percent: The share of the devices' time in these ops.
-- op_name: The op that could save the most. `source_line`, `shapes` and `padding` are its too.
-- @needs device_times
WITH kernels AS MATERIALIZED (
    SELECT
        run_id, capture, op_name, total_ps / 1e6 AS self_us,
        CASE
            WHEN compute_16bit_fraction < getvariable('narrow_compute') AND precision = 'wide' THEN 'precision'
            WHEN tensor_core_eligible AND NOT uses_tensor_cores THEN 'tensor_cores'
        END AS part
    FROM _kernel_times
    JOIN _judged_captures USING (run_id, capture)
    WHERE part IS NOT NULL AND op_class = 'compute' AND has_matrix_units
),
ops AS (SELECT *, false AS is_whole FROM _hlo_ops),
instructions AS (
    SELECT
        run_id, capture, op_name, coalesce(user_line, source_line) AS source_line, self_us, padding_fraction, matrix_shapes,
        CASE
            WHEN op_class = 'layout' THEN 'copies'
            WHEN padding_fraction >= getvariable('padded_op') THEN 'padding'
            WHEN core = 'tensor_core' AND matrix_shapes SIMILAR TO 'f(32|64)\[.*? x f(32|64)\[.*' THEN 'precision'
            WHEN hbm_utilization >= getvariable('saturated_op') AND coalesce(bound_by = 'hbm', true)
                AND op_class = 'compute' THEN 'memory_bound'
        END AS part
    FROM _rated('ops')
    ANTI JOIN kernels USING (run_id, capture, op_name)
    WHERE core IN ('tensor_core', 'gpu')
),
by_op AS (
    SELECT
        run_id, capture, part, op_name,
        sum(self_us * CASE part WHEN 'copies' THEN 1 WHEN 'padding' THEN padding_fraction ELSE 0.5 END) AS saved_us,
        sum(self_us) AS op_us,
        arg_max({source_line: source_line, shapes: matrix_shapes, padding: padding_fraction}, self_us) AS example
    FROM (FROM kernels UNION ALL BY NAME FROM instructions)
    WHERE part IS NOT NULL
    GROUP BY ALL
),
by_part AS (
    SELECT run_id, capture, part, sum(saved_us * (1 - coalesce(share, 0))) AS saved, sum(op_us) AS affected,
        unnest(arg_max(struct_insert(example, op_name := op_name), (round(saved_us, 6), op_name)))
    FROM by_op
    LEFT JOIN (SELECT run_id, capture, share FROM _spare_recomputation) USING (run_id, capture)
    GROUP BY run_id, capture, part
    UNION ALL BY NAME
    SELECT * EXCLUDE (share), 'recompute' AS part, saved AS affected FROM _spare_recomputation
),
busy AS (
    SELECT run_id, capture, sum(self_ps) / 1e6 AS busy_us FROM _op_times
    WHERE placement = 'device' AND op_type <> 'IDLE'
    GROUP BY ALL
)
SELECT
    run_id, capture, hardware, part,
    saved / nullif(busy_us, 0) * (steady_period_ms - idle_ms) AS lost_ms_per_step,
    coalesce(lost_ms_per_step / nullif(steady_period_ms, 0), saved / nullif(greatest(recorded_us, busy_us), 0))
        AS lost_fraction,
    format('{:.0f}%', 100 * affected / nullif(busy_us, 0)) AS affected_percent,
    'ops' AS threshold, lost_fraction AS judged_fraction, op_name, source_line, shapes, padding, peak_fraction
FROM by_part
JOIN busy USING (run_id, capture)
JOIN _judged_captures USING (run_id, capture)
