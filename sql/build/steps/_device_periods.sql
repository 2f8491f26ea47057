-- One row per host, step and device: that device's own division of the host's period. `_periods` has their mean.
WITH devices AS (SELECT profile_id, step_index, device FROM _step_times WHERE NOT contains(device, 'SparseCore')),
own AS (
    FROM (SELECT profile_id, step_index, device, phase, sum(phase_ps) / 1e9 AS ms FROM _stretches GROUP BY ALL)
    SEMI JOIN devices USING (profile_id, step_index, device)
),
times AS (
    FROM own
    UNION ALL
    -- Steps that are known only on the host, and profiles without stretches, have the host's division.
    SELECT profile_id, step_index, device, phase, phase_ps / 1e9
    FROM (FROM devices ANTI JOIN own USING (profile_id, step_index, device))
    JOIN _phase_times USING (profile_id, step_index)
)
SELECT
    s.run_id, s.capture, s.host, profile_id, device, a.step, a.aligned_index, a.aligned_by, step_index, s.start_ps,
    sync_ps, duration_ps / 1e9 AS step_ms, contains(device, 'SparseCore') AS is_sparse_core,
    period_ms, is_warmup, is_steady, phases.* EXCLUDE (profile_id, step_index, device)
FROM _step_times AS s
JOIN _aligned_steps AS a USING (profile_id, step_index)
LEFT JOIN (SELECT profile_id, step_index, period_ms, is_warmup, is_steady FROM _periods) USING (profile_id, step_index)
LEFT JOIN _by_phase('times') AS phases USING (profile_id, step_index, device)
