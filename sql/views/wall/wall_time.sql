-- One row per capture and phase of its wall time, after the warm-up. The phases add up to `overview.steady_period_ms`.
--
-- @show SELECT run, phase, ms_per_step AS time_ms_per_step, period_fraction, between_steps_ms_per_step, function,
--   source_line, device_ms_per_step, capture FROM wall_time WHERE period_fraction >= 0.001
--   ORDER BY run, capture, period_fraction DESC
FROM _wall_time
