-- One row per capture, layer, pass, op and shapes: where in the model the rows of `op_shapes` lie.
--
-- calls_per_step: Executions per step and device; NULL without steps.
-- ms_per_step: Op time per step and device, as in `model_profile`; NULL without steps.
-- total_us: Its time in the whole recording, summed over devices.
-- gap_ms_per_step: The time by which it misses its roof; NULL if that is unknown.
-- @show SELECT run, scope, pass, op, shapes, ms_per_step AS time_ms_per_step, gap_ms_per_step, class, capture
--   FROM op_layers ORDER BY run, capture, total_us DESC, scope, op, shapes
SELECT
    run_id, run, capture, placement, scope, pass, op, shapes, class,
    sum(in_steps_calls * per_step) AS calls_per_step,
    sum(w.ms_per_step) AS ms_per_step,
    sum(self_ps) / 1e6 AS total_us,
    sum(w.ms_per_step * (1 - roof_ps / nullif(self_ps, 0))) AS gap_ms_per_step,
    arg_max(user_line, (self_ps, user_line)) AS user_line
FROM _op_work AS w
GROUP BY run_id, run, capture, placement, scope, pass, op, shapes, class
