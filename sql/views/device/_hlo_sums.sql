-- Sums rows of `_hlo_times` that have a `scope`, as in `_cores`: one row per scope, kind of core, program and
-- instruction. `whole_us` is the cores' time, idle time included.
--
-- @macro times
-- program_id: The XLA program; the lowest of its ids, if they differ between hosts.
-- total_us: Time in the op, nested ops included, summed over cores.
-- self_us: Time in the op, nested ops excluded.
WITH sums AS (
    SELECT
        run_id, run, capture, scope, core, program_id, program, hlo_op,
        min(COLUMNS('^(category|op_name|op_type|source_line|expression|duplicate_of|fused_ops|matrix_.*|padding_.*)$')),
        min(COLUMNS('^(op_class|is_async_half|is_rematerialized|user_line)$')),
        sum(occurrences)::BIGINT AS occurrences,
        sum(events)::BIGINT AS events,
        sum(total_ps) / 1e6 AS total_us,
        sum(self_ps) / 1e6 AS self_us,
        sum(COLUMNS('flops|bytes')),
        -- For the shares of the time that have costs. The names make the views above sum them like costs.
        sum(self_ps) FILTER (op_class = 'compute' AND flops IS NOT NULL) / 1e6 AS with_flops_us,
        sum(self_ps) FILTER (op_class = 'compute') / 1e6 AS with_or_without_flops_us,
        sum(self_ps) FILTER (moves_data AND bytes_accessed IS NOT NULL) / 1e6 AS with_bytes_us,
        sum(self_ps) FILTER (moves_data) / 1e6 AS with_or_without_bytes_us
    FROM (SELECT *, op_class IN ('compute', 'layout', 'copy_device') AS moves_data FROM query_table(times))
    GROUP BY run_id, run, capture, scope, core, program_id, program, hlo_op
)
SELECT sums.*, greatest(span_us, sum(self_us) OVER (PARTITION BY run_id, run, capture, scope, core)) AS whole_us
FROM sums
LEFT JOIN _cores USING (run_id, capture, scope, core)
