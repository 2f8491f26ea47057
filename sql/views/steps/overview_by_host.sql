-- The `overview` of each readable profile.
--
-- step_ms: Mean step time. A step lasts as long as on the host's slowest device.
-- input_fraction: Share of wall time spent waiting for input.
-- is_partial: The file lacks data; see `problems`.
-- @show SELECT run, host, steps, steady_period_ms, input_fraction,
--   collective_ms / steady_period_ms AS collective_fraction, step_stddev_ms, devices, flops_utilization,
--   if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization, capture
--   FROM overview_by_host ORDER BY run, capture, host
SELECT * EXCLUDE (hosts) FROM _overview WHERE profile_id IS NOT NULL
