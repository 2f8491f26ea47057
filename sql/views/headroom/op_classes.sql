-- One row per capture and class of work. It holds the devices' ops, or the host's if no device ran any.
--
-- ms_per_step: Op time per step and device, as in `model_profile`; NULL without steps.
-- fraction: Its share of the op time per step; without steps, of all op time.
-- calls_per_step: Executions per step and device.
-- rated_fraction: The share of its time in ops whose roof is known.
-- efficiency: The share of their roofs that those ops reach.
-- gap_ms_per_step: The time by which they miss their roofs.
-- @show SELECT run, class, ms_per_step AS time_ms_per_step, fraction, calls_per_step, efficiency, gap_ms_per_step,
--   rated_fraction, capture FROM op_classes ORDER BY run, capture, fraction DESC, class
WITH sums AS (
    SELECT
        run_id, run, capture, placement, class,
        sum(w.ms_per_step) AS ms_per_step,
        sum(weight) AS all_weight,
        sum(in_steps_calls * per_step) AS calls_per_step,
        coalesce(sum(weight) FILTER (roof_ps IS NOT NULL), 0) AS rated_weight,
        sum(weight * roof_ps / nullif(self_ps, 0)) / nullif(rated_weight, 0) AS efficiency,
        sum(w.ms_per_step * (1 - roof_ps / nullif(self_ps, 0))) AS gap_ms_per_step
    FROM _op_work AS w
    GROUP BY run_id, run, capture, placement, class
    HAVING all_weight > 0
)
SELECT
    run_id, run, capture, placement, class, ms_per_step,
    all_weight / sum(all_weight) OVER (PARTITION BY run_id, run, capture) AS fraction,
    calls_per_step,
    rated_weight / all_weight AS rated_fraction,
    efficiency, gap_ms_per_step
FROM sums
