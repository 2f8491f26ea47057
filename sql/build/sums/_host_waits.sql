-- The rows of `host_waits`.
--
-- @needs _collective_times
WITH calls AS (
    SELECT run_id, run, capture, host, profile_id, device, aligned_index, awaited_host, waiting_us, transfer_us
    FROM collectives
    SEMI JOIN (FROM _periods WHERE NOT is_warmup) USING (profile_id, aligned_index)
),
turns AS (SELECT profile_id, count(DISTINCT (device, aligned_index)) AS device_steps FROM calls GROUP BY ALL)
SELECT
    run_id, run, capture, host, profile_id, awaited_host,
    count(*) AS calls,
    sum(waiting_us) / 1e3 / any_value(device_steps) AS waiting_ms_per_step,
    sum(transfer_us) / 1e3 / any_value(device_steps) AS transfer_ms_per_step
FROM calls
JOIN turns USING (profile_id)
GROUP BY run_id, run, capture, host, profile_id, awaited_host
