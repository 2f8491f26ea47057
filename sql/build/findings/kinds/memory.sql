-- An allocator is close to failing: full, or nearly so and fragmented. This costs no step time until it does.
--
-- @needs memory_peaks
WITH holders AS (
    SELECT profile_id, allocator, arg_max(op_name, (allocation_bytes::DOUBLE * occurrences, op_name)) AS op_name
    FROM _memory_holders
    WHERE NOT starts_with(op_name, '(')
    GROUP BY ALL
)
SELECT
    run_id, capture, m.host, op_name,
    if(step IS NULL, NULL, [step]) AS steps,
    format('{} peaks at {:.0f}% of its capacity', allocator, 100 * peak_fraction) || if(
        is_fragmented OR m.fragmentation >= 0.5,
        format(', with {:.0f}% of its free memory outside the largest block.', 100 * m.fragmentation),
        '.'
    ) || coalesce(' The most is held by ' || op_name || '.', '') AS evidence,
    [if(is_fragmented, 'fragmented', NULL)] AS situations,
    if(is_fragmented, 'memory_tight', 'memory_full') AS threshold,
    peak_fraction AS judged_fraction,
    if(is_fragmented, m.fragmentation, NULL) AS fragmentation
FROM memory_summary AS m
LEFT JOIN holders USING (profile_id, allocator)
JOIN (VALUES (false), (true)) AS ways(is_fragmented) ON NOT is_fragmented OR m.fragmentation > 0
