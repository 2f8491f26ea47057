-- The captures that get a Timeline tab: each run's latest first, for as long as the report's allowance lasts.
WITH captures AS (
    SELECT
        run_id, capture, max(ingested_at) AS ingested_at,
        avg(if(events_dropped_at IS NULL, events, 0)) * least(count(*), $all_hosts) AS events_read,
        row_number() OVER (PARTITION BY run_id ORDER BY max(capture_position) DESC) AS age
    FROM profiles
    WHERE status <> 'rejected'
    GROUP BY run_id, capture
)
SELECT run_id, capture
FROM captures
WINDOW earlier AS (ORDER BY age, ingested_at DESC, run_id, capture ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
QUALIFY count(*) OVER earlier < $captures AND coalesce(sum(events_read) OVER earlier, 0) < $events
