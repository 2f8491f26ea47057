-- The rows of `collective_stats`.
--
-- @needs collective_times
SELECT
    run_id, run, capture, program, op, kind,
    min(op_name) AS op_name,
    max(c.payload_bytes) AS payload_bytes,
    min(replica_groups) AS replica_groups,
    count(*) AS occurrences,
    sum(duration_us) AS total_us,
    avg(duration_us) AS mean_us,
    sum(waiting_us) / nullif(sum(duration_us) FILTER (waiting_us IS NOT NULL), 0) AS waiting_fraction,
    sum(hidden_us) / nullif(sum(duration_us), 0) AS hidden_fraction,
    sum(exposed_us) AS exposed_us,
    sum(c.payload_bytes) / nullif(sum(transfer_us), 0) / 1e3 AS gb_per_s,
    min(network) AS network
FROM collectives AS c
GROUP BY run_id, run, capture, program, op, kind
