-- One row per capture with a readable profile and label that holds for it. What the recorder put into the capture wins
-- over the run's `KEY`, and `KEY@CAPTURE` wins over both from that capture on.
WITH given AS MATERIALIZED (
    SELECT l.run_id, if(h.capture IS NULL, key, split_part(key, '@', 1)) AS key, value, coalesce(position, 0) AS since
    FROM _labels AS l
    ANTI JOIN (FROM _job_labels WHERE number IS NULL) USING (run_id, key)
    LEFT JOIN _history AS h ON h.run_id = l.run_id AND h.capture = regexp_extract(key, '@(.+)', 1)
)
SELECT run_id, run, capture, key, arg_max(value, (strength, value)) AS value
FROM (
    SELECT h.run_id, run, capture, k.key, value, if(since > 0, 2, 0) AS strength
    FROM _history AS h
    JOIN (SELECT DISTINCT run_id, key FROM given) AS k USING (run_id)
    ASOF JOIN given AS g ON g.run_id = h.run_id AND g.key = k.key AND position >= since
    UNION ALL
    SELECT run_id, run, capture, name, value, 1 FROM _recorded_labels
)
GROUP BY run_id, run, capture, key
