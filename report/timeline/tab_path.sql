-- The critical path in each scene, on the common timeline. A stretch goes by its longest phase.
CREATE OR REPLACE TABLE _timeline_path AS
SELECT
    s.run_id, s.capture, file, scene, position, host, device, start_ps + offset_ps AS start_ps,
    end_ps + offset_ps AS end_ps, method, max({ms: round(duration_ms, 9), phase: phase, name: name, line: source_line}) AS longest
FROM critical_path AS p
JOIN _timeline_steps AS s
    ON s.run_id = p.run_id AND s.capture = p.capture AND s.aligned_index IS NOT DISTINCT FROM p.aligned_index
JOIN (SELECT profile_id, offset_ps FROM _timeline_offsets) USING (profile_id)
GROUP BY ALL
