-- Every kind of finding for each capture, with its advice and what fixing it would save. `bottlenecks` shows those
-- that reach their threshold.
--
-- Each file of `kinds/` gives the columns of `candidates`; those that it leaves out are NULL. It takes its lost time
-- from one of three tables: `_step_losses` for a phase of wall time, `_op_losses` for a device's own work, or the
-- replay's `_trusted_replays` and `_stragglers` for waits among hosts.
WITH candidates AS (
    SELECT
        '' AS kind, NULL::VARCHAR AS run_id, NULL::VARCHAR AS capture, NULL::VARCHAR AS host,
        NULL::DOUBLE AS lost_ms_per_step, NULL::DOUBLE AS lost_fraction, NULL::BOOLEAN AS is_estimate,
        NULL::VARCHAR AS op_name, NULL::VARCHAR AS iterator, NULL::VARCHAR AS source_line, NULL::BIGINT[] AS steps,
        NULL::VARCHAR AS evidence,
        -- The thing to change. By default it is `op_name`.
        NULL::VARCHAR AS subject,
        -- Given only if there is a reason for doubt beyond those that are weighed below.
        NULL::VARCHAR AS confidence,
        -- The keys to try in the kind's `advice`, the most specific first. The last resort is `any`.
        NULL::VARCHAR[] AS situations,
        -- Another kind whose advice to look in first.
        NULL::VARCHAR AS cause,
        -- The finding shows if `judged_fraction` reaches this column of `thresholds`.
        NULL::VARCHAR AS threshold, NULL::DOUBLE AS judged_fraction, NULL::DOUBLE AS fragmentation
    WHERE false
    {kinds}
),
numbered AS MATERIALIZED (SELECT row_number() OVER () AS id, * FROM candidates WHERE judged_fraction > 0)
SELECT
    run_id, capture, f.kind, host, lost_ms_per_step,
    coalesce(lost_ms_per_step / nullif(steady_period_ms, 0), f.lost_fraction) AS lost_fraction,
    coalesce(is_estimate, false) AS is_estimate,
    op_name, iterator, source_line, f.steps,
    evidence || CASE
        WHEN lost_ms_per_step IS NULL THEN ''
        WHEN steady_steps IN (1, 2) THEN ' This rests on only ' || ['one step.', 'two steps.'][steady_steps]
        WHEN len(f.steps) IN (1, 2)
            THEN format(' This rests on only {} of {} steps.', ['one', 'two'][len(f.steps)], steady_steps)
        ELSE ''
    END || coalesce(profiler_note, '')
        || if(judged_fraction < sure_from, ' Without the profiler it may not matter: time the job without it.', '')
        || if(lacks_work, ' The recording lacks much of the device''s work, so this may be too high.', '')
        AS evidence,
    a.advice,
    k.title,
    coalesce(f.subject, op_name) AS subject,
    CASE
        WHEN f.confidence = 'low' OR judged_fraction < sure_from OR lacks_work THEN 'low'
        WHEN f.confidence = 'medium' OR is_estimate THEN 'medium'
        WHEN coalesce(lost_ms_per_step, f.lost_fraction) IS NOT NULL AND coalesce(steady_steps, 0) <= 2 THEN 'medium'
        ELSE 'high'
    END AS confidence,
    -- In a replay, another limit may be reached first. It never saves more: the rest is another finding's.
    if(
        is_predictable AND lost_ms_per_step IS NOT NULL,
        steady_period_ms - least(saved.ms, lost_ms_per_step, steady_period_ms),
        NULL
    ) AS predicted_step_ms,
    threshold, judged_fraction, fragmentation
FROM numbered AS f
JOIN (
    SELECT run_id, capture, steps - warmup_steps AS steady_steps, steady_period_ms, lacks_work FROM _judged_captures
    WHERE NOT is_unread
) USING (run_id, capture)
JOIN _predictions USING (run_id, capture)
LEFT JOIN (SELECT run_id, capture, unnest(savings, recursive := true) FROM _trusted_replays) AS saved
    USING (run_id, capture, kind)
LEFT JOIN _profiler_shares USING (run_id, capture, kind, threshold)
LEFT JOIN finding_kinds AS k USING (kind)
LEFT JOIN _advice('numbered') AS a USING (id)
