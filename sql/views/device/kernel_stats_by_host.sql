-- The `kernel_stats` of each profile.
--
-- @show SELECT run, host, rank, kernel_name, occurrences, total_us, time_fraction, uses_tensor_cores, mean_us, op_name
--   FROM kernel_stats_by_host ORDER BY run, capture, host, rank
WITH scoped AS (SELECT *, profile_id AS scope FROM _kernel_times)
SELECT run_id, run, capture, host, profile_id, s.* EXCLUDE (run_id, run, capture, scope)
FROM _ranked_kernels('scoped') AS s
JOIN (SELECT profile_id, host FROM _profiles) ON profile_id = scope
