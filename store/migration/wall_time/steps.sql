-- Each step with the gap before it, as a mean over devices.
WITH gaps AS (
    SELECT
        t.*,
        start_ps + duration_ps - max(start_ps + duration_ps) OVER (
            PARTITION BY version_id, device ORDER BY step_index ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS since_last_ps,
        greatest(coalesce(since_last_ps, duration_ps), 0) AS period_ps,
        greatest(period_ps - duration_ps, 0) AS gap_ps,
        -- Steps that overlap share their time.
        least(period_ps / nullif(duration_ps, 0), 1) AS scale
    FROM step_times AS t
    WHERE NOT contains(device, 'SparseCore')
)
SELECT
    run_id, version_id, step_index,
    min(start_ps - gap_ps) AS start_ps,
    bool_or(since_last_ps IS NULL) AS is_first,
    bool_or(device <> 'CPU') AS has_device,
    avg(COLUMNS('^(period|gap|gap_input|gap_compile|gap_idle)_ps$')),
    avg(COLUMNS('^(compile|input|output|kernel_launch|host_compute|host_op|device_\w+|collective|other)_ps$') * scale)
FROM gaps
GROUP BY run_id, version_id, step_index
