-- The events that have the text `sought`, read from the lake. `stage.sql` has the same view of events in memory.
SET VARIABLE sought = NULL::VARCHAR;

CREATE TEMP VIEW sought_events AS
WITH kinds AS (
    SELECT
        window_id, kind_id,
        contains(lower(name), getvariable('sought')) OR contains(lower(long_name), getvariable('sought')) AS is_named
    FROM trace_kinds
)
SELECT window_id, event_id, start_ps, end_ps
FROM trace_events
LEFT JOIN kinds USING (window_id, kind_id)
WHERE is_named OR contains(lower(op_name), getvariable('sought')) OR contains(lower(hlo_category), getvariable('sought'))
    OR contains(lower(source_line), getvariable('sought'))
