-- One row per capture, XLA program and instruction, summed over cores and hosts.
--
-- @show SELECT run, hlo_op, category, occurrences, self_us, self_fraction, flops_utilization, hbm_utilization,
--   bound_by, program, op_name FROM hlo_op_stats ORDER BY run, capture, core, rank
WITH summed AS (FROM _hlo_ops)
SELECT * EXCLUDE (scope) FROM _ranked_hlo_ops('summed')
