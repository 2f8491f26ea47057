-- What the Timeline tab draws of `trace_windows`. A scene keeps its longest slices, and merges the rest by track and time.
CREATE TEMP TABLE tab_all AS
SELECT
    e.window_id, track_id, start_ps, end_ps, self_ps,
    {
        -- A recorder may count its steps otherwise than the job does.
        name: if(track = 'Steps' AND step IS NOT NULL, 'step ' || step, k.name),
        long_name: if(track = 'Steps' AND step IS NOT NULL, coalesce(long_name, k.name), long_name),
        op_name: op_name, category: hlo_category, flops: flops, accessed_bytes: bytes_accessed, source_line: source_line
    } AS kind
FROM trace_events AS e
JOIN trace_tracks USING (window_id, line_id)
LEFT JOIN trace_kinds AS k USING (window_id, kind_id)
UNION ALL BY NAME
SELECT
    window_id, track_id, start_ps, end_ps,
    {name: name, long_name: step_name, op_name: NULL, category: NULL, flops: NULL, accessed_bytes: NULL, source_line: NULL}
        AS kind
FROM ({summaries})
JOIN trace_tracks USING (track_id);

CREATE TEMP TABLE tab_scenes AS
WITH held AS (
    SELECT
        file, scene, min(start_ps) AS first_ps, max(end_ps) AS last_ps, count(DISTINCT track_id) AS tracks,
        max(end_ps - start_ps, getvariable('slices') + 1)[getvariable('slices') + 1] AS merged_ps
    FROM tab_all JOIN trace_windows USING (window_id)
    GROUP BY ALL
)
SELECT
    file, scene, merged_ps,
    min(if(is_whole, coalesce(first_ps, 0), from_ps + shift_ps)) AS origin_ps,
    greatest(max(if(is_whole, coalesce(last_ps, 0), until_ps + shift_ps)) - origin_ps, 1000) AS length_ps,
    length_ps // least(greatest(getvariable('slices') // any_value(tracks), 20), 500) AS bucket_ps
FROM trace_windows
LEFT JOIN held USING (file, scene)
GROUP BY file, scene, merged_ps;

CREATE TEMP TABLE tab_slices AS
WITH placed AS NOT MATERIALIZED (
    SELECT
        file, scene, track_id, start_ps - origin_ps AS start_ps, end_ps - origin_ps AS end_ps, self_ps, bucket_ps,
        hash(kind) AS kind, coalesce(end_ps - start_ps <= merged_ps, false) AS is_brief
    FROM tab_all JOIN trace_windows USING (window_id) JOIN tab_scenes USING (file, scene)
)
SELECT file, scene, track_id, start_ps, end_ps, self_ps, kind, 1 AS events FROM placed WHERE NOT is_brief
UNION ALL
SELECT
    file, scene, track_id, min(start_ps), max(end_ps), if(count(*) = 1, min(self_ps), NULL),
    max((end_ps - start_ps, kind))[2], count(*)
FROM placed
WHERE is_brief
GROUP BY file, scene, track_id, start_ps // bucket_ps;

CREATE TEMP TABLE tab_kinds AS
SELECT file, hash AS kind, row_number() OVER (PARTITION BY file ORDER BY hash) - 1 AS position, kind AS facts
FROM (SELECT hash(kind) AS hash, any_value(kind) AS kind FROM tab_all GROUP BY ALL)
JOIN (SELECT DISTINCT file, kind AS hash FROM tab_slices) USING (hash)
