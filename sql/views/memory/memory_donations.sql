-- One row per argument of 1 MB or more that an XLA program could be given to keep, with `donate_argnums`: an output has
-- its shape, and memory of its own. Donate it only if the caller does not use it again.
--
-- hosts: The hosts whose program has it.
-- peak_fraction: Its share of the program's peak.
-- @show SELECT run, program, argument, shape, size_bytes, peak_fraction FROM memory_donations
--   ORDER BY run, capture, size_bytes DESC
SELECT
    run_id, run, capture, program, argument, shape, size_bytes, count(DISTINCT profile_id) AS hosts,
    size_bytes / nullif(max(peak_bytes), 0) AS peak_fraction
FROM _donations
GROUP BY run_id, run, capture, program, argument, shape, size_bytes
