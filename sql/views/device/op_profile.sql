-- The tree of XLA time: one row per kind of core, program, category, group of duplicates and op, and one for `IDLE`.
--
-- @show SELECT run, repeat('· ', len(string_split(node, '.')) - 1) || name AS name, total_us, time_fraction,
--   flops_utilization, hbm_utilization, op_name, padding_fraction FROM op_profile
--   WHERE time_fraction >= 0.01 ORDER BY run, capture, node
WITH summed AS (FROM _hlo_ops)
SELECT * EXCLUDE (scope) FROM _op_tree('summed')
