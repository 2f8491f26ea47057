-- The `hlo_op_stats` of each profile.
--
-- @show SELECT run, host, hlo_op, category, occurrences, self_us, self_fraction, flops_utilization, hbm_utilization,
--   bound_by, program FROM hlo_op_stats_by_host ORDER BY run, capture, host, core, rank
WITH summed AS (FROM _host_hlo_ops)
SELECT run_id, run, capture, host, profile_id, s.* EXCLUDE (run_id, run, capture, scope)
FROM _ranked_hlo_ops('summed') AS s
JOIN (SELECT profile_id, host FROM _profiles) ON profile_id = scope
