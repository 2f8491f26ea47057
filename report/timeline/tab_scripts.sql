-- Each capture's data for the Timeline tab, as JSON. `scripts/timeline/scene.js` reads it.
-- Times are nanoseconds from the scene's `origin`. Slices are one flat list of numbers.
WITH tracks AS MATERIALIZED (
    SELECT file, scene, track_id, t.host, section, track,
        -- Unlike `track_id`, this does not depend on what else is drawn.
        hex(hash(t.host, section, track, line_id) >> 24) AS id,
        row_number() OVER (PARTITION BY file, scene ORDER BY track_id) - 1 AS place
    FROM trace_tracks AS t JOIN tab_windows USING (window_id) SEMI JOIN tab_slices USING (track_id)
),
named AS (
    SELECT file, scene, list([host, section, track, id] ORDER BY place) AS tracks FROM tracks GROUP BY ALL
),
hosts AS (SELECT file, scene, list([host, method] ORDER BY window_id) AS hosts FROM tab_windows GROUP BY ALL),
slices AS (
    SELECT
        file, scene,
        flatten(list(
            [place, start_ns, length_ns, coalesce(self_ps // 1000, -1), position, events, coalesce(event_id, -1)]
            ORDER BY place, start_ns, length_ns DESC, event_id, position, events
        )) AS slices,
        list(members ORDER BY place, start_ns, length_ns DESC, event_id, position, events) FILTER (events > 1) AS members
    FROM tab_slices JOIN tracks USING (track_id)
    GROUP BY ALL
),
paths AS (
    SELECT file, scene, any_value(stretches) AS stretches, list({
        host: host, device: device, method: method, position: position, event_id: event_id,
        start: start_ps // 1000 - origin_ps // 1000, 'end': end_ps // 1000 - origin_ps // 1000,
        phase_ms: longest.ms, phase: longest.phase, name: longest.name,
        source_line: longest.line
    } ORDER BY position) AS path
    FROM (
        SELECT *, count(*) OVER own AS stretches FROM tab_path
        WINDOW own AS (PARTITION BY file, scene)
        QUALIFY row_number() OVER (own ORDER BY end_ps - start_ps DESC, position) <= getvariable('slices') // 4
    )
    JOIN tab_scenes USING (file, scene)
    GROUP BY ALL
),
scenes AS (
    SELECT file, string_agg(to_json({
        scene: scene, origin: origin_ps // 1000, length: length_ps // 1000, longestMerged: merged_ps // 1000, hosts: hosts,
        tracks: coalesce(tracks, []), slices: coalesce(slices, []), members: coalesce(members, []),
        path: coalesce(path, []), stretches: coalesce(stretches, 0)
    })::VARCHAR, ',' ORDER BY scene) AS scenes
    FROM tab_scenes
    JOIN hosts USING (file, scene)
    LEFT JOIN named USING (file, scene)
    LEFT JOIN slices USING (file, scene)
    LEFT JOIN paths USING (file, scene)
    GROUP BY file
),
kinds AS (
    SELECT file, string_agg(json_merge_patch('{}', to_json(facts))::VARCHAR, ',' ORDER BY position) AS kinds
    FROM (SELECT DISTINCT file, position, facts FROM tab_kinds) GROUP BY file
)
SELECT file, concat('{"scenes":[', scenes, '],"kinds":[', kinds, ']}') FROM scenes LEFT JOIN kinds USING (file)
