-- One row per aligned step: how long its cores waited for input.
--
-- cores: Devices, or hosts without one, that recorded the step.
-- step_ms: Mean length of the step over those cores.
-- input_ms: Their mean wait for input, in the step or before it.
-- input_stddev_ms: Its sample standard deviation.
-- input_min_ms: The shortest wait.
-- input_max_ms: The longest wait.
-- input_fraction: Share of the step's wall time spent on input, on the core where it is highest.
-- worst_host: The host of the core that waited longest.
-- worst_device: That core.
-- @show SELECT run, step, period_ms, input_ms, input_min_ms, input_max_ms, input_fraction, worst_host, input_stddev_ms
--   FROM input_steps ORDER BY run, capture, aligned_index
SELECT
    run_id, run, capture, step, aligned_index,
    count(*) AS cores,
    avg(p.step_ms) AS step_ms,
    avg(p.input_ms) AS input_ms,
    stddev_samp(p.input_ms) AS input_stddev_ms,
    min(p.input_ms) AS input_min_ms,
    max(p.input_ms) AS input_max_ms,
    max(p.input_ms / nullif(p.period_ms, 0)) AS input_fraction,
    arg_max(host, (p.input_ms, host, device)) AS worst_host,
    arg_max(device, (p.input_ms, host, device)) AS worst_device,
    avg(p.period_ms) AS period_ms,
    bool_and(p.is_steady) AS is_steady
FROM _device_periods AS p
WHERE NOT is_sparse_core
GROUP BY ALL
