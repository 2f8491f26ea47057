-- The rows of `podlake_step_periods`. A first step has no gap before it, so it is not whole if the others have one.
SELECT
    run_id, version_id, step_index, start_ps, period_ps::BIGINT AS period_ps,
    NOT is_first OR coalesce(median(gap_ps) FILTER (NOT is_first) OVER (PARTITION BY version_id), 0) <= 0.02 * period_ps
        AS is_whole
FROM steps
