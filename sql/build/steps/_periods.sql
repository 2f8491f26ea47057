-- One row per host and step, with its wall time by phase. Every figure that is named for a phase starts here, from
-- what the tool `wall_times` measured. A host without steps can have one row for all its work.
--
-- unrecorded_ms: The part of `other_ms` in which a GPU's next work waits behind work that the recording lacks.
-- stall_ms: The time in checkpoints, evaluation, garbage collection and compilation.
WITH times AS (SELECT profile_id, step_index, phase, phase_ps / 1e9 AS ms FROM _phase_times),
busy AS (
    SELECT
        profile_id, step_index, sum(phase_ps) / 1e9 AS busy_ms, sum(if(phase = 'other', phase_ps, 0)) / 1e9 AS unrecorded_ms
    FROM _phase_times
    WHERE placement = 'device'
    GROUP BY ALL
),
placed AS (
    SELECT
        p.*, phases.* EXCLUDE (profile_id, step_index), busy_ms, coalesce(unrecorded_ms, 0) AS unrecorded_ms,
        period_ps / 1e9 AS period_ms,
        checkpoint_ms + eval_ms + gc_ms + compile_ms AS stall_ms,
        compile_ms > getvariable('warmup_compile') * period_ms AS compiles,
        2 * row_number() OVER (own ORDER BY p.step_index) <= count(*) OVER own AS is_early
    FROM _step_periods AS p
    LEFT JOIN _by_phase('times') AS phases
        ON phases.profile_id = p.profile_id AND phases.step_index IS NOT DISTINCT FROM p.step_index
    LEFT JOIN busy ON busy.profile_id = p.profile_id AND busy.step_index IS NOT DISTINCT FROM p.step_index
    WINDOW own AS (PARTITION BY p.profile_id)
),
hosts AS (
    SELECT
        *,
        -- A server's steps differ by their batches, so a long first one is a prefill and no warm-up.
        count(*) OVER own > 2 AND median(compute_ms) OVER own > 0
            AND profile_id NOT IN (SELECT profile_id FROM _serving_times WHERE step_index IS NOT NULL) AS has_usual_step,
        greatest(median(period_ms) OVER own, 0.75 * max(period_ms - stall_ms) FILTER (NOT is_early) OVER own) AS usual_ms,
        avg(compiles::INTEGER) OVER own > 0.5 AS always_compiles,
        -- A job that is under way and compiles again after a step without was not warming up either.
        coalesce(max(step_index) FILTER (compiles) OVER own > min(step_index) FILTER (NOT compiles) OVER own, false)
            AND profile_id IN (FROM _under_way) AS recompiles,
        count(busy_ms) OVER own > 0 AS has_device
    FROM placed
    WINDOW own AS (PARTITION BY profile_id)
)
SELECT
    h.*, a.step, aligned_index, aligned_by, step_ms,
    if(has_device, compute_ms, 0) AS device_compute_ms,
    host_ms + if(has_device, 0, compute_ms) AS host_compute_ms,
    if(has_device, greatest(period_ms - coalesce(busy_ms, 0), 0), NULL) AS idle_ms,
    bool_and(coalesce(is_early AND NOT (compiles AND recompiles) AND (
        (compiles AND NOT always_compiles) OR (has_usual_step AND period_ms - stall_ms > getvariable('warmup') * usual_ms)
    ), false)) OVER (PARTITION BY profile_id ORDER BY step_index) AS is_warmup,
    is_whole AND NOT is_warmup AS is_steady,
    has_device OR NOT bool_or(has_device) OVER (PARTITION BY h.run_id, h.capture) AS counts
FROM hosts AS h
LEFT JOIN _aligned_steps AS a USING (profile_id, step_index)
LEFT JOIN (SELECT profile_id, step_index, step_ms FROM _host_steps) USING (profile_id, step_index)
