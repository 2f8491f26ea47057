-- The `kernel_stats` of each scope of some rows of `_kernel_times` that have a `scope`, as in `_cores`.
--
-- @macro times
-- rank: 1 for the row with the most time.
-- total_us: Time in the kernel.
-- mean_us: Time per launch.
-- min_us: The shortest launch.
-- max_us: The longest launch.
-- time_fraction: Share of all kernel time.
WITH sums AS (
    SELECT
        run_id, run, capture, scope, kernel_name, op_name, op_type, grid, block, registers, static_shared_bytes,
        dynamic_shared_bytes, tensor_core_eligible, uses_tensor_cores,
        max(occupancy_percent) AS occupancy_percent,
        sum(occurrences)::BIGINT AS occurrences,
        sum(total_ps) / 1e6 AS total_us,
        min(min_ps) / 1e6 AS min_us,
        max(max_ps) / 1e6 AS max_us
    FROM query_table(times)
    GROUP BY ALL
)
SELECT
    run_id, run, capture, scope,
    row_number() OVER (whole ORDER BY total_us DESC, kernel_name, op_name, grid, block, registers) AS rank,
    * EXCLUDE (run_id, run, capture, scope, min_us, max_us),
    total_us / nullif(occurrences, 0) AS mean_us,
    min_us, max_us,
    total_us / nullif(sum(total_us) OVER whole, 0) AS time_fraction
FROM sums
WINDOW whole AS (PARTITION BY run_id, run, capture, scope)
