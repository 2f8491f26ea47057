-- One row per capture and scope of its model: the tree of layers, with backward and recomputed ops under their forward
-- layer. It holds the devices' ops, or the host's if no device ran any.
--
-- @show SELECT run, repeat('· ', depth - 1) || name AS scope, total_ms_per_step, fraction,
--   nullif(forward_ms_per_step, 0) AS forward_ms_per_step,
--   nullif(backward_ms_per_step, 0) AS backward_ms_per_step, nullif(backward_fraction, 0) AS backward_fraction,
--   nullif(recompute_ms_per_step, 0) AS recompute_ms_per_step,
--   nullif(collective_ms_per_step, 0) AS collective_ms_per_step, flops_utilization,
--   if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
--   parse_filename(user_line) AS user_line, capture FROM model_profile WHERE fraction >= 0.005
--   ORDER BY run, capture, position
WITH costs AS (FROM _scope_costs)
FROM _scope_tree('costs')
