-- The rows of `serving_steps`. Hosts without collectives are engines of their own, however alike their batches are.
--
-- @needs _serving_times
WITH devices AS (
    SELECT
        profile_id, count(DISTINCT device) AS devices,
        avg(peak_tflops) AS peak_tflops, avg(peak_hbm_gb_per_s) AS peak_gb_per_s
    FROM _rated_devices
    SEMI JOIN _step_times USING (profile_id, device)
    WHERE kind <> 'sparse_core'
    GROUP BY ALL
),
costs AS (
    SELECT profile_id, step_index, sum(COLUMNS('^(flops|flops_as_16bit|hbm_bytes)$')) / coalesce(any_value(devices), 1)
    FROM _step_costs
    LEFT JOIN devices USING (profile_id)
    WHERE core <> 'sparse_core' AND (core = 'cpu') = (devices IS NULL)
    GROUP BY profile_id, step_index
)
SELECT
    run_id, run, capture, coalesce(aligned_index, position) AS step, min(host) AS host, count(*) AS hosts,
    phase, requests, tokens, decode_requests, decode_tokens, context_tokens,
    avg(device_ps) / 1e9 AS device_ms, avg(wall_ps) / 1e9 AS wall_ms, avg(gap_ps) / 1e9 AS gap_ms,
    max(stalled_requests) AS stalled_requests, avg(stall_ps) / 1e9 AS stall_ms,
    coalesce(bool_or(is_warmup), false) AS is_warmup,
    avg(costed_ps) / 1e9 AS costed_ms, avg(c.flops) AS flops, avg(c.hbm_bytes) AS hbm_bytes,
    avg(flops_as_16bit / nullif(peak_tflops, 0)) / 1e9 AS compute_roof_ms,
    avg(c.hbm_bytes / nullif(peak_gb_per_s, 0)) / 1e6 AS memory_roof_ms
FROM _serving_times
LEFT JOIN (SELECT profile_id, step_index, aligned_index, is_warmup FROM _periods) USING (profile_id, step_index)
LEFT JOIN costs AS c USING (profile_id, step_index)
LEFT JOIN devices USING (profile_id)
GROUP BY
    run_id, run, capture, coalesce(aligned_index, position), if(exchanges, '', profile_id),
    phase, requests, tokens, decode_requests, decode_tokens, context_tokens
