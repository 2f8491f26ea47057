-- One row per capture that has a readable profile. The parts from `compile_ms` to `idle_ms` are means per step.
--
-- @show SELECT run, device_type, hosts, steps, steady_period_ms, input_fraction,
--   collective_ms / step_ms AS collective_fraction, nullif(warmup_steps, 0) AS warmup_steps, devices,
--   flops_utilization, if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
--   capture FROM overview ORDER BY run, capture
SELECT * EXCLUDE (host, profile_id) FROM _overview WHERE profile_id IS NULL
