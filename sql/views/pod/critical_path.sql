-- One row per step and stretch of the chain of work and transfers that the job waited for. A capture without a replay
-- has the time of its busiest device. Whatever is brief shares a stretch, and has a row for each phase and name.
--
-- position: Orders the stretches within the capture, from 0.
-- phase: As in `wall_time`; `transfer` for a collective once its last peer has arrived.
-- name: The collective; or the op, or the code on the host, that fills the time. Minor ops are `(other ops)`.
-- start_ps: Start of the stretch, from its host's profile's start.
-- end_ps: Its end.
-- duration_ms: The time of this phase and name in it.
-- event_id: For a transfer, its row of `collectives`.
-- method: `replay`, or `one_device`.
-- @show SELECT run, host, device, phase, name, sum(duration_ms) / any_value(steps) AS time_ms_per_step, source_line,
--   capture FROM (SELECT *, count(DISTINCT aligned_index) OVER (PARTITION BY run, capture) AS steps FROM critical_path)
--   GROUP BY ALL ORDER BY run, capture, time_ms_per_step DESC
WITH replayed AS (
    SELECT
        p.run_id, p.run, p.capture, profile_id, p.device, aligned_index, position,
        if(p.op IS NULL, coalesce(phase, 'other'), 'transfer') AS phase, coalesce(p.op, s.name) AS name, source_line,
        p.start_ps, p.start_ps + p.duration_ps AS end_ps,
        p.duration_ps / 1e9
            * coalesce(phase_ps / sum(phase_ps) OVER (PARTITION BY p.run_id, p.run, p.capture, position), 1) AS duration_ms,
        event_id, 'replay' AS method
    FROM _path_parts AS p
    LEFT JOIN (FROM _stretches WHERE phase <> 'collective') AS s USING (profile_id, stretch_id)
),
alone AS (FROM _stretches ANTI JOIN (FROM _replays WHERE reason IS NULL) USING (run_id, capture)),
busiest AS (
    SELECT profile_id, device
    FROM alone
    GROUP BY run_id, run, capture, host, profile_id, device
    QUALIFY row_number() OVER (
        PARTITION BY run_id, run, capture ORDER BY sum(phase_ps) FILTER (phase = 'compute') DESC, host, device
    ) = 1
),
parts AS (
    FROM replayed
    UNION ALL BY NAME
    SELECT
        run_id, run, capture, profile_id, device, step_index,
        (stretch_id - min(stretch_id) OVER (PARTITION BY run_id, run, capture))::BIGINT AS position,
        phase, name, source_line, start_ps, start_ps + duration_ps AS end_ps, phase_ps / 1e9 AS duration_ms,
        'one_device' AS method
    FROM alone SEMI JOIN busiest USING (profile_id, device)
),
steps AS MATERIALIZED (SELECT profile_id, step_index, step, aligned_index FROM _aligned_steps)
SELECT
    p.run_id, p.run, p.capture, host, p.profile_id, device,
    coalesce(a.step, b.step) AS step, coalesce(a.aligned_index, b.aligned_index) AS aligned_index,
    position, phase, name, source_line, start_ps, end_ps, duration_ms, event_id, method
FROM parts AS p
JOIN (SELECT profile_id, host FROM _profiles) USING (profile_id)
LEFT JOIN steps AS a ON (a.profile_id, a.aligned_index) = (p.profile_id, p.aligned_index) AND method = 'replay'
LEFT JOIN steps AS b ON b.profile_id = p.profile_id AND b.step_index = p.step_index
