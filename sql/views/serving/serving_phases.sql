-- One row per capture of a server and phase: its batches, its pace, and how near it comes to the device's peak.
--
-- @show SELECT run, phase, steps, mean_requests, mean_tokens, wall_ms, device_ms, tokens_per_s, roof, roof_fraction,
--   time_fraction, capture FROM serving_phases ORDER BY run, capture, phase
FROM _serving_phases
