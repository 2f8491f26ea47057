-- One row per aligned step and host, where two or more hosts recorded a collective in it, after the warm-up.
-- The verdict is the replay's. Without one it is an estimate: the slow host is the one that waits least.
--
-- @show SELECT run, step, host, wait_ms, typical_wait_ms, lost_ms, extra_compute_ms, extra_input_ms, extra_host_ms
--   FROM straggler_steps ORDER BY run, capture, NOT is_blamed, aligned_index, wait_ms
FROM _straggler_steps
