-- One row per recorded event, on any plane. Derived lines are included, and flagged.
--
-- side: `host`, `gpu`, `tpu` or `other`. The view of that name, such as `gpu_events`, has more columns, and for a
--   device only its kernels or ops.
-- @show SELECT run, name, device, start_ps, duration_ps, self_ps, step, host, line FROM events
SELECT
    run_id, run, capture, host, profile_id, event_id, device, line, name, start_ps, duration_ps, self_ps,
    step, step_index, parent_id, depth, occurrences, derived, line_id, kind_id, side
FROM (
    SELECT *, 'host' AS side FROM _host_events
    UNION ALL BY NAME SELECT *, 'gpu' AS side FROM _gpu_events
    UNION ALL BY NAME SELECT *, 'tpu' AS side FROM _tpu_events
    UNION ALL BY NAME SELECT *, 'other' AS side FROM _other_events
)
