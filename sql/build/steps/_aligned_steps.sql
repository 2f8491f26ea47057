-- One row per host and step, with the step of the pod that it is. Hosts are matched to the one with the most steps.
WITH spans AS (
    SELECT
        run_id, run, capture, host, profile_id, step_index, step, step_name, is_numbered,
        min(start_ps) AS start_ps, max(start_ps + duration_ps) AS end_ps, max(sync_ps) AS sync_ps
    FROM _step_times
    GROUP BY ALL
),
own AS MATERIALIZED (
    SELECT
        spans.*,
        start_time_ns + start_ps // 1000 AS start_ns,
        start_time_ns + end_ps // 1000 AS end_ns,
        -- A number can recur, in a new epoch for instance.
        row_number() OVER (PARTITION BY spans.run_id, spans.run, profile_id, step_name, step ORDER BY step_index)
            AS recurrence,
        count(*) OVER (PARTITION BY spans.run_id, spans.run, profile_id) AS steps
    FROM spans
    JOIN _profiles USING (profile_id)
),
reference AS MATERIALIZED (
    FROM own QUALIFY dense_rank() OVER (PARTITION BY run_id, run, capture ORDER BY steps DESC, host, profile_id) = 1
),
numbered AS MATERIALIZED (
    SELECT DISTINCT o.profile_id
    FROM own AS o
    JOIN reference AS r USING (run_id, capture, step_name, step)
    WHERE o.is_numbered AND r.is_numbered
),
others AS MATERIALIZED (FROM own ANTI JOIN numbered USING (profile_id)),
-- A collective ends at one moment on all hosts. So at the right shift two clocks differ by a constant, and at any
-- other by the jitter of the steps.
shifts AS (
    SELECT o.profile_id, shift, stddev_samp(o.sync_ps::DOUBLE - r.sync_ps) AS spread
    -- Try each shift of up to 32 steps either way.
    FROM (FROM others, range(-32, 33) AS shifts(shift) WHERE sync_ps IS NOT NULL) AS o
    JOIN reference AS r ON (r.run_id, r.capture) = (o.run_id, o.capture) AND r.step_index = o.step_index + shift
    GROUP BY o.profile_id, shift
    -- A few steps in common can agree by chance.
    HAVING count(r.sync_ps) >= greatest(3, any_value(o.steps) / 2)
),
best_shifts AS (
    SELECT profile_id, arg_min(shift, spread) AS shift, min(spread) AS best, min(spread, 2)[2] AS runner_up
    FROM shifts
    GROUP BY profile_id
),
-- Steps without jitter fit at every shift, so the best one counts only if it is twice as good as the next.
by_collectives AS (SELECT profile_id, shift FROM best_shifts WHERE best < runner_up / 2),
-- Failing that, each step votes for the shift that puts it on the reference's step around its middle.
votes AS (
    SELECT o.profile_id, r.step_index - o.step_index AS shift, count(*) AS votes
    FROM (SELECT *, start_ns + (end_ns - start_ns) // 2 AS middle_ns FROM others) AS o
    ASOF JOIN reference AS r ON o.run_id = r.run_id AND o.capture = r.capture AND o.middle_ns >= r.start_ns
    WHERE o.middle_ns <= r.end_ns
    GROUP BY ALL
),
by_clock AS (SELECT profile_id, arg_max(shift, (votes, shift)) AS shift FROM votes GROUP BY profile_id),
shifted AS (
    SELECT
        own.*,
        CASE
            WHEN numbered.profile_id IS NOT NULL THEN 'step_number'
            WHEN by_collectives.shift IS NOT NULL THEN 'collectives'
            WHEN by_clock.shift IS NOT NULL THEN 'wall_clock'
            WHEN is_numbered AND first.numbered THEN 'step_number'
            ELSE 'position'
        END AS aligned_by,
        step_index + coalesce(by_collectives.shift, by_clock.shift, 0) AS position,
        first.origin
    FROM own
    JOIN (
        SELECT run_id, capture, bool_or(is_numbered) AS numbered, arg_min(step - step_index, step_index) AS origin
        FROM reference GROUP BY ALL
    ) AS first USING (run_id, capture)
    LEFT JOIN numbered USING (profile_id)
    LEFT JOIN by_collectives USING (profile_id)
    LEFT JOIN by_clock USING (profile_id)
),
keyed AS (
    SELECT
        s.run_id, s.run, s.capture, s.profile_id, s.step_index, aligned_by,
        if(
            aligned_by = 'step_number',
            {recurrence: s.recurrence, step: s.step, name: s.step_name},
            {recurrence: coalesce(r.recurrence, 1), step: coalesce(r.step, origin + position), name: r.step_name}
        ) AS key
    FROM shifted AS s
    LEFT JOIN reference AS r ON (r.run_id, r.capture) = (s.run_id, s.capture) AND r.step_index = s.position
)
SELECT
    run_id, run, capture, profile_id, step_index, key.step AS step,
    dense_rank() OVER (PARTITION BY run_id, run, capture ORDER BY key) - 1 AS aligned_index,
    aligned_by
FROM keyed
