-- One row per profile: how to put its events on one timeline with the rest of its capture.
WITH marks AS (
    SELECT profile_id, aligned_index, max(sync_ps) AS sync_ps, min(start_ps) AS start_ps
    FROM _step_times
    JOIN _aligned_steps USING (profile_id, step_index)
    GROUP BY ALL
),
hosts AS (
    SELECT
        run_id, run, capture, host, profile_id,
        first(profile_id) OVER earliest AS reference,
        (start_time_ns - first(start_time_ns) OVER earliest)::HUGEINT * 1000 AS clock_ps
    FROM _profiles
    WINDOW earliest AS (PARTITION BY run_id, run, capture ORDER BY start_time_ns NULLS LAST, host)
),
-- A collective ends on all hosts at about the same time.
gaps AS (
    SELECT
        h.profile_id,
        min(r.sync_ps - m.sync_ps) AS least_ps,
        median(r.sync_ps - m.sync_ps) AS sync_ps,
        max(r.sync_ps - m.sync_ps) AS most_ps,
        median(r.start_ps - m.start_ps) AS step_ps
    FROM hosts AS h
    JOIN marks AS m USING (profile_id)
    JOIN marks AS r ON (r.profile_id, r.aligned_index) = (h.reference, m.aligned_index)
    GROUP BY ALL
),
chosen AS (
    SELECT *, CASE
        WHEN clock_ps BETWEEN least_ps AND most_ps THEN 'clock'
        WHEN sync_ps IS NOT NULL THEN 'collectives'
        WHEN clock_ps IS NOT NULL THEN 'clock'
        WHEN step_ps IS NOT NULL THEN 'steps'
        ELSE 'start'
    END AS method
    FROM hosts
    LEFT JOIN gaps USING (profile_id)
),
offsets AS (
    SELECT *, CASE method
        WHEN 'clock' THEN try_cast(clock_ps AS BIGINT)
        WHEN 'collectives' THEN sync_ps::BIGINT
        WHEN 'steps' THEN step_ps::BIGINT
        ELSE 0
    END AS offset_ps
    FROM chosen
)
SELECT
    run_id, run, capture, host, profile_id,
    offset_ps - min(offset_ps) OVER (PARTITION BY run_id, run, capture) AS offset_ps,
    method
FROM offsets
