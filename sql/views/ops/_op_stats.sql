-- The op statistics of each capture, where `profile_id` is NULL, and of each of its profiles.
--
-- rank: 1 for the placement's op with the most self time, `IDLE` included.
-- total_us: Time in the op, nested ops included.
-- mean_us: Total time per execution.
-- self_us: Time in the op, nested ops excluded. For `IDLE`, the gaps between the ops of each thread or device.
-- mean_self_us: Self time per execution.
-- self_fraction: Share of the placement's time, `IDLE` included.
-- cumulative_fraction: `self_fraction` of this op and of those ranked before it.
-- busy_fraction: Share of the placement's time without `IDLE`.
-- cumulative_busy_fraction: `busy_fraction` of this op and of those ranked before it.
-- is_eager: At least one execution was eager.
-- eager_us: The part of self time that ran eagerly.
-- gflops_per_s: `flops` over total time. An op with an asynchronous start or done has no rates, nor has one
--   of whose instructions some have no costs; its `flops` and `bytes_accessed` are then lower bounds.
-- gb_per_s: `bytes_accessed` over total time, in 10^9 bytes.
-- flops_per_byte: Operational intensity.
-- tensor_core_fraction: On a GPU, share of the op's kernel time on Tensor Cores, of the kernels whose names tell.
WITH kernels AS (
    SELECT
        profile_id, 'device' AS placement, op_name, op_type,
        sum(total_ps * uses_tensor_cores::INTEGER) AS tensor_core_ps,
        sum(total_ps) FILTER (uses_tensor_cores IS NOT NULL) AS kernel_ps
    FROM _kernel_times
    GROUP BY ALL
),
instructions AS (
    SELECT
        profile_id, if(core = 'cpu', 'host', 'device') AS placement, op_name, op_type,
        sum(self_ps) AS compute_ps, sum(if(flops IS NULL, 0, self_ps)) AS costed_ps
    FROM _hlo_times
    WHERE op_class = 'compute'
    GROUP BY ALL
),
sums AS (
    SELECT
        run_id, run, capture, profile_id, placement, op_name, op_type,
        any_value(host) AS host,
        sum(occurrences)::BIGINT AS occurrences,
        sum(total_ps) / 1e6 AS total_us,
        sum(self_ps) / 1e6 AS self_us,
        sum(eager_ps) / 1e6 AS eager_us,
        coalesce(sum(costed_ps) / nullif(sum(compute_ps), 0), 1) >= any_value(t.costed) AS is_costed,
        if(bool_or(has_async_half) OR NOT is_costed, NULL, nullif(sum(total_ps), 0) / 1e6) AS working_us,
        sum(flops) AS flops,
        sum(bytes_accessed) AS bytes_accessed,
        sum(tensor_core_ps) / nullif(sum(kernel_ps), 0) AS tensor_core_fraction
    FROM _op_times
    LEFT JOIN kernels USING (profile_id, placement, op_name, op_type)
    LEFT JOIN instructions USING (profile_id, placement, op_name, op_type)
    CROSS JOIN (SELECT costed FROM thresholds) AS t
    GROUP BY run_id, run, capture, placement, op_name, op_type, ROLLUP (profile_id)
),
busy AS (SELECT *, if(op_type = 'IDLE', NULL, self_us) AS busy_us FROM sums)
SELECT
    run_id, run, capture, host, profile_id, placement,
    row_number() OVER ranked AS rank,
    op_name, op_type, occurrences, total_us,
    total_us / nullif(occurrences, 0) AS mean_us,
    self_us,
    self_us / nullif(occurrences, 0) AS mean_self_us,
    self_us / nullif(sum(self_us) OVER whole, 0) AS self_fraction,
    sum(self_us) OVER ranked / nullif(sum(self_us) OVER whole, 0) AS cumulative_fraction,
    busy_us / nullif(sum(busy_us) OVER whole, 0) AS busy_fraction,
    if(busy_us IS NULL, NULL, sum(busy_us) OVER ranked) / nullif(sum(busy_us) OVER whole, 0)
        AS cumulative_busy_fraction,
    eager_us > 0 AS is_eager,
    eager_us, flops, bytes_accessed,
    flops / working_us / 1e3 AS gflops_per_s,
    bytes_accessed / working_us / 1e3 AS gb_per_s,
    if(is_costed, flops / nullif(bytes_accessed, 0), NULL) AS flops_per_byte,
    tensor_core_fraction
FROM busy
WINDOW
    whole AS (PARTITION BY run_id, run, capture, profile_id, placement),
    ranked AS (whole ORDER BY self_us DESC, op_name, op_type ROWS UNBOUNDED PRECEDING)
