-- The `op_profile` of each profile.
--
-- node: Identifies the row within its profile. Sorting by it lists the tree, the costliest child first.
-- @show SELECT run, host, repeat('· ', len(string_split(node, '.')) - 1) || name AS name, total_us, time_fraction,
--   flops_utilization, hbm_utilization FROM op_profile_by_host
--   WHERE time_fraction >= 0.01 ORDER BY run, capture, host, node
WITH summed AS (FROM _host_hlo_ops)
SELECT run_id, run, capture, host, profile_id, s.* EXCLUDE (run_id, run, capture, scope)
FROM _op_tree('summed') AS s
JOIN (SELECT profile_id, host FROM _profiles) ON profile_id = scope
