-- What a timeline draws of the table `trace_windows`, in which a row is a stretch of one host's time.
-- Times are on the common timeline.
CREATE OR REPLACE TEMP VIEW trace_events AS
SELECT
    w.*, is_host, event_id, device, line_id, kind_id, start_ps + shift_ps AS start_ps,
    start_ps + greatest(duration_ps, 0) + shift_ps AS end_ps, self_ps, parent_id, step, step_index, derived,
    category, category IS NOT NULL AS is_gpu_work, line, op_name, hlo_op, hlo_module, hlo_category, flops, bytes_accessed,
    source_line, greatest(duration_ps, 0) >= least_ps AS is_kept
FROM (
    SELECT *, true AS is_host FROM host_events
    UNION ALL BY NAME SELECT *, false AS is_host FROM _gpu_events
    UNION ALL BY NAME SELECT *, false AS is_host FROM _tpu_events
    UNION ALL BY NAME SELECT *, false AS is_host FROM other_events
) AS e
JOIN trace_windows AS w USING (profile_id)
WHERE e.start_ps < until_ps AND (e.start_ps + duration_ps > from_ps OR e.start_ps >= from_ps);

CREATE OR REPLACE TEMP VIEW trace_kinds AS
SELECT
    window_id, kind_id, coalesce(nullif(display_name, ''), k.name, '') AS name,
    if(display_name <> '', nullif(k.name, display_name), NULL) AS long_name
FROM event_kinds AS k
JOIN trace_windows USING (profile_id);

-- The tracks in the order in which they are drawn. One without a `line_id` is not recorded: see `summaries.sql`.
CREATE OR REPLACE TEMP TABLE trace_tracks AS
WITH recorded AS (
    SELECT
        profile_id, line_id, device,
        if(side = 'host', 'CPU', coalesce(device, plane)) AS section,
        replace(coalesce(nullif(display_name, ''), nullif(line, ''), 'Thread ' || l.recorded_id),
            'TensorFlow Ops', 'Framework Ops') AS track
    FROM lines AS l
    JOIN planes USING (profile_id, plane_id)
    WHERE events > 0
),
summaries AS (SELECT ['Steps', 'Framework Ops', 'XLA Modules', 'XLA Ops'] AS tracks),
made AS (
    SELECT profile_id, device, coalesce(device, 'CPU') AS section, unnest(tracks) AS track
    FROM (SELECT profile_id, device FROM planes UNION SELECT profile_id, NULL FROM trace_windows), summaries
)
SELECT
    row_number() OVER (
        ORDER BY window_id, section = 'CPU', length(section), section, list_position(tracks, track) NULLS LAST, line_id
    ) AS track_id,
    window_id, host, section, track, line_id, device
FROM (FROM recorded UNION ALL BY NAME FROM made ANTI JOIN recorded USING (profile_id, device, track))
JOIN trace_windows USING (profile_id)
CROSS JOIN summaries
