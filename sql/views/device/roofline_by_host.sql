-- The `roofline` of each profile, without the rows of single steps.
--
-- @show SELECT run, host, level, name, time_fraction, flops_per_byte, efficiency, bound_by, gflops_per_s, hbm_gb_per_s
--   FROM roofline_by_host ORDER BY run, capture, host, level = 'op', level, time_fraction DESC
WITH summed AS (FROM _host_hlo_ops),
levels AS (FROM _roofline_costs('summed'))
SELECT run_id, run, capture, host, profile_id, s.* EXCLUDE (run_id, run, capture, scope, step)
FROM _roofline('levels') AS s
JOIN (SELECT profile_id, host FROM _profiles) ON profile_id = scope
