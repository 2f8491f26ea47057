-- One row per group of equal allocations that are live at an allocator's peak. They add up to the peak and
-- its `unrecorded_bytes`.
--
-- total_bytes: The memory that they hold together.
-- peak_fraction: Their share of the peak.
-- @show SELECT run, host, allocator, op_name, category, total_bytes, peak_fraction, occurrences, shape, data_type,
--   scope, region FROM memory_at_peak ORDER BY run, capture, host, allocator, total_bytes DESC
SELECT
    * EXCLUDE (category, scope, is_inferred),
    (allocation_bytes::DOUBLE * occurrences) AS total_bytes,
    total_bytes / nullif(sum(total_bytes) OVER (PARTITION BY run_id, run, capture, profile_id, allocator), 0)
        AS peak_fraction,
    category, scope, is_inferred
FROM _memory_holders
