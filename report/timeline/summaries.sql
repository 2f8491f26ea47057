-- The slices of the tracks that a file does not record: the steps, and the ops and programs above a device's work.
-- One of those lasts while the same name goes on within a step, so it ends where the device pauses: for 20 µs in an op,
-- and for 1 ms in a program. Each collective is a call of its own.
WITH made AS (SELECT track_id, window_id, section, track FROM trace_tracks WHERE line_id IS NULL),
named AS (
    SELECT track_id, line_id, start_ps, end_ps, step_index, least_ps,
    CASE WHEN track = 'XLA Modules' THEN 1e9 WHEN category = 'collective' THEN -1 ELSE 2e7 END AS pause_ps, CASE track
        WHEN 'Framework Ops' THEN op_name
        WHEN 'XLA Modules' THEN hlo_module
        ELSE if(is_gpu_work, hlo_op, NULL)
    END AS name
    FROM trace_events AS e
    JOIN made ON (made.window_id, section) = (e.window_id, device) AND track <> 'Steps'
    WHERE NOT is_host AND (is_gpu_work OR (line = 'XLA Ops' AND NOT derived))
),
changes AS (
    SELECT *, (name, step_index) IS DISTINCT FROM lag((name, step_index)) OVER stream
        OR start_ps - max(end_ps) OVER (stream ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > pause_ps AS is_first
    FROM named
    WINDOW stream AS (PARTITION BY track_id, line_id ORDER BY start_ps, end_ps DESC)
),
stretches AS (
    SELECT *, sum(is_first::INTEGER) OVER (PARTITION BY track_id, line_id ORDER BY start_ps, end_ps DESC) AS stretch
    FROM changes
),
slices AS (
    SELECT track_id, name, min(start_ps) AS start_ps, max(end_ps) AS end_ps, least_ps
    FROM stretches
    WHERE name IS NOT NULL
    GROUP BY track_id, line_id, name, stretch, least_ps
    UNION ALL BY NAME
    SELECT
        track_id, 'step ' || step AS name, start_ps + shift_ps AS start_ps,
        start_ps + greatest(duration_ps, 0) + shift_ps AS end_ps, least_ps, step_name, source
    FROM steps AS s
    JOIN trace_windows AS w USING (profile_id)
    JOIN made ON (made.window_id, section, track) = (w.window_id, s.device, 'Steps')
    WHERE step BETWEEN first_step AND last_step AND start_ps <= until_ps AND start_ps + duration_ps >= from_ps
)
SELECT track_id, name, start_ps, end_ps, step_name, source FROM slices WHERE end_ps - start_ps >= least_ps
