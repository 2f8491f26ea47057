-- Who waits for whom: one row per host and host that it waited for in collectives, in the steps after the warm-up.
-- Times are means over the host's steps and devices that have a collective. They include what compute hides.
--
-- awaited_host: The host whose device arrived last. NULL for the calls that waited for none, or for an unknown one.
-- calls: Number of collectives, sends and receives, counted on each device.
-- waiting_ms_per_step: The time until the last peer had arrived; NULL if no peer was recorded.
-- transfer_ms_per_step: The time from then until the data was there. Without a recorded peer, the whole call.
-- @show SELECT run, host, awaited_host, waiting_ms_per_step, transfer_ms_per_step, calls, capture FROM host_waits
--   ORDER BY run, capture, round(waiting_ms_per_step, 9) DESC, host, awaited_host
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
