-- One row per capture with a readable profile: whether `podlake check` can judge it.
--
-- recorded_at: When the recording began in UTC; or else the time in its folder's name, or that of its ingest.
-- pace: Its row of `_paces`.
-- clock_ratio: The time per step by the job's own clock against that in the recording; NULL without the recorder.
-- flaw: Why it cannot be judged, as the end of a sentence; NULL if it can.
-- is_accepted: It is the last capture of its run that `podlake check --accept` has seen, or is before that one.
WITH files AS (
    SELECT
        run_id, capture,
        count(*) FILTER (status <> 'rejected') AS hosts,
        max(world_size) AS world_size,
        max(ingested_at) AS ingested_at,
        bool_or(status <> 'ok' OR bad_code IS NOT NULL) AS is_partial,
        bool_or(a.profile_id IS NOT NULL) AS has_acceptance
    FROM _profiles
    LEFT JOIN (SELECT DISTINCT profile_id FROM _acceptances WHERE was_read) AS a USING (profile_id)
    GROUP BY run_id, capture
),
captures AS (
    SELECT
        *,
        lag(hosts) OVER history AS hosts_before,
        -- A job that has become smaller says so, by PyTorch's world size or by the label.
        hosts < hosts_before AND coalesce(hosts < world_size, stated_devices >= lag(stated_devices) OVER history, true)
            AS has_lost_hosts,
        coalesce(max(position) FILTER (has_acceptance) OVER (PARTITION BY run_id), 0) AS accepted_position
    FROM _history
    JOIN _dated_captures USING (run_id, run, capture)
    JOIN files USING (run_id, capture)
    JOIN (SELECT run_id, capture, is_latest FROM _jobs) USING (run_id, capture)
    LEFT JOIN (
        SELECT run_id, capture, try_cast(value AS DOUBLE) AS stated_devices FROM _capture_labels WHERE key = 'job_devices'
    ) USING (run_id, capture)
    LEFT JOIN (SELECT run_id, capture, p AS pace FROM _paces AS p) USING (run_id, capture)
    LEFT JOIN (SELECT run_id, capture, clocked_ms FROM _clocks WHERE scope = '') USING (run_id, capture)
    LEFT JOIN (SELECT run_id, capture, true AS is_analysed FROM _answers) USING (run_id, capture)
    WINDOW history AS (PARTITION BY run_id ORDER BY position)
)
SELECT
    run_id, run, capture, position, is_latest, coalesce(started_at, named_at, ingested_at) AS recorded_at, ingested_at,
    pace, clocked_ms / nullif(pace.steady_period_ms, 0) AS clock_ratio, coalesce(is_analysed, false) AS is_analysed,
    CASE
        WHEN is_analysed IS NULL THEN 'has not been analysed yet; run `podlake ingest` or `podlake compact`'
        WHEN is_partial THEN 'is partial; see `podlake show problems`'
        WHEN NOT coalesce(pace.steady_period_ms > 0, false) THEN 'has no steps; see `podlake show problems`'
        WHEN has_lost_hosts THEN format('lost hosts: it has {}, and the one before had {}', hosts, hosts_before)
    END AS flaw,
    position <= accepted_position AS is_accepted
FROM captures
