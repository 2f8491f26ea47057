-- The rows of `_scope_times` that are the job's own, summed over hosts. Beside devices, a host's ops are not.
--
-- ms_per_step: Time per step and device, or per step and host without devices; NULL without steps.
-- error_ms: The standard error of that; NULL with only one step.
-- fraction: Its share of the op time per step; without steps, of all op time.
-- rated_us: The time that rates are over: that in steps, as `ms_per_step` is; without steps, all of it. `compute_us`,
--   `costed_us`, `flops` and `at_peak_us` are of that time too.
WITH placed AS (SELECT run_id, capture, profile_id, placement FROM _scope_times),
rated AS (
    SELECT
        *,
        CASE WHEN all_turns IS NULL THEN 1 WHEN turns > 0 THEN in_steps_ps / nullif(self_ps, 0) END AS time_share,
        CASE WHEN all_turns IS NULL OR flops = 0 THEN 1 WHEN turns > 0 THEN in_steps_flops / flops END AS flops_share
    FROM _scope_times
    JOIN _turns('placed') USING (profile_id, placement)
)
SELECT
    run_id, run, capture, placement, scope, pass, user_line,
    sum(self_ps) / 1e6 AS self_us,
    sum(in_steps_ps) FILTER (turns > 0) / 1e9 / all_turns AS ms_per_step,
    coalesce(
        coalesce(ms_per_step, 0) / nullif(sum(ms_per_step) OVER whole, 0), self_us / nullif(sum(self_us) OVER whole, 0)
    ) AS fraction,
    -- Hosts take their steps together, so their errors add up.
    sum(sqrt(greatest(step_squares - in_steps_ps::DOUBLE ** 2 / steps, 0) * steps / nullif(steps - 1, 0)))
        / 1e9 / all_turns AS error_ms,
    sum(collective_ps) FILTER (turns > 0) / 1e9 / all_turns AS collective_ms_per_step,
    sum(self_ps * time_share) / 1e6 AS rated_us,
    sum(compute_ps * time_share) / 1e6 AS compute_us,
    sum(costed_ps * time_share) / 1e6 AS costed_us,
    sum(flops * flops_share) AS flops,
    sum(in_steps_flops) FILTER (turns > 0) / all_turns AS flops_per_step,
    sum(flops_as_16bit * flops_share / nullif(peak_tflops, 0)) / 1e6 AS at_peak_us
FROM rated
GROUP BY run_id, run, capture, placement, scope, pass, user_line, all_turns
WINDOW whole AS (PARTITION BY run_id, capture)
