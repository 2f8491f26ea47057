-- The rows of `group_uses`.
--
-- @needs collective_times
SELECT
    run_id, capture, process_group, replica_groups, parallelism,
    list_sort(list(DISTINCT kind)) AS kinds, count(*) AS calls, sum(duration_ps) / 1e6 AS total_us
FROM _collective_times
GROUP BY run_id, capture, process_group, replica_groups, parallelism
