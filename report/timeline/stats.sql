-- The stats of the events from `$first` to `$last`, each as a whole number, a real one or text.
-- JavaScript would round a large integer, and JSON has no infinity. A stat such as `_pt` is drawn as a flow.
SELECT
    events_before + event_id AS event, name,
    CASE
        WHEN int_value BETWEEN -9007199254740992 AND 9007199254740992 THEN int_value
        WHEN uint_value < 9007199254740992 THEN uint_value::BIGINT
    END AS whole,
    if(isfinite(double_value), double_value, NULL) AS real,
    CASE WHEN whole IS NULL AND real IS NULL THEN coalesce(
        text_value, int_value::VARCHAR, uint_value::VARCHAR, double_value::VARCHAR, octet_length(bytes_value) || ' bytes'
    ) END AS text
FROM event_stats
JOIN trace_windows USING (profile_id)
WHERE event_id BETWEEN $first AND $last AND name NOT IN ('_a', '_c', '_ct', '_p', '_pt', '_r')
