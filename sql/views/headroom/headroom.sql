-- One row per capture with steps and part of its step, from the waits down to the time that the work would take at the
-- hardware's limit. The parts add up to `steady_period_ms`.
--
-- position: Its place in the waterfall, from 1.
-- part: A phase of `wall_time` but `compute`; `recompute`; a class with `_gap` or `_uncosted`; `uncosted` where the ops
--   are unknown; `memory_roof` and `matrix_roof`; and `model_flops` if the run's labels state those.
-- kind: `wait` for a phase; `recompute`; `gap` for ops' distance from their roofs; `uncosted` for ops whose roof is
--   unknown; `roof` for the time that the work needs.
-- class: The class of ops that a `gap` or an `uncosted` part is of.
-- ms_per_step: Its wall time. The phase `compute` is divided in proportion to op time.
-- fraction: Its share of the step. That of `model_flops` is the MFU, unless the ops' known FLOPs allow less.
-- remaining_ms: The step without this part and those before it.
-- @show SELECT run, part, ms_per_step AS time_ms_per_step, fraction, remaining_ms, kind, capture FROM headroom
--   WHERE fraction >= 0.0005 ORDER BY run, capture, position
WITH phases AS (SELECT run_id, run, capture, phase, ms_per_step FROM wall_time WHERE ms_per_step > 0),
classes AS (
    SELECT
        run_id, capture, class, class IN ('matmul', 'attention', 'convolution') AS is_matrix,
        sum(weight) AS all_ms,
        coalesce(sum(weight) FILTER (pass = 'recompute'), 0) AS recomputed,
        coalesce(sum(weight) FILTER (pass <> 'recompute' AND roof_ps IS NOT NULL), 0) AS rated,
        coalesce(sum(weight * roof_ps / nullif(self_ps, 0)) FILTER (pass <> 'recompute'), 0) AS roof
    FROM _op_work
    WHERE is_compute AND weight > 0
    GROUP BY ALL
),
scaled AS (
    SELECT
        run_id, run, capture, class, is_matrix,
        ms_per_step / sum(all_ms) OVER (PARTITION BY run_id, run, capture) AS scale,
        scale * recomputed AS recomputed_ms,
        scale * least(roof, rated) AS roof_ms,
        scale * rated - roof_ms AS gap_ms,
        coalesce(scale * (all_ms - recomputed - rated), ms_per_step) AS uncosted_ms,
        coalesce(model_flops_utilization * steady_period_ms, 0) AS model_ms
    FROM phases
    LEFT JOIN classes USING (run_id, capture)
    LEFT JOIN (SELECT run_id, capture, model_flops_utilization, steady_period_ms FROM throughput) USING (run_id, capture)
    WHERE phase = 'compute'
),
-- The model's FLOPs are in the matrix work's roofs, and what those cannot hold is in the matrix work without costs.
shared AS (
    SELECT
        *,
        sum(roof_ms) FILTER (is_matrix) OVER whole AS matrix_ms,
        if(is_matrix, roof_ms * least(model_ms / greatest(matrix_ms, 1e-12), 1), 0) AS from_roof,
        if(is_matrix, uncosted_ms * least(
            greatest(model_ms - matrix_ms, 0) / greatest(sum(uncosted_ms) FILTER (is_matrix) OVER whole, 1e-12), 1
        ), 0) AS from_uncosted
    FROM scaled
    WINDOW whole AS (PARTITION BY run_id, run, capture)
),
pieces AS (
    SELECT run_id, run, capture, 1 AS stage, 'wait' AS kind, phase AS part, NULL::VARCHAR AS class, ms_per_step AS ms
    FROM phases
    WHERE phase <> 'compute'
    UNION ALL
    SELECT run_id, run, capture, unnest([
        {stage: 2, kind: 'recompute', part: 'recompute', class: NULL, ms: recomputed_ms},
        {stage: 3, kind: 'gap', part: class || '_gap', class: class, ms: gap_ms},
        {stage: 4, kind: 'uncosted', part: concat_ws('_', class, 'uncosted'), class: class, ms: uncosted_ms - from_uncosted},
        {
            stage: if(is_matrix, 6, 5), kind: 'roof', part: if(is_matrix, 'matrix_roof', 'memory_roof'), class: NULL,
            ms: roof_ms - from_roof
        },
        {stage: 7, kind: 'roof', part: 'model_flops', class: NULL, ms: from_roof + from_uncosted}
    ], recursive := true)
    FROM shared
),
parts AS (SELECT * EXCLUDE (ms), sum(ms) AS ms_per_step FROM pieces GROUP BY ALL HAVING ms_per_step > 1e-9)
SELECT
    run_id, run, capture, row_number() OVER falling AS position, part, kind, class, ms_per_step,
    ms_per_step / sum(ms_per_step) OVER whole AS fraction,
    greatest(sum(ms_per_step) OVER whole - sum(ms_per_step) OVER falling, 0) AS remaining_ms
FROM parts
WINDOW
    whole AS (PARTITION BY run_id, run, capture),
    falling AS (whole ORDER BY stage, round(ms_per_step, 9) DESC, part ROWS UNBOUNDED PRECEDING)
