-- One row per op of two runs' latest captures, or of the captures named. Numbers that the compiler or the tracer gave
-- to a name are dropped, since they change with each compilation.
--
-- @macro base_run, new_run, base_capture := NULL, new_capture := NULL
-- run: The new run.
-- base: The run that it is compared with.
-- status: `slower`, `faster`, `appeared`, `vanished`, or `unchanged` if the change is small or within the noise.
-- base_ms_per_step: Self time per step and device in the base run. For an op on the host, per step and host.
-- new_ms_per_step: The same in the new run.
-- change_ms_per_step: New less base.
-- change_fraction: That change against the op's time in the base run.
-- noise_ms: The change that the variation from step to step could explain; NULL if a capture has only one step.
WITH sides AS MATERIALIZED (FROM _compared(base_run, new_run, base_capture, new_capture)),
hosts AS MATERIALIZED (FROM _step_counts JOIN sides USING (run_id, run, capture)),
totals AS (
    SELECT
        side, sum(h.steps) AS host_steps, sum(h.device_steps) AS device_steps, max(h.steps) AS steps,
        avg(h.step_ms) AS step_ms
    FROM hosts AS h
    GROUP BY side
),
ops AS (
    SELECT
        side, placement, op_name AS name,
        min(op_type) AS op_type,
        sum(in_steps_ps) / 1e9 / any_value(if(placement = 'device', t.device_steps, t.host_steps)) AS ms,
        -- Hosts take their steps together, so more hosts do not make more independent samples.
        sum(
            greatest(step_squares - in_steps_ps::DOUBLE ** 2 / h.steps, 0) / 1e18 / nullif(h.steps - 1, 0)
            * h.steps / if(placement = 'device', h.device_steps * t.device_steps / h.steps, t.host_steps)
        ) / any_value(t.steps) AS squared_error
    FROM _stable_ops
    JOIN hosts AS h USING (profile_id)
    JOIN totals AS t USING (side)
    WHERE in_steps_ps > 0 AND (placement = 'host' OR h.device_steps > 0)
    GROUP BY side, placement, name
),
paired AS (
    SELECT
        placement, name, max(op_type) AS op_type,
        max(ms) FILTER (side = 'base') AS base_ms,
        max(ms) FILTER (side = 'new') AS new_ms,
        coalesce(new_ms, 0) - coalesce(base_ms, 0) AS change,
        -- A device that mostly waits has changes that the step would dwarf.
        least(
            (SELECT step_ms FROM totals WHERE side = 'base'),
            if(placement = 'device', sum(base_ms) OVER (PARTITION BY placement), NULL)
        ) AS yardstick_ms,
        if(count(squared_error) = count(*), sqrt(sum(squared_error)), NULL) AS error
    FROM ops
    WHERE (SELECT count(*) FROM totals) = 2
    GROUP BY placement, name
)
SELECT
    n.run_id, n.run, n.capture,
    (SELECT run FROM sides WHERE side = 'base') AS base,
    placement, name AS op_name, op_type,
    CASE
        WHEN base_ms IS NULL THEN 'appeared'
        WHEN new_ms IS NULL THEN 'vanished'
        WHEN abs(change) <= greatest(t.noise * error, t.op_change * yardstick_ms) THEN 'unchanged'
        ELSE if(change > 0, 'slower', 'faster')
    END AS status,
    base_ms AS base_ms_per_step,
    new_ms AS new_ms_per_step,
    change AS change_ms_per_step,
    change / base_ms AS change_fraction,
    t.noise * error AS noise_ms
FROM paired
JOIN sides AS n ON n.side = 'new'
CROSS JOIN thresholds AS t
ORDER BY abs(change) DESC, op_name
