-- One row per capture, layer, pass, op, shapes and GPU kernel. `scope` is that of `model_profile`.
--
-- launches: Number of launches, on all devices.
-- launches_per_step: Those per step and device; NULL without steps.
-- ms_per_step: Time per step and device, as in `model_profile`; NULL without steps.
-- total_us: Time in the whole recording, summed over devices.
-- @show SELECT run, scope, op, kernel_name, launches_per_step, ms_per_step AS time_ms_per_step, class, shapes, pass,
--   capture FROM layer_kernels ORDER BY run, capture, total_us DESC, scope, kernel_name
WITH turns AS (
    SELECT run_id, capture, profile_id, device_steps, sum(device_steps) OVER (PARTITION BY run_id, capture) AS all_turns
    FROM _step_counts
)
SELECT
    run_id, run, capture, scope, pass, op, shapes, class, kernel_name,
    sum(l.launches)::BIGINT AS launches,
    sum(in_steps_launches / all_turns) FILTER (device_steps > 0) AS launches_per_step,
    sum(in_steps_ps / 1e9 / all_turns) FILTER (device_steps > 0) AS ms_per_step,
    sum(self_ps) / 1e6 AS total_us
FROM _layer_kernels AS l
LEFT JOIN turns USING (run_id, capture, profile_id)
GROUP BY run_id, run, capture, scope, pass, op, shapes, class, kernel_name
