-- One row per capture that has a readable profile. Its phases are those of `wall_time`, per step after the warm-up.
-- With `device_compute_ms` and `host_compute_ms`, they add up to `steady_period_ms`.
--
-- @show SELECT run, device_type, hosts, steps, steady_period_ms, input_fraction,
--   collective_ms / steady_period_ms AS collective_fraction, nullif(warmup_steps, 0) AS warmup_steps, devices,
--   flops_utilization, if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
--   capture FROM overview ORDER BY run, capture
SELECT * EXCLUDE (host, profile_id) FROM _overview WHERE profile_id IS NULL
