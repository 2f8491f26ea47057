-- One row per device and category: what its memory holds at the peak. A host whose devices recorded no allocations has
-- the compiler's plan for its largest program instead; or else what podlake's recorder found in use between two steps.
--
-- device: The allocator, as in `memory_summary`; for a plan, the first device that runs it.
-- bytes: The memory at the peak.
-- fraction: Its share of the device's peak.
-- inferred_bytes: The part that is worked out from the ops that use it, and was not recorded.
-- is_minimum: The device may hold more than its rows add up to, since not all that is older than the recording shows.
-- program: The XLA program, if the row is from its plan.
-- @show SELECT run, host, device, category, bytes, fraction, nullif(inferred_bytes, 0) AS inferred_bytes, is_minimum,
--   program FROM memory_breakdown ORDER BY run, capture, host, device, bytes DESC
WITH recorded AS (
    SELECT
        run_id, run, capture, host, profile_id, allocator AS device, category, is_inferred, is_minimum,
        allocation_bytes::DOUBLE * occurrences AS bytes
    FROM _memory_holders
    JOIN (SELECT profile_id, allocator, is_minimum FROM _memory_peaks) USING (profile_id, allocator)
    WHERE category IS NOT NULL
),
held AS (
    FROM recorded
    UNION ALL BY NAME
    SELECT run_id, run, capture, host, profile_id, device, category, bytes, program, true AS is_minimum
    FROM _planned_uses
    -- The host's own allocators are far smaller than a program.
    WHERE profile_id NOT IN (
        SELECT profile_id FROM _memory_peaks
        JOIN (SELECT profile_id, sum(bytes) AS planned FROM _planned_uses GROUP BY ALL) USING (profile_id)
        WHERE 2 * peak_bytes::DOUBLE >= planned
    )
    UNION ALL BY NAME
    SELECT run_id, run, capture, host, profile_id, device, category, bytes, true AS is_minimum
    FROM _held_memory
    WHERE profile_id NOT IN (SELECT profile_id FROM _memory_peaks UNION SELECT profile_id FROM _planned_uses)
)
SELECT
    run_id, run, capture, host, profile_id, device, category,
    try_cast(sum(h.bytes) AS BIGINT) AS bytes,
    sum(h.bytes) / nullif(sum(sum(h.bytes)) OVER (PARTITION BY run_id, run, capture, profile_id, device, program), 0)
        AS fraction,
    try_cast(sum(if(is_inferred, h.bytes, 0)) AS BIGINT) AS inferred_bytes,
    is_minimum, program
FROM held AS h
GROUP BY run_id, run, capture, host, profile_id, device, category, is_minimum, program
