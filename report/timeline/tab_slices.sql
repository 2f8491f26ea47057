-- What the Timeline tab draws of `tab_shown`, the rows of `tab_all` that lie in `tab_windows`. A scene keeps its longest
-- slices, and the event that the variables `chosen_window` and `chosen_event` name. It merges the rest by track and
-- time, and counts them by `counted_as`, so that a search can tell how many of them it finds.
CREATE OR REPLACE TEMP TABLE tab_frames AS
SELECT window_id, file, scene, min(window_id) OVER (PARTITION BY file, scene) AS frame FROM tab_windows;

CREATE OR REPLACE TEMP TABLE tab_scenes AS
WITH held AS (
    SELECT
        frame, min(start_ps) AS first_ps, max(end_ps) AS last_ps, count(DISTINCT track_id) AS tracks,
        max(end_ps - start_ps, getvariable('slices') + 1)[getvariable('slices') + 1] AS merged_ps
    FROM tab_shown JOIN tab_frames USING (window_id)
    GROUP BY ALL
)
SELECT
    frame, file, scene, merged_ps,
    min(if(is_whole, coalesce(first_ps, 0), from_ps + shift_ps)) AS origin_ps,
    greatest(max(if(is_whole, coalesce(last_ps, 0), until_ps + shift_ps)) - origin_ps, 1000) AS length_ps,
    length_ps // least(greatest(getvariable('slices') // any_value(tracks), 20), 500) AS bucket_ps
FROM tab_windows
JOIN tab_frames USING (window_id, file, scene)
LEFT JOIN held USING (frame)
GROUP BY frame, file, scene, merged_ps;

-- A row for each long slice, which has no `bucket`, and for the brief ones that are counted together in a bucket.
CREATE OR REPLACE TEMP TABLE tab_parts AS
WITH placed AS NOT MATERIALIZED (
    SELECT
        *, coalesce(end_ps - start_ps <= merged_ps, false)
            AND NOT coalesce(event_id = getvariable('chosen_event') AND window_id = getvariable('chosen_window'), false)
            AS is_brief
    FROM tab_shown
    JOIN (SELECT window_id::INTEGER AS window_id, frame, merged_ps, origin_ps, bucket_ps FROM tab_frames JOIN tab_scenes USING (frame))
        USING (window_id)
)
SELECT frame, track_id, NULL::BIGINT AS bucket, kind, 1 AS events, start_ps, end_ps, self_ps, event_id, 0 AS longest_ps
FROM placed WHERE NOT is_brief
UNION ALL
SELECT
    frame, track_id, (start_ps - origin_ps) // bucket_ps AS bucket, arg_max(kind, end_ps - start_ps), count(*),
    min(start_ps), max(end_ps), min(self_ps), min(event_id), max(end_ps - start_ps)
FROM placed WHERE is_brief
GROUP BY frame, track_id, bucket, counted_as;

CREATE OR REPLACE TEMP TABLE tab_kinds AS
SELECT file, kind, dense_rank() OVER (PARTITION BY file ORDER BY hash(facts)) - 1 AS position, facts
FROM (SELECT DISTINCT file, kind FROM tab_parts JOIN tab_scenes USING (frame))
JOIN tab_facts USING (kind);

-- A merged slice goes by its longest event. Its `members` are each kind's position and count.
CREATE OR REPLACE TEMP TABLE tab_slices AS
WITH parts AS (
    SELECT p.*, position, origin_ps, if(bucket IS NULL, p.rowid, NULL) AS own
    FROM tab_parts AS p JOIN tab_scenes USING (frame) JOIN tab_kinds USING (file, kind)
)
SELECT
    track_id, min(start_ps) // 1000 - origin_ps // 1000 AS start_ns, max(end_ps) // 1000 - min(start_ps) // 1000 AS length_ns,
    sum(parts.events)::BIGINT AS events, if(sum(parts.events) = 1, min(self_ps), NULL) AS self_ps,
    if(sum(parts.events) = 1, min(event_id), NULL) AS event_id, max((longest_ps, position))[2] AS position,
    flatten(list_sort(list([position, parts.events]))) AS members
FROM parts
GROUP BY track_id, bucket, own, origin_ps
