-- One row per capture and phase: the mean of its steady `_periods`, with the code that fills it.
WITH periods AS MATERIALIZED (
    FROM _periods
    WHERE is_steady AND counts
    QUALIFY step_index IS NOT NULL OR count(step_index) OVER (PARTITION BY run_id, run, capture) = 0
),
totals AS (SELECT run_id, capture, nullif(count(step_index), 0) AS steps, sum(period_ms) AS all_ms FROM periods GROUP BY ALL),
phases AS (
    SELECT
        run_id, run, capture, phase,
        sum(phase_ps) / 1e9 AS ms,
        sum(if(placement = 'device', phase_ps, 0)) / 1e9 AS device_ms,
        sum(if(is_between_steps, phase_ps, 0)) / 1e9 AS between_ms
    FROM _phase_times AS t
    SEMI JOIN periods AS p ON p.profile_id = t.profile_id AND p.step_index IS NOT DISTINCT FROM t.step_index
    GROUP BY ALL
),
blame AS (SELECT *, (run_id, capture) AS scope FROM _steady_blame)
SELECT
    run_id, run, capture, p.phase,
    ms / steps AS ms_per_step,
    ms / nullif(all_ms, 0) AS period_fraction,
    device_ms / steps AS device_ms_per_step,
    between_ms / steps AS between_steps_ms_per_step,
    function, source_line, library_call
FROM phases AS p
JOIN totals USING (run_id, capture)
LEFT JOIN _culprits('blame') AS c ON c.scope = (run_id, capture) AND c.phase = p.phase AND filled_ms >= 0.25 * ms
