-- The rows of `group_uses`. The groups share out the wall time in collectives, by how long each blocks its devices.
--
-- A message under 256 KiB takes mostly latency. One from 4 MiB shows what the link can do, and between accelerators
-- every link but plain Ethernet gives over 5 GB/s.
--
-- @needs _collective_times
WITH sums AS (
    SELECT
        s.*, hardware, steady_steps, collective_ms,
        is_steady OR NOT bool_or(is_steady) OVER (PARTITION BY run_id, capture) AS counts,
        payload_bytes < 2 ** 18 AS is_small,
        payload_bytes >= 2 ** 22 AND bus_bytes > 0 AS is_large
    FROM _collective_sums AS s
    JOIN (SELECT run_id, capture, hardware FROM _judged_captures) USING (run_id, capture)
    JOIN (SELECT run_id, capture, steady_steps, collective_ms FROM _summaries WHERE profile_id IS NULL)
        USING (run_id, capture)
),
groups AS (
    SELECT
        run_id, capture, process_group, replica_groups, parallelism, hardware, collective_ms,
        list_sort(list(DISTINCT kind)) AS kinds, sum(s.calls)::BIGINT AS calls, sum(duration_us) AS total_us,
        max(s.group_size) AS group_size,
        sum(s.calls / devices / nullif(steady_steps, 0)) FILTER (is_steady) AS calls_per_step,
        sum(s.calls / devices / nullif(steady_steps, 0)) FILTER (is_steady AND is_small) AS small_calls,
        if(count(*) FILTER (is_steady AND payload_bytes IS NULL AND kind <> 'barrier') = 0,
            sum(s.calls / devices / nullif(steady_steps, 0) * payload_bytes) FILTER (is_steady), NULL) AS bytes_per_step,
        sum(waiting_us) FILTER (counts) / nullif(sum(compared_us) FILTER (counts), 0) AS waiting_fraction,
        sum(hidden_us) FILTER (counts) / nullif(sum(duration_us) FILTER (counts), 0) AS hidden_fraction,
        sum(bus_bytes) FILTER (counts) / nullif(sum(transfer_us) FILTER (counts AND bus_bytes > 0), 0) / 1e3 AS bus_gb_per_s,
        bool_or(s.is_minimum) FILTER (counts) AS is_minimum,
        sum(bus_bytes) FILTER (counts AND is_large AND NOT s.is_minimum)
            / nullif(sum(transfer_us) FILTER (counts AND is_large AND NOT s.is_minimum), 0) / 1e3 AS link_gb_per_s,
        coalesce(sum(blocked_us) FILTER (counts), 0) AS blocked,
        sum(blocked_transfer_us) FILTER (counts) AS transfers,
        sum(blocked_transfer_us) FILTER (counts AND is_small) / nullif(transfers, 0) AS small_fraction,
        sum(blocked_transfer_us) FILTER (counts AND is_large) / nullif(transfers, 0) AS large_fraction,
        sum(blocked_transfer_us) FILTER (counts AND NOT is_small) / nullif(transfers, 0) AS sizeable_fraction,
        transfers / nullif(sum(transfer_us) FILTER (counts), 0) AS unhidden_fraction
    FROM sums AS s
    GROUP BY run_id, capture, process_group, replica_groups, parallelism, hardware, collective_ms
)
SELECT
    run_id, capture, process_group, replica_groups, parallelism, kinds, calls, total_us,
    group_size, calls_per_step, bytes_per_step,
    collective_ms * coalesce(
        blocked / nullif(sum(blocked) OVER own, 0), total_us / nullif(sum(total_us) OVER own, 0)
    ) AS exposed_ms_per_step,
    waiting_fraction, hidden_fraction, bus_gb_per_s, is_minimum,
    CASE
        WHEN small_fraction > 0.5 THEN if(small_calls >= 4, 'small_messages', NULL)
        WHEN large_fraction > 0.5 AND link_gb_per_s < 5 AND hardware <> 'CPU' THEN 'slow_link'
        WHEN sizeable_fraction >= 0.5 THEN if(unhidden_fraction > 0.8, 'no_overlap', 'volume')
    END AS limited_by,
    transfers AS blocked_transfer_us
FROM groups
WINDOW own AS (PARTITION BY run_id, capture)
