-- One row per capture, op and shapes, against its roof. It holds the devices' ops, or the host's if no device ran any.
--
-- calls_per_step: Executions per step and device; NULL without steps.
-- ms_per_step: Op time per step and device, as in `model_profile`; NULL without steps.
-- fraction: Its share of the op time per step; without steps, of all op time.
-- mean_us: Time per execution.
-- tflops: Its FLOPs in a second, in 10^12.
-- gb_per_s: Its bytes in a second, in 10^9. A GPU's cache can lift that above the memory's peak.
-- efficiency: The share of its roof that it reaches.
-- bound_by: What sets that roof: `compute`, `hbm` or `on_chip`.
-- gap_ms_per_step: The time by which it misses the roof.
-- scope: The layer in which it takes the most time. `op_layers` has them all.
-- layer: The kind of that layer and of the one around it, such as `Mlp/Linear`.
-- user_line: Its line there.
-- remedy: `unfused` or `unfused_attention` if it could be fused with its neighbours there.
-- @show SELECT run, op, shapes, class, calls_per_step, ms_per_step AS time_ms_per_step, efficiency, gap_ms_per_step,
--   tflops, gb_per_s, bound_by, remedy, cause, layer, capture FROM op_shapes WHERE fraction >= 0.002
--   ORDER BY run, capture, fraction DESC, op, shapes
WITH sums AS (
    SELECT
        run_id, run, capture, placement, op, shapes, class, batch, m, n, k,
        sum(in_steps_calls * per_step) AS calls_per_step,
        sum(w.ms_per_step) AS ms_per_step,
        sum(weight) AS all_weight,
        sum(self_ps) / 1e6 / nullif(sum(calls), 0) AS mean_us,
        sum(flops) / nullif(sum(self_ps) FILTER (flops IS NOT NULL), 0) AS tflops,
        sum(bytes_accessed) * 1e3 / nullif(sum(self_ps) FILTER (bytes_accessed IS NOT NULL), 0) AS gb_per_s,
        sum(roof_ps) / nullif(sum(self_ps) FILTER (roof_ps IS NOT NULL), 0) AS efficiency,
        arg_max(CASE roof_ps WHEN flops_ps THEN 'compute' WHEN bytes_ps THEN 'hbm' ELSE 'on_chip' END, nullif(roof_ps, 0))
            AS bound_by,
        sum(w.ms_per_step * (1 - roof_ps / nullif(self_ps, 0))) AS gap_ms_per_step,
        unnest(arg_max(
            {
                kernel: kernel, scope: scope, layer: layer, user_line: user_line, remedy: remedy, cause: cause,
                cause_evidence: cause_evidence
            },
            (self_ps, scope, user_line, remedy, kernel)
        ))
    FROM _op_work AS w
    GROUP BY run_id, run, capture, placement, op, shapes, class, batch, m, n, k
    HAVING all_weight > 0
)
SELECT
    run_id, run, capture, placement, op, shapes, class, batch, m, n, k, calls_per_step, ms_per_step,
    all_weight / sum(all_weight) OVER (PARTITION BY run_id, run, capture) AS fraction,
    mean_us, tflops, gb_per_s, efficiency, bound_by, gap_ms_per_step, kernel, scope, layer, user_line, remedy,
    cause, cause_evidence
FROM sums
