-- An allocator is close to failing: full, nearly so and fragmented, or growing. This costs no step time until it does.
--
-- @needs _memory_peaks
WITH holders AS (
    SELECT profile_id, allocator, arg_max(op_name, (allocation_bytes::DOUBLE * occurrences, op_name)) AS op_name
    FROM _memory_holders
    WHERE NOT starts_with(op_name, '(')
    GROUP BY ALL
),
parts AS (
    SELECT
        profile_id, device AS allocator,
        arg_max(category, (fraction, category)) FILTER (category <> 'unknown' AND fraction >= 0.25) AS category,
        string_agg(format('{} {:.0f}%', category, 100 * fraction), ', ' ORDER BY fraction DESC, category)
            FILTER (fraction >= 0.05) AS shares,
        bool_or(category <> 'unknown' AND fraction >= 0.25) AS is_told
    FROM memory_breakdown
    GROUP BY ALL
),
layers AS (
    SELECT profile_id, arg_max(concat_ws(' ', layer, shape), (bytes, layer, shape)) AS layer FROM memory_activations
    GROUP BY ALL
),
donated AS (
    SELECT profile_id, arg_max(program, (bytes, program)) AS program, max(bytes) AS donated_bytes
    FROM (SELECT profile_id, program, program_id, sum(size_bytes) AS bytes FROM _donations GROUP BY ALL)
    GROUP BY ALL
),
allocators AS (
    SELECT *, donated_bytes >= 0.05 * peak_bytes AND category IS NOT NULL AS can_donate
    FROM memory_summary
    LEFT JOIN holders USING (profile_id, allocator)
    LEFT JOIN parts USING (profile_id, allocator)
    LEFT JOIN layers USING (profile_id)
    LEFT JOIN donated USING (profile_id)
    LEFT JOIN (SELECT run_id, capture, engine FROM _workloads) USING (run_id, capture)
)
SELECT
    run_id, capture, m.host, op_name,
    if(step IS NULL, NULL, [step]) AS steps,
    format('{} peaks at {:.0f}% of its capacity', allocator, 100 * peak_fraction) || if(
        is_fragmented OR m.fragmentation >= 0.5,
        format(', with {:.0f}% of its free memory outside the largest block.', 100 * m.fragmentation),
        '.'
    ) || concat(
        if(is_told, ' It holds ' || shares || '.', ''),
        if(coalesce(category, 'activations') IN ('activations', 'temporary'), ' The most is held by ' || op_name || '.', ''),
        if(growth_bytes_per_step > 0, format(' It gains {:.3g} MB in each step.', growth_bytes_per_step / 1e6), ''),
        if(can_donate, format(' Arguments of {} that take {:.0f}% could be donated.', program, 100 * donated_bytes / peak_bytes), '')
    ) AS evidence,
    coalesce(
        CASE
            WHEN can_donate THEN 'the arguments of ' || program
            WHEN category = 'activations' THEN 'the activations of ' || layer
            WHEN category = 'optimizer' THEN 'the optimizer''s state'
            WHEN category <> 'temporary' THEN 'the ' || category
        END,
        op_name, allocator
    ) AS subject,
    [if(is_fragmented, 'fragmented', NULL), if(can_donate, 'donation', NULL), category] AS situations,
    if(is_fragmented, 'memory_tight', 'memory_full') AS threshold,
    peak_fraction AS judged_fraction,
    if(is_fragmented, m.fragmentation, NULL) AS fragmentation,
    NULL AS confidence
FROM allocators AS m
JOIN (VALUES (false), (true)) AS ways(is_fragmented) ON NOT is_fragmented OR m.fragmentation > 0
-- An engine fills nine tenths with its cache on purpose.
WHERE engine IS NULL OR peak_fraction >= 0.98
UNION ALL BY NAME
SELECT
    run_id, capture, host, growing_op AS op_name, coalesce(growing_op, allocator) AS subject,
    concat(
        format('{} gains {:.3g} MB in each step', allocator, growth_bytes_per_step / 1e6),
        ', most of it from ' || growing_op, '.',
        format(' At this rate it is full after {:,} more steps.', free_bytes // growth_bytes_per_step)
    ) AS evidence,
    ['growth'] AS situations, 'memory_growth' AS threshold,
    growth_bytes_per_step / nullif(peak_bytes::DOUBLE + unrecorded_bytes, 0) AS judged_fraction,
    -- A few steps cannot tell a leak from a buffer that is emptied later.
    'medium' AS confidence
FROM memory_summary
WHERE growth_bytes_per_step > 0
