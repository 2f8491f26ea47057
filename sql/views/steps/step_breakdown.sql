-- One row per capture and part of a step's wall time, over hosts and the steps after the warm-up. The means add up
-- to `overview.steady_period_ms`.
--
-- part: A column of `overview`, without `_ms`.
-- mean_ms: Its mean.
-- median_ms: Its median.
-- stddev_ms: Its sample standard deviation.
-- min_ms: Its least in a step.
-- max_ms: Its most in a step.
-- step_fraction: Its share of the wall time.
-- @show SELECT run, part, mean_ms, step_fraction, median_ms, stddev_ms, min_ms, max_ms, capture FROM step_breakdown
--   WHERE max_ms > 0 ORDER BY run, capture, mean_ms DESC
SELECT
    run_id, run, capture, p.part[:-4] AS part,
    avg(ms) AS mean_ms, median(ms) AS median_ms, stddev_samp(ms) AS stddev_ms, min(ms) AS min_ms, max(ms) AS max_ms,
    sum(ms) / nullif(sum(period_ms), 0) AS step_fraction
FROM _step_parts AS p
GROUP BY ALL
