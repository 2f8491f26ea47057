-- One row per problem with a file: why it was rejected, or why a number is missing.
--
-- @show SELECT run, host, severity, code, message FROM problems
--   ORDER BY severity = 'info', severity, run, capture, host
SELECT t.run_id, t.run, t.capture, t.host, profile_id, uri, severity, code, message
FROM _problems AS t
JOIN _profiles USING (profile_id)
WHERE code <> 'unknown_peak' OR t.run_id NOT IN (
    SELECT run_id FROM _labels WHERE key = 'peak_tflops' AND try_cast(value AS DOUBLE) > 0
)
UNION ALL
SELECT run_id, run, capture, host, profile_id, uri, 'warning', 'not_computed', not_computed
FROM _profiles
WHERE not_computed IS NOT NULL
UNION ALL
SELECT
    run_id, run, capture, unnest(arg_min(struct_pack(host, profile_id, uri), host)), 'error', 'not_analysed',
    'the capture has no steps, phases or findings yet; the next `podlake ingest` or `podlake compact` works them out'
FROM _profiles
ANTI JOIN _answers USING (run_id, capture)
WHERE status <> 'rejected'
GROUP BY run_id, run, capture
UNION ALL
SELECT run_id, run, capture, host, profile_id, bad_uri, 'error', bad_code, bad_message
FROM _profiles
WHERE bad_code IS NOT NULL
UNION ALL
SELECT
    run_id, run, capture, host, profile_id, uri, 'warning', 'missing_ranks',
    format(
        'the capture has {} of the job''s {} ranks, so a wait for another passes for transfer; add the traces of {}{}',
        len(ranks), world_size, array_to_string(missing[:8], ', '),
        if(world_size - len(ranks) > 8, format(' and {} more', world_size - len(ranks) - 8), '')
    )
FROM (
    SELECT
        run_id, run, capture, world_size, unnest(arg_min(struct_pack(host, profile_id, uri), (rank, host))),
        list(DISTINCT rank) AS ranks,
        [each FOR each IN range(least(world_size, len(ranks) + 8)) IF NOT list_contains(ranks, each)] AS missing
    FROM _profiles
    WHERE rank < world_size
    GROUP BY run_id, run, capture, world_size
)
WHERE len(ranks) < world_size
UNION ALL
SELECT
    run_id, run, capture, host, profile_id, uri, 'warning', 'unrecorded_work',
    format(
        'for {:.0f}% of the time the GPU''s next kernel is launched but none is seen to run, which is no finding; the '
        'trace was thinned or cut, lacks the kernels of CUDA graphs, or another process shares the GPU',
        100 * unrecorded_fraction
    )
FROM _profiles
JOIN (SELECT profile_id, unrecorded_fraction FROM _summaries WHERE lacks_work) USING (profile_id)
UNION ALL
SELECT
    run_id, run, capture, host, profile_id, uri, 'error', 'damaged',
    'its rows of ' || array_to_string(lost_tables, ', ') || ' were in damaged files; ingest its source again'
FROM _profiles
WHERE len(lost_tables) > 0
UNION ALL
SELECT
    run_id, run, capture, host, profile_id, uri, 'warning', 'duplicate',
    'the content is that of ' || original_uri || '; if the folder was moved, `podlake remove` the old run'
FROM _profiles
WHERE original_uri IS NOT NULL
UNION ALL
SELECT
    run_id, run, capture, host, profile_id, uri, 'warning', 'bad_label',
    format('the label {}={} is ignored: {}', key, value, if(
        number IS NULL, 'it must be a positive number, such as 4096 or 1.5e12', 'the run has no capture of that name'
    ))
FROM _job_labels AS l
JOIN (
    -- One row of the run's latest capture carries it.
    FROM _profiles JOIN _history USING (run_id, run, capture)
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY position DESC, host, profile_id) = 1
) USING (run_id)
WHERE number IS NULL
    OR (since IS NOT NULL AND NOT EXISTS (FROM _profiles AS p WHERE p.run_id = l.run_id AND p.capture = since))
