-- The `hlo_op_stats` of each scope of some rows of `_hlo_sums`.
--
-- @macro sums
-- rank: 1 for the op with the most self time on its kind of core.
-- mean_us: Total time per execution.
-- mean_self_us: Self time per execution.
-- self_fraction: Share of the cores' time, idle time included. On a CPU, share of the time in XLA ops.
-- cumulative_fraction: `self_fraction` of this op and of those ranked before it.
WITH ops AS (SELECT *, false AS is_whole FROM query_table(sums))
SELECT
    run_id, run, capture, scope, core,
    row_number() OVER ranked AS rank,
    * EXCLUDE (
        run_id, run, capture, scope, core, whole_us, peak_gflops_per_s, peak_hbm_gb_per_s, ridge_flops_per_byte,
        is_rematerialized, op_class, costed_fraction, min_flops_utilization, user_line
    ),
    total_us / nullif(occurrences, 0) AS mean_us,
    self_us / nullif(occurrences, 0) AS mean_self_us,
    self_us / nullif(whole_us, 0) AS self_fraction,
    sum(self_us) OVER ranked / nullif(whole_us, 0) AS cumulative_fraction,
    is_rematerialized, op_class, user_line
FROM _rated('ops')
WINDOW ranked AS (
    PARTITION BY run_id, run, capture, scope, core ORDER BY self_us DESC, hlo_op, program_id ROWS UNBOUNDED PRECEDING
)
