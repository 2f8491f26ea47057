-- One row per capture with a readable profile and label that holds for it. `KEY@CAPTURE` holds from that capture on,
-- in place of the run's `KEY`.
WITH given AS (
    SELECT l.run_id, if(h.capture IS NULL, key, split_part(key, '@', 1)) AS key, value, coalesce(position, 0) AS since
    FROM _labels AS l
    LEFT JOIN _history AS h ON h.run_id = l.run_id AND h.capture = regexp_extract(key, '@(.+)', 1)
)
SELECT h.run_id, run, capture, k.key, value
FROM _history AS h
JOIN (SELECT DISTINCT run_id, key FROM given) AS k USING (run_id)
ASOF JOIN given AS g ON g.run_id = h.run_id AND g.key = k.key AND position >= since
