-- One row per capture, GPU kernel, launch shape and op, summed over GPUs and hosts.
--
-- @show SELECT run, rank, kernel_name, occurrences, total_us, time_fraction, uses_tensor_cores, mean_us, op_name, grid,
--   block, registers, occupancy_percent FROM kernel_stats ORDER BY run, capture, rank
WITH scoped AS (SELECT *, '' AS scope FROM _kernel_times)
SELECT * EXCLUDE (scope) FROM _ranked_kernels('scoped')
