-- The rows of `serving_phases`. A rate that rests on less than half of the device's time would mislead.
--
-- @needs _serving_times
SELECT
    run_id, run, capture, phase, count(*) AS steps,
    sum(s.wall_ms) / nullif(sum(sum(s.wall_ms)) OVER (PARTITION BY run_id, capture), 0) AS time_fraction,
    avg(requests) AS mean_requests, max(requests) AS max_requests, avg(tokens) AS mean_tokens,
    avg(s.wall_ms) AS wall_ms, avg(s.device_ms) AS device_ms, avg(s.gap_ms) AS gap_ms,
    1e3 * sum(tokens) / nullif(sum(s.wall_ms) FILTER (tokens IS NOT NULL), 0) AS tokens_per_s,
    sum(costed_ms) / nullif(sum(s.device_ms), 0) AS costed_fraction,
    if(costed_fraction >= 0.5, sum(flops) / sum(costed_ms) / 1e9, NULL) AS tflops,
    if(costed_fraction >= 0.5, sum(hbm_bytes) / sum(costed_ms) / 1e6, NULL) AS gb_per_s,
    CASE WHEN phase = 'decode' THEN 'memory' WHEN phase IS NOT NULL THEN 'compute' END AS roof,
    if(
        costed_fraction >= 0.5,
        CASE roof WHEN 'memory' THEN sum(memory_roof_ms) WHEN 'compute' THEN sum(compute_roof_ms) END / sum(costed_ms),
        NULL
    ) AS roof_fraction
FROM _serving_steps AS s
WHERE NOT is_warmup
GROUP BY run_id, run, capture, phase
