-- One row per run and finding that any of its captures has had. `capture` is the last of those, and the figures are its.
--
-- first_capture: The first capture that had it.
-- first_seen_at: When that was recorded, in UTC.
-- last_seen_at: When the last one was.
-- captures: Number of captures that had it.
-- since_capture: The first of the unbroken run of captures that ends with the last. Those that cannot be judged break none.
-- is_current: No later capture that can be judged is without it.
-- @show SELECT run, title AS finding, subject, is_current, captures, first_seen_at, last_seen_at, lost_fraction,
--   finding_id FROM finding_history ORDER BY run, is_current DESC, last_seen_at DESC
WITH captures AS (
    SELECT
        run_id, capture, position, recorded_at,
        count(*) FILTER (flaw IS NULL) OVER (PARTITION BY run_id ORDER BY position) AS judged_so_far,
        judged_so_far - (flaw IS NULL)::INTEGER AS judged_before,
        count(*) FILTER (flaw IS NULL) OVER (PARTITION BY run_id) AS all_judged
    FROM _watched
),
sightings AS (
    SELECT
        *,
        judged_before IS DISTINCT FROM lag(judged_so_far) OVER (PARTITION BY run_id, finding_id ORDER BY position) AS is_back
    FROM bottlenecks
    JOIN captures USING (run_id, capture)
)
SELECT
    run_id, run, arg_max(capture, position) AS capture, finding_id,
    unnest(arg_max(struct_pack(kind, title, subject, confidence, lost_ms_per_step, lost_fraction, steps), position)),
    arg_min(s.capture, position) AS first_capture,
    arg_min(recorded_at, position) AS first_seen_at,
    arg_max(recorded_at, position) AS last_seen_at,
    count(*) AS captures,
    arg_max(s.capture, position) FILTER (is_back) AS since_capture,
    bool_or(judged_so_far = all_judged) AS is_current
FROM sightings AS s
GROUP BY run_id, run, finding_id
