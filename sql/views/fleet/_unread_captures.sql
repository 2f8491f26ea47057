-- One row per run whose newest capture has no readable file. Such a capture has no clock, so it is set against the
-- latest readable one by the times in their folders' names, or else by those in the names of PyTorch's files. Without
-- either, it is the newer if it was written later. Files that were copied together have lost their order, so it is
-- also the newer if its path sorts last and it was written at most an hour before.
WITH files AS (
    SELECT
        run_id, capture,
        try_cast(regexp_extract(uri, '(?i)\.(\d+)\.pt\.trace\.json[^/]*$', 1) AS HUGEINT) AS stamp,
        generation / if(starts_with(uri, 'gs://'), 1e6, 1e9) AS written_s,
        -- Numbers are padded, so that 10 sorts after 9.
        [if(part[1] BETWEEN '0' AND '9', lpad(part, 20, '0'), part) FOR part IN regexp_extract_all(uri, '\d+|\D+')] AS path
    FROM _profiles
    WHERE run_id IN (SELECT run_id FROM _profiles WHERE status = 'rejected')
),
captures AS (
    FROM _dated_captures
    JOIN (
        SELECT
            run_id, capture, min(stamp) AS first_stamp, max(stamp) AS last_stamp, max(written_s) AS written_s,
            max(path) AS path
        FROM files GROUP BY ALL
    ) USING (run_id, capture)
),
latest AS (
    FROM captures JOIN _history USING (run_id, run, capture)
    QUALIFY position = max(position) OVER (PARTITION BY run_id)
)
SELECT run_id, u.capture AS unread_capture
FROM captures AS u
LEFT JOIN latest AS l USING (run_id)
WHERE NOT u.is_readable AND coalesce(
    u.named_at >= coalesce(l.named_at, l.started_at),
    u.last_stamp >= l.first_stamp,
    u.written_s > l.written_s OR (u.path > l.path AND u.written_s > l.written_s - 3600),
    true
)
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY u.named_at DESC NULLS LAST, u.path DESC) = 1
