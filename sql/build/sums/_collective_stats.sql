-- The rows of `collective_stats`. The rates leave out the calls whose peers were not recorded, if others' were.
--
-- @needs _collective_times
WITH sums AS (
    SELECT *, is_minimum = bool_and(is_minimum) OVER same AS is_rated FROM _collective_sums
    WINDOW same AS (PARTITION BY run_id, capture, program, op, kind, payload_bytes, process_group, replica_groups)
)
SELECT
    run_id, run, capture, program, op, kind,
    min(op_name) AS op_name,
    payload_bytes, replica_groups,
    sum(calls)::BIGINT AS occurrences,
    sum(duration_us) AS total_us,
    sum(duration_us) / sum(calls) AS mean_us,
    sum(waiting_us) / nullif(sum(compared_us), 0) AS waiting_fraction,
    sum(hidden_us) / nullif(sum(duration_us), 0) AS hidden_fraction,
    sum(s.exposed_us) AS exposed_us,
    payload_bytes::DOUBLE * sum(calls) FILTER (is_rated) / nullif(sum(transfer_us) FILTER (is_rated), 0) / 1e3 AS gb_per_s,
    min(network) AS network,
    process_group,
    max(s.group_size) AS group_size,
    arg_max(parallelism, (calls, parallelism)) AS parallelism,
    sum(algorithm_bytes) FILTER (is_rated) / nullif(sum(transfer_us) FILTER (is_rated), 0) / 1e3 AS algorithm_gb_per_s,
    sum(bus_bytes) FILTER (is_rated) / nullif(sum(transfer_us) FILTER (is_rated), 0) / 1e3 AS bus_gb_per_s,
    bool_and(s.is_minimum) AS is_minimum
FROM sums AS s
GROUP BY run_id, run, capture, program, op, kind, payload_bytes, process_group, replica_groups
