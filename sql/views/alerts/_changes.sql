-- One row per capture of `_series`, against the one before.
--
-- change: The logarithm of the growth of the time for the same work; NULL if there is none before, or no work alike.
-- own_noise: The change that the variation of their steps could explain.
-- is_by_other_work: Servers were compared by a part of their batches. The next change may go by another part, so the
--   errors of such changes add up.
WITH pairs AS (
    SELECT
        *, pace AS new, lag(pace) OVER history AS base,
        -- The job's own clock knows nothing of the profiler, nor of a stall that only happened to be recorded.
        clock_ratio / lag(clock_ratio) OVER history AS correction
    FROM _series
    WINDOW history AS (PARTITION BY run_id ORDER BY position)
)
SELECT
    run_id, position, role,
    ln(equal_work_ms / base.steady_period_ms * coalesce(if(unit = 'batches', 1, correction), 1)) AS change,
    ln(1 + equal_work_noise_ms / base.steady_period_ms) AS own_noise,
    coalesce(unit = 'batches' AND abs(ln(equal_work_ms / new.steady_period_ms)) > 0.01, false) AS is_by_other_work
FROM _pace_changes('pairs')
