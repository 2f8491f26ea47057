-- One row per run and capture that its step time is judged by. `podlake check --baseline` puts its own in this place.
--
-- role: `judged`; `history` if it only shows the noise; or `baseline` if it has been chosen to set the level.
-- member: The capture, with its run.
SELECT
    run_id, position, pace, clock_ratio, struct_pack(run_id, run, capture) AS member,
    if(position < max(position) FILTER (is_accepted) OVER (PARTITION BY run_id), 'history', 'judged') AS role
FROM _watched
WHERE flaw IS NULL
