-- The steps that the Timeline tab draws of each of `_timeline_captures`, each as a scene: the typical one, the slowest,
-- and one for each finding. A capture without steps has one scene, of all its time.
CREATE OR REPLACE TABLE _timeline_periods AS
SELECT profile_id, run_id, capture, aligned_index, step, start_ps, period_ms, is_steady, counts
FROM _periods
SEMI JOIN _timeline_captures USING (run_id, capture)
WHERE step_index IS NOT NULL;

CREATE OR REPLACE TABLE _timeline_steps AS
WITH means AS (
    SELECT
        run_id, capture, aligned_index, step, round(avg(period_ms), 9) AS period_ms,
        -- Steps after the warm-up that the most hosts recorded come before all others.
        rank() OVER (PARTITION BY run_id, capture ORDER BY bool_and(is_steady) DESC, count(*) DESC) = 1 AS is_usual
    FROM _timeline_periods
    WHERE counts
    GROUP BY run_id, capture, aligned_index, step
),
ranked AS (
    SELECT *, row_number() OVER by_time AS place, count(*) OVER own AS steps, median(period_ms) OVER own AS median_ms
    FROM means
    WINDOW
        own AS (PARTITION BY run_id, capture, is_usual),
        by_time AS (own ORDER BY period_ms DESC, aligned_index)
),
judged AS MATERIALIZED (
    SELECT
        * EXCLUDE (steps),
        is_usual AND place = steps // 2 + 1 AS is_typical,
        is_usual AND NOT is_typical AND (place = 1 OR (place <= 3 AND period_ms > 1.2 * median_ms)) AS is_slow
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
        run_id, capture, aligned_index, step, period_ms, is_typical, is_slow,
        list(rank ORDER BY rank) FILTER (rank IS NOT NULL) AS findings, list(host) AS blamed_hosts
    FROM judged
    LEFT JOIN shown USING (run_id, capture, aligned_index)
    WHERE is_typical OR is_slow OR rank IS NOT NULL
    GROUP BY ALL
)
SELECT *, row_number() OVER (PARTITION BY run_id, capture ORDER BY is_typical DESC, period_ms DESC, aligned_index) AS scene
FROM _timeline_captures
LEFT JOIN chosen USING (run_id, capture);

CREATE OR REPLACE TABLE _timeline_offsets AS FROM clock_offsets SEMI JOIN _timeline_captures USING (run_id, capture)
