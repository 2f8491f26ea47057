-- Counts the events of `trace_windows` that have `$text` in any of their names, and lists the `$most` that come next
-- after an event, or before it if `$direction` is -1. They are in the order of start, host and id.
WITH kinds AS (
    SELECT window_id, kind_id, contains(lower(name), $text) OR contains(lower(long_name), $text) AS is_named FROM trace_kinds
),
found AS (
    SELECT
        e.host, event_id, start_ps // 1000 AS start_ns, end_ps // 1000 AS end_ns,
        ($direction * start_ns, $direction * e.window_id, $direction * event_id) AS place,
        place > (
            $direction * $start_ns::BIGINT,
            $direction * coalesce((SELECT window_id FROM trace_windows WHERE host = $host), 0),
            $direction * $event_id::INTEGER
        ) AS is_beyond
    FROM trace_events AS e
    LEFT JOIN kinds USING (window_id, kind_id)
    WHERE ($only::VARCHAR IS NULL OR e.host = $only) AND (
        is_named OR contains(lower(op_name), $text) OR contains(lower(hlo_category), $text)
        OR contains(lower(source_line), $text)
    )
)
SELECT
    count(*) AS total, count(*) FILTER (is_beyond) AS beyond,
    arg_min({id: host || ':' || event_id, start: start_ns, 'end': end_ns}, place, $most) FILTER (is_beyond) AS next,
    arg_min({id: host || ':' || event_id, start: start_ns, 'end': end_ns}, place) AS first
FROM found
