-- One row per capture with steps: its wait for input after the warm-up, and how that varies from step to step.
--
-- steps: Number of aligned steps.
-- input_ms: Mean wait for input, as in `overview`.
-- mean_fraction: `overview.input_fraction`: its share of the wall time, on the host where it is highest.
-- stddev_fraction: The sample standard deviation of that host's steps' shares.
-- min_fraction: The lowest of them.
-- max_fraction: The highest of them.
-- @show SELECT run, steps, input_ms, mean_fraction, stddev_fraction, min_fraction, max_fraction, capture
--   FROM input_summary ORDER BY run, capture
WITH hosts AS (
    SELECT
        run_id, capture,
        stddev_samp(share) AS stddev_fraction, min(share) AS min_fraction, max(share) AS max_fraction
    FROM (SELECT *, input_ms / nullif(period_ms, 0) AS share FROM _periods)
    WHERE is_steady AND counts AND step_index IS NOT NULL
    GROUP BY run_id, capture, host, profile_id
    QUALIFY row_number() OVER (
        PARTITION BY run_id, capture ORDER BY round(sum(input_ms) / nullif(sum(period_ms), 0), 12) DESC, host, profile_id
    ) = 1
)
SELECT run_id, run, capture, steps, input_ms, input_fraction AS mean_fraction, stddev_fraction, min_fraction, max_fraction
FROM _summaries
JOIN hosts USING (run_id, capture)
WHERE profile_id IS NULL
