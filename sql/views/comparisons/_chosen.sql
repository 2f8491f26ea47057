-- The two captures of a comparison, readable or not, as `side` `base` and `new`. A run's newest capture is taken if
-- none is named; but where a run is compared with itself, the base is the last readable capture before the new one.
--
-- @macro base_run, new_run, base_capture, new_capture
WITH captures AS MATERIALIZED (
    SELECT *, if(capture = unread_capture, 'infinity'::DOUBLE, position) AS place
    FROM _dated_captures
    LEFT JOIN _history USING (run_id, run, capture)
    LEFT JOIN _unread_captures USING (run_id)
),
newer AS (
    FROM captures WHERE new_run IN (run, run_id) AND capture = coalesce(new_capture::VARCHAR, capture)
    ORDER BY place DESC NULLS LAST LIMIT 1
),
older AS (
    SELECT c.*
    FROM captures AS c, newer AS n
    WHERE base_run IN (c.run, c.run_id)
        AND coalesce(c.capture = base_capture::VARCHAR, c.run_id <> n.run_id OR c.place < coalesce(n.place, 'infinity'))
    ORDER BY c.place DESC NULLS LAST LIMIT 1
)
SELECT 'base' AS side, run_id, run, capture, named_at, started_at, is_readable FROM older
UNION ALL SELECT 'new', run_id, run, capture, named_at, started_at, is_readable FROM newer
