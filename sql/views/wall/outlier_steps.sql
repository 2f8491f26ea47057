-- What a slow step had that its host's typical step had not: one row per such step, host and phase that grew.
--
-- typical_period_ms: The host's median wall time for a step.
-- extra_ms: How much longer the step spent in the phase than the median step.
-- function: The user's function that fills the most of the phase in this step, if it fills a quarter of the extra.
-- library_call: What that function calls there.
-- @show SELECT run, host, step, period_ms, typical_period_ms, phase, extra_ms, function, source_line, is_warmup
--   FROM outlier_steps ORDER BY run, capture, step_index, host, extra_ms DESC
WITH periods AS MATERIALIZED (
    SELECT *, median(period_ms) OVER own AS typical_period_ms, count(*) OVER own AS steps
    FROM _periods
    WHERE step_index IS NOT NULL
    WINDOW own AS (PARTITION BY run_id, run, capture, profile_id)
),
outliers AS MATERIALIZED (FROM periods WHERE period_ms > (SELECT outlier FROM thresholds) * typical_period_ms),
phases AS (SELECT profile_id, step_index, phase, sum(phase_ps) / 1e9 AS ms FROM _phase_times GROUP BY ALL),
-- A step has no row for a phase that it lacks, so the median is taken from the top of those that have one.
typical AS (
    SELECT profile_id, phase, coalesce(list(ms ORDER BY ms DESC)[any_value(steps) // 2 + 1], 0) AS typical_ms
    FROM phases
    JOIN periods USING (profile_id, step_index)
    GROUP BY profile_id, phase
),
blame AS (SELECT *, (profile_id, step_index) AS scope FROM _blame_times SEMI JOIN outliers USING (profile_id, step_index))
SELECT
    run_id, run, capture, host, profile_id, step, step_index, period_ms, typical_period_ms, is_warmup, p.phase,
    ms - typical_ms AS extra_ms,
    function, source_line, library_call
FROM outliers
JOIN phases AS p USING (profile_id, step_index)
JOIN typical USING (profile_id, phase)
LEFT JOIN _culprits('blame') AS c
    ON c.scope = (profile_id, step_index) AND c.phase = p.phase AND filled_ms >= 0.25 * (ms - typical_ms)
WHERE extra_ms >= 0.1 * (period_ms - typical_period_ms)
