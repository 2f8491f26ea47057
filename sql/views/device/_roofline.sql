-- The `roofline` of each scope of some rows like those of `_roofline_costs`.
--
-- @macro work
-- level: `capture` and `step` include idle time; `program` and `op` do not.
-- name: The capture, the step's number, the program or the op.
-- total_us: Time, summed over cores. For an op, nested ops are included.
-- time_fraction: Self time as a share of the cores' whole time.
-- feed_us: The part of `total_us` in infeed and outfeed ops.
-- efficiency_without_feeds: `efficiency` if that part is left out.
WITH costs AS (SELECT *, level = 'capture' AS is_whole FROM query_table(work))
SELECT
    run_id, run, capture, scope, core, level, name, step, program_id, program, hlo_op, category, op_name, total_us,
    self_us / nullif(greatest(
        max(total_us) FILTER (level = 'capture') OVER own,
        -- Steps also hold the host's time before a core's first op.
        if(level = 'step', sum(total_us) FILTER (level = 'step') OVER own, NULL)
    ), 0) AS time_fraction,
    * EXCLUDE (
        run_id, run, capture, scope, core, level, name, step, program_id, program, hlo_op, category, op_name, total_us,
        self_us, costed_fraction, min_flops_utilization
    ),
    efficiency * total_us / nullif(total_us - feed_us, 0) AS efficiency_without_feeds,
    costed_fraction,
    min_flops_utilization
FROM _rated('costs')
WHERE flops IS NOT NULL OR bytes_accessed IS NOT NULL
WINDOW own AS (PARTITION BY run_id, run, capture, scope, core)
