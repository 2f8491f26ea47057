-- One row per capture with a readable profile: where it belongs in the fleet.
--
-- day: The day of the recording in UTC; if the files have no clock, by the time in its folder's name, or else in
--   those of PyTorch's files. NULL without any.
-- labels: The labels that hold for it, as a map.
WITH captures AS (
    SELECT
        run_id, run, capture,
        arg_max(p.device_type, (devices, host)) AS device_type,
        coalesce(
            make_timestamp(min(start_time_ns) // 1000),
            try_strptime(capture[:10], ['%Y_%m_%d', '%Y-%m-%d']),
            -- PyTorch counts milliseconds there, or nanoseconds; the first ten digits are the seconds.
            make_timestamp(1000000 * min(
                try_cast(regexp_extract(uri, '(?i)\.([12]\d{9})(\d{3}){0,3}\.pt\.trace\.json[^/]*$', 1) AS BIGINT)
            ))
        )::DATE AS day
    FROM _profiles AS p
    WHERE status <> 'rejected'
    GROUP BY run_id, run, capture
)
SELECT captures.*, device_seconds, coalesce(labels, MAP {}) AS labels
FROM captures
LEFT JOIN (FROM _summaries WHERE profile_id IS NULL) USING (run_id, run, capture)
LEFT JOIN (
    SELECT run_id, capture, map_from_entries(list((key, value) ORDER BY key)) AS labels FROM _capture_labels GROUP BY ALL
) USING (run_id, capture)
