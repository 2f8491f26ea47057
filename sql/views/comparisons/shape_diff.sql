-- One row per op and shapes of two runs' latest captures, or of the captures named, with each side's kernel; and one
-- for each class of them. It holds the devices' ops alone, or the host's where neither side has any.
--
-- @macro base_run, new_run, base_capture := NULL, new_capture := NULL
-- run: The new run.
-- base: The run that it is compared with.
-- placement: `device`, or `host` if no device ran an op.
-- class: As in `op_classes`.
-- shapes: As in `op_shapes`.
-- op: As in `op_shapes`, by the new run's name for it; NULL for a whole class. Convolutions and attention are matched
--   by their shapes alone, since each maker's library has its own ops.
-- status: `slower`, `faster`, `appeared`, `vanished`, or `unchanged` if the change is small or within the noise.
-- base_ms_per_step: Op time per step and device in the base run.
-- new_ms_per_step: The same in the new run.
-- change_ms_per_step: New less base.
-- change_fraction: That change against the time in the base run.
-- noise_ms: The change that the variation from step to step could explain; NULL if a capture has only one step.
-- base_efficiency: The share of its own device's roof that it reaches in the base run.
-- new_efficiency: The same in the new run.
-- base_kernel: The kernel that takes the most of its time in the base run.
-- new_kernel: The same in the new run.
-- scope: The layer in which it takes the most time, in the new run if that has it.
WITH sides AS MATERIALIZED (FROM _compared(base_run, new_run, base_capture, new_capture)),
work AS MATERIALIZED (
    SELECT *, if(class IN ('convolution', 'attention') AND shapes IS NOT NULL, '', op) AS common_op
    FROM _op_work
    JOIN sides USING (run_id, run, capture)
    WHERE ms_per_step > 0
    QUALIFY count(DISTINCT side) OVER (PARTITION BY placement) = 2
),
sums AS (
    SELECT
        side, placement, class, common_op, shapes,
        sum(ms_per_step) AS ms,
        -- A slow step tends to be slow in all its ops, so their errors add up.
        sum(sqrt(greatest(step_squares - in_steps_ps::DOUBLE ** 2 / steps, 0) * steps / nullif(steps - 1, 0)) * per_step)
            / 1e9 AS error_ms,
        sum(roof_ps) / nullif(sum(self_ps) FILTER (roof_ps IS NOT NULL), 0) AS efficiency,
        if(common_op IS NULL, NULL, arg_max({op: op, kernel: kernel, scope: scope}, (self_ps, op, scope))) AS example
    FROM work
    GROUP BY side, placement, class, ROLLUP ((common_op, shapes))
),
paired AS (
    SELECT
        placement, class, shapes,
        any_value(sums) FILTER (side = 'base') AS b,
        any_value(sums) FILTER (side = 'new') AS n,
        if(count(error_ms) = count(*), sqrt(sum(error_ms ** 2)), NULL) AS error
    FROM sums
    GROUP BY placement, class, common_op, shapes
)
SELECT
    s.run_id, s.run, s.capture, (SELECT run FROM sides WHERE side = 'base') AS base, placement, class,
    coalesce(n.example.op, b.example.op) AS op, shapes,
    b.ms AS base_ms_per_step, n.ms AS new_ms_per_step,
    coalesce(n.ms, 0) - coalesce(b.ms, 0) AS change_ms_per_step,
    change_ms_per_step / b.ms AS change_fraction,
    t.noise * error AS noise_ms,
    CASE
        WHEN abs(change_ms_per_step)
            <= greatest(noise_ms, t.op_change * (SELECT sum(ms_per_step) FROM work WHERE side = 'base')) THEN 'unchanged'
        WHEN b.ms IS NULL THEN 'appeared'
        WHEN n.ms IS NULL THEN 'vanished'
        ELSE if(change_ms_per_step > 0, 'slower', 'faster')
    END AS status,
    b.efficiency AS base_efficiency, n.efficiency AS new_efficiency,
    b.example.kernel AS base_kernel, n.example.kernel AS new_kernel,
    coalesce(n.example.scope, b.example.scope) AS scope
FROM paired
JOIN sides AS s ON s.side = 'new'
CROSS JOIN thresholds AS t
ORDER BY round(abs(change_ms_per_step), 9) DESC, class, op NULLS FIRST, shapes
