-- The rows of `collective_times`, each split into waiting and transfer as `collectives` describes.
SELECT
    c.* REPLACE (a.step AS step), a.aligned_index, peers, is_inferred, awaited_profile_id,
    duration_ps / 1e6 AS duration_us,
    CASE WHEN peers IS NULL THEN (duration_ps - least_ps) / 1e6 WHEN peers > 0 THEN waiting_ns / 1e3 END AS waiting_us,
    hidden_ps / 1e6 AS hidden_us,
    (duration_ps - hidden_ps) / 1e6 AS exposed_us,
    coalesce(transfer_ns / 1e3, duration_us - coalesce(waiting_us, 0)) AS transfer_us
FROM _collective_times AS c
LEFT JOIN _aligned_steps AS a USING (run_id, run, capture, profile_id, step_index)
LEFT JOIN (SELECT COLUMNS('profile_id|event_id|_ns|peers|is_inferred') FROM _call_waits) USING (profile_id, event_id)
LEFT JOIN (
    SELECT run_id, capture, aligned_index, program, op, sequence, replica_groups, min(least_ps) AS least_ps
    FROM _like_calls
    GROUP BY ALL
    HAVING sum(calls) > 1
) AS q
    ON q.run_id = c.run_id AND q.capture = c.capture AND q.aligned_index = a.aligned_index
    AND q.program IS NOT DISTINCT FROM c.program AND q.op IS NOT DISTINCT FROM c.op
    AND q.sequence IS NOT DISTINCT FROM c.sequence AND q.replica_groups IS NOT DISTINCT FROM c.replica_groups
