-- One row per side of a comparison of two runs' newest captures, or of the captures named: what was recorded, and
-- whether a verdict can rest on it. Read it beside `step_diff`, whose figures are only of what was recorded.
--
-- @macro base_run, new_run, base_capture := NULL, new_capture := NULL
-- side: `base` or `new`.
-- recorded_at: When the recording began in UTC, or else the time in its folder's name; NULL without either.
-- ingested_at: When its last file was read, in UTC.
-- hosts: The hosts that left a file, readable or not.
-- hardware: The models of its accelerators, or `CPU`.
-- devices: Number of GPUs or TPU TensorCores.
-- is_readable: Some file of it could be read.
-- has_steps: It has a time per step.
-- flaw: Why no verdict can rest on it, in a sentence; NULL if one can.
WITH sides AS MATERIALIZED (FROM _chosen(base_run, new_run, base_capture, new_capture)),
files AS MATERIALIZED (
    SELECT side, p.*, coalesce(steps > 0, false) AS steps
    FROM _profiles AS p
    JOIN sides USING (run_id, capture)
    LEFT JOIN (SELECT profile_id, steps FROM _summaries) USING (profile_id)
),
errors AS (
    SELECT
        side, count(DISTINCT profile_id) AS files,
        arg_min(format('{}: {}', parse_filename(uri), message), (uri, code, message)) AS first_error
    FROM problems
    JOIN sides USING (run_id, capture)
    WHERE severity = 'error'
    GROUP BY side
),
recorded AS (
    SELECT
        side,
        max(ingested_at) AS ingested_at,
        list(host ORDER BY host) AS hosts,
        array_to_string(list_sort(list_distinct(list(coalesce(device_type, hardware)))), ', ') AS hardware,
        sum(devices)::BIGINT AS devices,
        bool_or(status <> 'ok') AS is_partial,
        coalesce(list(host ORDER BY host) FILTER (steps), []) AS stepping,
        list_sort(list_distinct(list(rank) FILTER (steps))) AS ranks,
        max(world_size) AS world_size,
        sum(greatest(devices, 1)) FILTER (steps) AS workers
    FROM files
    GROUP BY side
),
described AS MATERIALIZED (
    SELECT
        *,
        coalesce(steady_period_ms > 0, false) AS has_steps,
        -- Whether it has all hosts of its job; NULL where neither PyTorch nor a label states the job's size.
        CASE
            WHEN len(ranks) > 0 AND world_size IS NOT NULL THEN len(ranks) >= world_size
            WHEN (run_id, capture) IN (SELECT (run_id, capture) FROM _capture_labels WHERE key = 'job_devices')
                THEN workers >= job_devices
        END AS is_whole
    FROM sides
    JOIN recorded USING (side)
    LEFT JOIN errors USING (side)
    LEFT JOIN (SELECT run_id, capture, steady_period_ms FROM _paces) USING (run_id, capture)
    LEFT JOIN (SELECT run_id, capture, job_devices FROM _jobs) USING (run_id, capture)
),
paces AS (
    SELECT any_value(p) FILTER (side = 'base') AS base, any_value(p) FILTER (side = 'new') AS new
    FROM _paces AS p
    JOIN sides USING (run_id, capture)
),
judged AS (
    SELECT
        s.*,
        format('the {} capture, {}', s.side, concat_ws(' of ', nullif(s.capture, s.run), s.run)) AS named,
        coalesce(s.first_error, 'see `podlake show problems`')
            || if(s.files > 1, format(' (and {} more, in `podlake show problems`)', s.files - 1), '') AS cause,
        list_filter(o.ranks, lambda each: NOT list_contains(s.ranks, each)) AS lost_ranks,
        list_filter(o.stepping, lambda each: NOT list_contains(s.stepping, each)) AS lost_hosts,
        CASE
            WHEN NOT s.is_readable THEN format('no file of {}, could be read: {}', named, cause)
            WHEN s.is_partial OR s.files > 0 THEN format('{}, is partial: {}', named, cause)
            WHEN NOT s.has_steps THEN format('{}, has no steps to compare; see `podlake show problems`', named)
            WHEN s.side = 'new' AND (SELECT unit = 'batches' AND equal_work_ms IS NULL FROM _pace_changes('paces'))
                THEN format('{}, served no batch of the same phase and size as the base; send both the same load', named)
            WHEN s.is_whole THEN NULL
            WHEN len(s.ranks) > 0 AND len(lost_ranks) > 0 THEN format(
                '{}, lost hosts: it has no steps of rank{} {}{}, which the other has',
                named, if(len(lost_ranks) > 1, 's', ''), array_to_string(lost_ranks[:8], ', '),
                if(len(lost_ranks) > 8, format(' and {} more', len(lost_ranks) - 8), '')
            )
            WHEN len(s.stepping) < len(o.stepping) THEN format(
                '{}, lost hosts: it has steps of {}, and the other of {}{}{}',
                named, len(s.stepping), len(o.stepping),
                -- Where the hosts have new names each time, nothing says which is missing.
                if(list_has_all(o.stepping, s.stepping), format(
                    ', with {}{}', array_to_string(lost_hosts[:8], ', '), if(len(lost_hosts) > 8, ' and more', '')
                ), ''),
                if(s.is_whole IS NULL, '; if its job is smaller, state that with the label job_devices', '')
            )
        END AS flaw
    FROM described AS s
    LEFT JOIN described AS o ON o.side <> s.side
)
SELECT
    run_id, run, capture, side, coalesce(started_at, named_at) AS recorded_at, ingested_at, hosts,
    nullif(hardware, '') AS hardware, devices, is_readable, has_steps, flaw
FROM judged
ORDER BY side
