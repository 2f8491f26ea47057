-- The job's own clock, for each capture and profile of podlake's recorder. `scope` is a `profile_id`, or else empty.
-- Hosts wait for each other, so their clocks agree.
SELECT
    run_id, capture, coalesce(profile_id, '') AS scope,
    median(unprofiled_step_ms) AS clocked_ms, median(long_run_step_ms) AS long_run_period_ms
FROM _job_clocks
GROUP BY run_id, capture, ROLLUP (profile_id)
