-- One row per capture and label: of its run, from `podlake ingest --label` or the run's `labels.json`, or its own, from
-- podlake's recorder.
--
-- @show SELECT DISTINCT run, key, value FROM labels ORDER BY ALL
WITH recorded AS (
    SELECT run_id, l.run, capture, name AS key, max(value) AS value, max(ingested_at) AS labelled_at
    FROM _recorded_labels AS l
    JOIN (SELECT profile_id, ingested_at FROM _profiles) USING (profile_id)
    GROUP BY ALL
)
SELECT run_id, run, capture, key, value, labelled_at
FROM (SELECT DISTINCT run_id, run, capture FROM _profiles)
JOIN _labels USING (run_id)
ANTI JOIN recorded USING (run_id, capture, key)
UNION ALL FROM recorded
