-- One row per capture and pass of its model, of the ops that `model_profile` holds.
--
-- ms_per_step: Op time per step and device, as in `model_profile`; NULL without steps.
-- fraction: Its share of the op time.
-- collective_ms_per_step: The part in collectives.
-- flops_per_step: Floating-point operations per step and device; at least so many if `costed_fraction` is below 1.
-- total_us: Its op time in the whole recording, summed over devices.
-- @show SELECT run, pass, ms_per_step AS time_ms_per_step, fraction, nullif(collective_ms_per_step, 0)
--   AS collective_ms_per_step, flops_utilization,
--   if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
--   capture FROM model_passes ORDER BY run, capture, fraction DESC, pass
WITH passes AS (
    SELECT
        run_id, run, capture, placement, pass,
        sum(ms_per_step) AS ms_per_step,
        sum(fraction) AS fraction,
        sum(collective_ms_per_step) AS collective_ms_per_step,
        sum(flops_per_step) AS flops_per_step,
        sum(at_peak_us) / nullif(sum(rated_us), 0) AS flops_utilization,
        sum(self_us) AS total_us,
        sum(costed_us) / nullif(sum(compute_us), 0) AS costed_fraction
    FROM _scope_costs
    GROUP BY run_id, run, capture, placement, pass
)
SELECT * EXCLUDE (is_costed) FROM _covered('passes')
