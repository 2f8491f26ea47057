-- One row per host and allocator, with its state at the recording's peak.
--
-- peak_fraction: `peak_bytes` against the capacity.
-- @show SELECT run, host, allocator, peak_bytes, nullif(unrecorded_bytes, 0) AS unrecorded_bytes, peak_fraction,
--   capacity_bytes, nullif(growth_bytes_per_step, 0) AS growth_bytes_per_step, fragmentation, allocations,
--   lifetime_peak_bytes FROM memory_summary ORDER BY run, capture, host, allocator
SELECT
    * EXCLUDE (unrecorded_bytes, is_minimum, growth_bytes_per_step, growing_op),
    peak_bytes / nullif(capacity_bytes, 0) AS peak_fraction,
    unrecorded_bytes, is_minimum, growth_bytes_per_step, growing_op
FROM _memory_peaks
