-- One row per capture, group of devices and kind of parallelism that its collectives serve.
--
-- @show SELECT run, process_group, parallelism, group_size, exposed_ms_per_step, calls_per_step, bus_gb_per_s,
--   limited_by, kinds, replica_groups FROM group_uses ORDER BY run, capture, exposed_ms_per_step DESC, total_us DESC
FROM _group_uses
