-- The steps that the Timeline tab draws of each of `_timeline_captures`, each as a scene: the typical one, the slowest,
-- and one for each finding; or all, if they are few or the variable `every_step` is set. A capture without steps has one
-- scene, of all its time. `key` names a step in the address, since its number can recur.
CREATE OR REPLACE TABLE _timeline_periods AS
SELECT profile_id, run_id, capture, aligned_index, step, start_ps, period_ms, is_steady, is_warmup, counts
FROM _periods
SEMI JOIN _timeline_captures USING (run_id, capture)
WHERE step_index IS NOT NULL;

CREATE OR REPLACE TABLE _timeline_steps AS
WITH means AS (
    SELECT
        run_id, capture, aligned_index, step, round(avg(period_ms), 9) AS period_ms, bool_or(is_warmup) AS is_warmup,
        -- Steps after the warm-up that the most hosts recorded come before all others.
        rank() OVER (PARTITION BY run_id, capture ORDER BY bool_and(is_steady) DESC, count(*) DESC) = 1 AS is_usual
    FROM _timeline_periods
    WHERE counts
    GROUP BY run_id, capture, aligned_index, step
),
ranked AS (
    SELECT
        *, row_number() OVER by_time AS place, count(*) OVER own AS alike, count(*) OVER whole AS all_steps,
        median(period_ms) FILTER (is_usual) OVER whole AS median_ms,
        row_number() OVER (whole ORDER BY period_ms DESC, aligned_index) AS place_of_all,
        if(count(*) OVER namesakes > 1, row_number() OVER (namesakes ORDER BY aligned_index), NULL) AS turn
    FROM means
    WINDOW
        whole AS (PARTITION BY run_id, capture),
        namesakes AS (PARTITION BY run_id, capture, step),
        own AS (PARTITION BY run_id, capture, is_usual),
        by_time AS (own ORDER BY period_ms DESC, aligned_index)
),
judged AS MATERIALIZED (
    SELECT
        *,
        is_usual AND place = alike // 2 + 1 AS is_typical,
        place_of_all = 1 AND all_steps > 1 AS is_slowest,
        (is_usual AND place <= 3 OR place_of_all <= 3) AND period_ms > 1.2 * median_ms AS is_slow
    FROM ranked
),
-- A finding is shown by the typical step if that has it, or else by the slowest that does.
shown AS (
    SELECT run_id, capture, rank, host, arg_max(aligned_index, (is_typical, period_ms, aligned_index)) AS aligned_index
    FROM bottlenecks
    JOIN judged USING (run_id, capture)
    WHERE if(len(steps) > 0, list_contains(steps, step), is_typical)
    GROUP BY ALL
),
chosen AS (
    SELECT
        run_id, capture, aligned_index, step, period_ms, is_typical, is_slowest, is_slow, is_warmup, turn, all_steps,
        list(rank ORDER BY rank) FILTER (rank IS NOT NULL) AS findings, list(host) AS blamed_hosts
    FROM judged
    LEFT JOIN shown USING (run_id, capture, aligned_index)
    WHERE is_typical OR is_slowest OR is_slow OR rank IS NOT NULL OR all_steps <= 4 OR getvariable('every_step')
    GROUP BY ALL
)
SELECT
    *, row_number() OVER (PARTITION BY run_id, capture ORDER BY aligned_index, step) AS scene,
    coalesce(step || if(turn IS NULL, '', '.' || aligned_index), 'all') AS key
FROM _timeline_captures
LEFT JOIN chosen USING (run_id, capture);

CREATE OR REPLACE TABLE _timeline_offsets AS FROM clock_offsets SEMI JOIN _timeline_captures USING (run_id, capture)
