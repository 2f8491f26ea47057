-- One row per finding, ranked within its capture by the step time lost. No time counts in two findings.
--
-- rank: 1 for what to fix first.
-- kind: One of `finding_kinds`.
-- host: The straggler, or the host where it is worst; NULL if the straggler rotates, or no host stands out.
-- lost_ms_per_step: The most that fixing it could save; NULL without steps, and for `memory`.
-- lost_fraction: That time against the wall time per step; without steps, its share of the recorded work.
-- is_estimate: The time rests on an assumed speed-up, not on a measured wait.
-- op_name: The op, iterator, function or call that is most to blame.
-- iterator: The tf.data iterator that is most to blame.
-- source_line: The file and line of `op_name`, where it is recorded.
-- steps: The steps in which it shows.
-- evidence: What was seen, in a sentence, with the user's function where one is known.
-- advice: What to try first.
-- title: The kind as people read it.
-- predicted_step_ms: The wall time per step after fixing this and nothing else: from the capture's replay, in which
--   another limit may be reached first; or else less `lost_ms_per_step`.
-- @show SELECT run, rank, title AS finding, host, lost_ms_per_step, lost_fraction, predicted_step_ms, kind, capture,
--   evidence, advice FROM bottlenecks ORDER BY run, capture, rank
WITH captures AS MATERIALIZED (FROM _judged_captures),
pod AS MATERIALIZED (FROM pod_viewer),
replays AS MATERIALIZED (FROM _trusted_replays),
blamed AS (
    SELECT s.profile_id, unnest(s.blamed_indexes) AS aligned_index, true AS is_late
    FROM (SELECT unnest(stragglers) AS s FROM replays)
),
compared AS MATERIALIZED (
    SELECT e.* REPLACE (if(steps IS NULL, is_blamed, is_late IS NOT NULL) AS is_blamed)
    FROM _straggler_steps('pod') AS e
    LEFT JOIN replays USING (run_id, capture)
    LEFT JOIN blamed USING (profile_id, aligned_index)
),
slow_hosts AS (FROM _stragglers('compared')),
host_causes AS MATERIALIZED (FROM _host_causes),
step_losses AS MATERIALIZED (FROM _step_losses('pod', 'compared', 'captures', 'host_causes')),
op_losses AS MATERIALIZED (FROM _op_losses('captures')),
-- Each file of `kinds/` reads the tables above, and gives the columns below; those that it leaves out are NULL.
findings AS (
    SELECT
        NULL::VARCHAR AS run_id, NULL::VARCHAR AS run, NULL::VARCHAR AS capture, NULL::VARCHAR AS host,
        NULL::DOUBLE AS lost_ms_per_step, NULL::DOUBLE AS lost_fraction, NULL::BOOLEAN AS is_estimate,
        NULL::VARCHAR AS op_name, NULL::VARCHAR AS iterator, NULL::VARCHAR AS source_line, NULL::BIGINT[] AS steps,
        NULL::VARCHAR AS evidence,
        -- The keys to try in the kind's `advice`, the most specific first. The last resort is `any`.
        NULL::VARCHAR[] AS situations,
        -- Another kind whose advice to look in first.
        NULL::VARCHAR AS cause
    WHERE false
    UNION ALL BY NAME {kinds}
)
SELECT
    run_id, run, capture,
    row_number() OVER (
        PARTITION BY run_id, run, capture ORDER BY round(lost_ms_per_step, 9) DESC, round(lost_fraction, 9) DESC, f.kind
    ) AS rank,
    f.kind, host, lost_ms_per_step, lost_fraction,
    coalesce(is_estimate, false) AS is_estimate,
    op_name, iterator, source_line, f.steps,
    evidence || CASE
        WHEN lost_ms_per_step IS NULL THEN ''
        WHEN steady_steps IN (1, 2) THEN ' This rests on only ' || ['one step.', 'two steps.'][steady_steps]
        WHEN len(f.steps) IN (1, 2)
            THEN format(' This rests on only {} of {} steps.', ['one', 'two'][len(f.steps)], steady_steps)
        ELSE ''
    END AS evidence,
    list_filter(
        -- `SITUATION in FRAMEWORK` comes before the plain `SITUATION`.
        [
            coalesce(c.advice[key], k.advice[key])
            FOR key IN flatten([[s || ' in ' || name FOR name IN stack] || [s] FOR s IN list_append(situations, 'any')])
        ],
        lambda text: text IS NOT NULL
    )[1] AS advice,
    k.title,
    steady_period_ms - if(lost_ms_per_step IS NULL, NULL, least(coalesce(saved.ms, lost_ms_per_step), steady_period_ms))
        AS predicted_step_ms
FROM findings AS f
JOIN (SELECT run_id, capture, stack, steps - warmup_steps AS steady_steps, steady_period_ms FROM captures)
    USING (run_id, capture)
LEFT JOIN (SELECT run_id, capture, unnest(savings, recursive := true) FROM replays) AS saved USING (run_id, capture, kind)
LEFT JOIN finding_kinds AS k USING (kind)
LEFT JOIN finding_kinds AS c ON c.kind = f.cause
