-- The rows of `program_stats`.
--
-- @needs _program_runs
WITH runs AS MATERIALIZED (FROM _program_runs),
counts AS (
    SELECT run_id, capture, program, max(executions) AS executions, count(*) AS devices, max(variants) AS variants
    FROM (
        SELECT run_id, capture, program, profile_id, device, count(*) AS executions, count(DISTINCT variant) AS variants
        FROM runs
        GROUP BY ALL
    )
    GROUP BY ALL
),
spans AS (
    SELECT run_id, capture, sum(span_ms) AS span_ms
    FROM (
        SELECT run_id, capture, profile_id, device, (max(start_ps::DOUBLE + duration_ps) - min(start_ps)) / 1e9 AS span_ms
        FROM runs
        GROUP BY ALL
    )
    GROUP BY ALL
),
times AS (
    SELECT
        run_id, run, capture, program,
        avg(ms) AS mean_ms, quantile_disc(ms, [0.5, 0.9, 0.99]) AS percentiles, max(ms) AS max_ms,
        avg(queue_ps / 1e9) AS mean_queue_ms, quantile_disc(queue_ps / 1e9, 0.99) AS p99_queue_ms,
        sum(duration_ps) / 1e9 AS total_ms
    FROM (SELECT *, if(is_whole, duration_ps / 1e9, NULL) AS ms FROM runs)
    GROUP BY ALL
)
SELECT
    run_id, run, capture,
    row_number() OVER (PARTITION BY run_id, run, capture ORDER BY total_ms DESC, program) AS rank,
    program, executions, devices, nullif(variants, 0) AS variants, mean_ms,
    percentiles[1] AS p50_ms, percentiles[2] AS p90_ms, percentiles[3] AS p99_ms,
    max_ms, mean_queue_ms, p99_queue_ms, total_ms,
    total_ms / nullif(sum(total_ms) OVER (PARTITION BY run_id, run, capture), 0) AS busy_fraction,
    if(span_ms > 0, least(total_ms / span_ms, 1), NULL) AS time_fraction
FROM times
JOIN counts USING (run_id, capture, program)
JOIN spans USING (run_id, capture)
