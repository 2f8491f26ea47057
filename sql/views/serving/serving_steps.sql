-- One row per step of a serving engine, or forward pass of a generation. Hosts that take it together share a row.
--
-- @show SELECT run, step, phase, requests, tokens, wall_ms, device_ms, gap_ms, context_tokens, host, capture
--   FROM serving_steps ORDER BY run, capture, step, host
FROM _serving_steps
