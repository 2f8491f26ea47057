-- The critical path in each scene, on the common timeline. A stretch goes by its longest phase, and by what fills that.
CREATE OR REPLACE TABLE _timeline_path AS
SELECT
    s.run_id, s.capture, file, scene, position, host, device, start_ps + offset_ps AS start_ps,
    end_ps + offset_ps AS end_ps, method, min(event_id) AS event_id,
    arg_max(
        {ms: phase_ms, phase: phase, name: name, line: source_line},
        (phase_ms, phase, name IS NOT NULL, round(duration_ms, 9), name)
    ) AS longest
FROM (
    SELECT *, round(sum(duration_ms) OVER (PARTITION BY run_id, capture, position, phase), 9) AS phase_ms FROM critical_path
) AS p
JOIN _timeline_steps AS s
    ON s.run_id = p.run_id AND s.capture = p.capture AND s.aligned_index IS NOT DISTINCT FROM p.aligned_index
JOIN (SELECT profile_id, offset_ps FROM _timeline_offsets) USING (profile_id)
GROUP BY ALL
