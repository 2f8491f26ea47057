-- What the Timeline tab draws of `tab_shown`, the rows of `tab_all` that lie in `tab_windows`. A scene keeps its longest
-- slices, and the event that the variables `chosen_window` and `chosen_event` name. It merges the rest by track and
-- time, and counts them by `tab_counted.counted_as`, so that a search can tell how many of them it finds.
CREATE OR REPLACE TEMP TABLE tab_frames AS
SELECT window_id, file, scene, min(window_id) OVER (PARTITION BY file, scene) AS frame FROM tab_windows;

CREATE OR REPLACE TEMP TABLE tab_scenes AS
WITH extents AS (
    SELECT frame, min(first_ps) AS first_ps, max(last_ps) AS last_ps, count(*) AS tracks
    FROM (SELECT track_id, min(start_ps) AS first_ps, max(end_ps) AS last_ps FROM tab_shown GROUP BY ALL)
    JOIN trace_tracks USING (track_id)
    JOIN tab_frames USING (window_id)
    GROUP BY ALL
),
longest AS (
    SELECT frame, max(length_ps, getvariable('slices') + 1)[getvariable('slices') + 1] AS merged_ps
    FROM (
        SELECT window_id, unnest(max(end_ps - start_ps, getvariable('slices') + 1)) AS length_ps
        FROM tab_shown GROUP BY window_id
    )
    JOIN tab_frames USING (window_id)
    GROUP BY ALL
)
SELECT
    frame, file, scene, merged_ps,
    min(if(is_whole, coalesce(first_ps, 0), from_ps + shift_ps)) AS origin_ps,
    greatest(max(if(is_whole, coalesce(last_ps, 0), until_ps + shift_ps)) - origin_ps, 1000) AS length_ps,
    length_ps // least(greatest(getvariable('slices') // any_value(tracks), 20), 500) AS bucket_ps
FROM tab_windows
JOIN tab_frames USING (window_id, file, scene)
LEFT JOIN extents USING (frame)
LEFT JOIN longest USING (frame)
GROUP BY frame, file, scene, merged_ps;

-- A `part` is a long slice, if negative, or else a stretch of time. It has a row for all that is counted together.
CREATE OR REPLACE TEMP TABLE tab_parts AS
WITH limits AS (
    SELECT
        window_id::INTEGER AS window_id, frame, coalesce(merged_ps, -1) AS merged_ps, origin_ps, bucket_ps,
        if(window_id = getvariable('chosen_window'), getvariable('chosen_event'), NULL)::INTEGER AS chosen_id
    FROM tab_frames JOIN tab_scenes USING (frame)
),
parts AS (
    SELECT
        track_id, if(
            end_ps - start_ps > merged_ps OR event_id = chosen_id, ~slice_id, greatest(start_ps - origin_ps, 0) // bucket_ps
        ) AS part,
        arg_max(kind, end_ps - start_ps) AS kind, count(*) AS events, min(start_ps) AS first_ps, max(end_ps) AS last_ps,
        min(self_ps) AS self_ps, min(event_id) AS event_id, max(end_ps - start_ps) AS longest_ps
    FROM tab_counted JOIN limits USING (window_id)
    GROUP BY track_id, part, counted_as
)
SELECT parts.*, frame FROM parts JOIN trace_tracks USING (track_id) JOIN tab_frames USING (window_id);

CREATE OR REPLACE TEMP TABLE tab_kinds AS
SELECT file, kind, dense_rank() OVER (PARTITION BY file ORDER BY hash(facts), facts) - 1 AS position, facts
FROM (SELECT DISTINCT file, kind FROM tab_parts JOIN tab_scenes USING (frame))
JOIN tab_facts USING (kind);

-- A merged slice goes by its longest event. Its `members` are each kind's position and count.
CREATE OR REPLACE TEMP TABLE tab_slices AS
WITH parts AS (
    SELECT p.*, position, origin_ps
    FROM tab_parts AS p JOIN tab_scenes USING (frame) JOIN tab_kinds USING (file, kind)
)
SELECT
    track_id, min(first_ps) // 1000 - origin_ps // 1000 AS start_ns,
    max(last_ps) // 1000 - min(first_ps) // 1000 AS length_ns,
    sum(parts.events)::BIGINT AS events, if(sum(parts.events) = 1, min(self_ps), NULL) AS self_ps,
    if(sum(parts.events) = 1, min(event_id), NULL) AS event_id, max((longest_ps, position))[2] AS position,
    flatten(list_sort(list([position, parts.events]))) AS members
FROM parts
GROUP BY track_id, part, origin_ps
