-- One row per open alert. A run can have several.
--
-- alert: Tells it from the run's others, for as long as it is open.
-- gravity: Orders a run's alerts, from 1.
-- is_pending: It will probably pass by itself, once a job that is still at work has ended.
WITH watched AS MATERIALIZED (FROM _watched),
series AS MATERIALIZED (SELECT run_id, position, member, pace FROM _series),
newest AS MATERIALIZED (
    -- An unreadable capture is accepted by one of its files.
    SELECT
        run_id, run, coalesce(unread_capture, capture) AS capture, unread_capture IS NOT NULL AS is_unread, flaw,
        if(is_unread, (run_id, unread_capture) IN (
            SELECT (run_id, capture) FROM _profiles SEMI JOIN _acceptances USING (profile_id)
        ), is_accepted) AS is_dismissed,
        NOT (is_unread OR is_analysed) AND ingested_at > make_timestamp(epoch_us(now())) - INTERVAL 1 HOUR AS is_pending
    FROM (SELECT DISTINCT run_id, run FROM _profiles)
    LEFT JOIN (FROM watched WHERE is_latest) USING (run_id, run)
    LEFT JOIN _unread_captures USING (run_id)
),
regressions AS (
    SELECT
        s.run_id, 1 AS gravity, 'regression' AS kind, own.member.capture AS judged_capture,
        onset.member.capture AS since_capture, change_fraction,
        base.member.run_id AS base_run_id, base.member.capture AS base_capture,
        format(
            'The same work takes {:.1f}% {} than at the baseline ({}), since capture {}.',
            abs(100 * change_fraction), if(change_fraction < 0, 'less time', 'longer'),
            concat_ws(', ', if(base_run_id = s.run_id, NULL, base.member.run), base_capture), since_capture
        ) AS message
    FROM _standings AS s
    JOIN series AS own USING (run_id, position)
    JOIN series AS onset ON onset.run_id = s.run_id AND onset.position = since_position
    JOIN series AS base ON base.run_id = s.run_id AND base.position = base_position
    WHERE is_open
),
unjudged AS (
    SELECT
        run_id, 2 AS gravity, if(is_unread, 'unreadable', 'cannot_judge') AS kind, capture AS since_capture, is_pending,
        format(
            'The newest capture, {}, {}.', capture,
            if(is_unread, 'has no file that could be read; see `podlake show problems`', flaw)
        ) AS message
    FROM newest
    WHERE (is_unread OR flaw IS NOT NULL) AND NOT is_dismissed
),
shares AS MATERIALIZED (
    SELECT run_id, capture, kind, max(coalesce(lost_fraction, judged_fraction)) AS share FROM _findings GROUP BY ALL
),
findings AS (
    SELECT
        h.run_id, 3 AS gravity, 'finding' AS kind, finding_id, h.capture AS judged_capture, since_capture,
        concat(
            'New finding since capture ', since_capture, ': ', title, ' (' || subject || ')',
            ', which loses ' || round(100 * lost_fraction)::BIGINT || '% of the wall time', '.'
        ) AS message
    FROM finding_history AS h
    JOIN (
        SELECT run_id, capture AS since_capture, is_accepted,
            last_value(if(flaw IS NULL, capture, NULL) IGNORE NULLS) OVER (
                PARTITION BY run_id ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS capture_before
        FROM watched
    ) USING (run_id, since_capture)
    JOIN shares AS present ON (present.run_id, present.capture, present.kind) = (h.run_id, since_capture, h.kind)
    LEFT JOIN shares AS past ON (past.run_id, past.capture, past.kind) = (h.run_id, capture_before, h.kind)
    -- One that has only crept over its threshold, or changed its subject, is not news.
    WHERE is_current AND confidence = 'high' AND capture_before IS NOT NULL AND NOT is_accepted
        AND present.share - coalesce(past.share, 0) >= (SELECT regression FROM thresholds)
        -- A stall in one step may only have happened to be recorded.
        AND (len(steps) IS DISTINCT FROM 1 OR h.capture <> since_capture)
),
rhythms AS (
    SELECT
        run_id, max(recorded_at) AS last_at, arg_max(gap_s, position, 30) AS gaps_s,
        -- The longest gap allows for weekends, and two hours for an ingest that runs every hour.
        greatest(3 * list_median(gaps_s), 1.5 * list_max(gaps_s), 7200) AS patience_s
    FROM (
        SELECT *, epoch(recorded_at) - epoch(lag(recorded_at) OVER (PARTITION BY run_id ORDER BY position)) AS gap_s
        FROM watched
    )
    GROUP BY run_id
    HAVING count(gap_s) >= 2
),
silences AS (
    SELECT
        run_id, 4 AS gravity, 'silent' AS kind, capture AS since_capture,
        format('No profile has come since {} UTC, far longer than between those before.', strftime(last_at, '%Y-%m-%d %H:%M'))
            AS message
    FROM rhythms
    JOIN newest USING (run_id)
    -- After 30 days, the job is taken to have ended.
    WHERE NOT (is_unread OR is_dismissed) AND epoch(now()) - epoch(last_at) - patience_s BETWEEN 0 AND 30 * 86400
)
SELECT
    run_id, run, coalesce(judged_capture, capture) AS capture, kind, concat_ws(':', kind, finding_id) AS alert, gravity,
    since_capture, change_fraction, base_run_id, base_capture, finding_id, message,
    coalesce(a.is_pending, false) AS is_pending
FROM (
    FROM regressions UNION ALL BY NAME FROM unjudged UNION ALL BY NAME FROM findings UNION ALL BY NAME FROM silences
) AS a
JOIN newest USING (run_id)
