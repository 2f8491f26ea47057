-- One row per capture and compiled program or function: how often it ran and how long that took. It needs no steps.
-- The times are of one execution on one device, from its first op to its last. The percentiles are over the
-- executions of all its `devices`, while `executions` counts those of one.
--
-- @show SELECT run, program, executions, devices, mean_ms, p50_ms, p99_ms, mean_queue_ms, busy_fraction, variants,
--   time_fraction, p90_ms, capture FROM program_stats ORDER BY run, capture, rank
FROM _program_stats
