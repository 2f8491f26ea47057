-- The collectives of each capture, summed by op, size, group and purpose. `collective_stats` and `group_uses` sum these.
--
-- algorithm_bytes: The size by which nccl-tests rates a collective, which for a gather is that of the result.
-- bus_bytes: What crosses each device's link, if all links are used evenly.
-- @needs _collective_times
WITH calls AS (
    SELECT
        * REPLACE (coalesce(is_steady, false) AS is_steady), blocked_ps / 1e6 AS blocked_us,
        coalesce(peers + 1, if(waiting_us IS NULL, 1, NULL)) AS recorded_size
    FROM _waited_calls
    LEFT JOIN (SELECT profile_id, step_index, is_steady FROM _periods) USING (profile_id, step_index)
),
sums AS (
    SELECT
        run_id, run, capture, program, op, kind, payload_bytes, process_group, replica_groups, parallelism, is_steady,
        min(op_name) AS op_name, min(network) AS network, count(*) AS calls, max(recorded_size) AS recorded_size,
        count(DISTINCT (profile_id, device)) AS devices,
        -- A call that ends when its result is asked for may have been done for long, unless it was waited for throughout.
        bool_or(is_awaited AND blocked_us < 0.9 * duration_us) AS is_awaited,
        count(waiting_us) AS compared_calls, sum(duration_us) FILTER (waiting_us IS NOT NULL) AS compared_us,
        sum(COLUMNS('^(duration|waiting|hidden|exposed|transfer|blocked)_us$')),
        sum(least(blocked_us, transfer_us)) AS blocked_transfer_us
    FROM calls
    GROUP BY ALL
),
worlds AS (
    SELECT run_id, capture, coalesce(count(DISTINCT rank) >= max(world_size), true) AS has_all_ranks
    FROM _profiles GROUP BY ALL
)
SELECT
    sums.*,
    kind IN ('send', 'recv', 'send-recv', 'collective-permute') AS is_pairwise,
    -- Groups are written as `{{0,1},{2,3}}`, or as `[2,4]<=[8]` for two groups of four.
    coalesce(
        nullif(len(regexp_extract_all(regexp_extract(replica_groups, '^\{\{([^}]*)', 1), '\d+')), 0),
        try_cast(regexp_extract(replica_groups, '(\d+)\]<=', 1) AS BIGINT),
        if(has_all_ranks AND recorded_size > 1 AND NOT is_pairwise, recorded_size, NULL)
    ) AS group_size,
    calls * payload_bytes::DOUBLE * if(kind IN ('all-gather', 'gather'), group_size, 1) AS algorithm_bytes,
    algorithm_bytes * CASE
        WHEN kind = 'all-reduce' THEN 2 * (group_size - 1) / nullif(group_size, 0)
        WHEN kind IN ('all-gather', 'reduce-scatter', 'all-to-all', 'gather') THEN (group_size - 1) / nullif(group_size, 0)
        WHEN is_pairwise OR kind IN ('broadcast', 'reduce') THEN 1
    END AS bus_bytes,
    is_awaited OR compared_calls < calls OR NOT is_pairwise AND coalesce(recorded_size < group_size, NOT has_all_ranks)
        AS is_minimum
FROM sums
JOIN worlds USING (run_id, capture)
