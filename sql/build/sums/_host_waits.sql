-- The rows of `host_waits`.
--
-- @needs _collective_times
WITH sums AS MATERIALIZED (
    FROM (
        SELECT
            profile_id, device, aligned_index, awaited_profile_id,
            count(*) AS calls, sum(waiting_us) AS waiting_us, sum(transfer_us) AS transfer_us
        FROM _waited_calls
        GROUP BY ALL
    )
    SEMI JOIN (FROM _periods WHERE NOT is_warmup) USING (profile_id, aligned_index)
),
turns AS (SELECT profile_id, count(DISTINCT (device, aligned_index)) AS device_steps FROM sums GROUP BY ALL)
SELECT
    run_id, run, capture, host, profile_id, awaited_host,
    sum(s.calls)::BIGINT AS calls,
    sum(waiting_us) / 1e3 / any_value(device_steps) AS waiting_ms_per_step,
    sum(transfer_us) / 1e3 / any_value(device_steps) AS transfer_ms_per_step
FROM sums AS s
JOIN turns USING (profile_id)
JOIN _profiles USING (profile_id)
LEFT JOIN (SELECT profile_id AS awaited_profile_id, host AS awaited_host FROM _profiles) USING (awaited_profile_id)
GROUP BY run_id, run, capture, host, profile_id, awaited_host
