-- One row per capture, group of devices and kind of parallelism that its collectives serve.
--
-- @show SELECT run, process_group, parallelism, kinds, calls, total_us, replica_groups FROM group_uses
--   ORDER BY run, capture, total_us DESC
FROM _group_uses
