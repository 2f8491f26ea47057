-- Works out from costs and roofs what each remedy would save of some ops: one row per op and `part`, a kind of finding.
-- `ops` has the columns of `_op_work`, `has_matrix_units`, and `is_wide` where narrower types are the job's remedy.
--
-- A good kernel takes a fixed time to start, and then reaches a set share of its roof; `limits.py` has both. Narrower
-- types come first, and the other remedies share what those leave, so no time is saved twice.
--
-- @macro ops
-- saved_fraction: The share of the op's time that would go.
WITH timed AS (
    SELECT
        *,
        if(flops > 0, getvariable('product_us'), getvariable('kernel_us')) * 1e6 AS start_ps,
        flops_ps / getvariable('good_product') AS multiplying_ps,
        flops / peak_tflops / getvariable('good_product') AS multiplying_16bit_ps,
        bytes_ps / getvariable('good_bandwidth') AS moving_ps,
        class IN ('matmul', 'attention', 'convolution') AS is_matrix,
        bytes_ps IS NOT NULL AND (flops_ps IS NOT NULL OR NOT is_matrix) AS is_priced,
        least(self_ps, moving_ps) AS own_moving_ps
    FROM query_table(ops)
    WHERE op_class = 'compute' AND self_ps > 0
),
narrowed AS (
    SELECT
        *,
        -- What an op loses for other reasons than its size stays.
        if(is_wide AND is_priced AND pass <> 'optimizer' AND remedy IS DISTINCT FROM 'unfused_attention', greatest(
            least(self_ps, greatest(multiplying_ps, moving_ps))
                - greatest(multiplying_16bit_ps, own_moving_ps * (1 - wide_fraction)),
            0
        ), 0) AS narrowing_ps
    FROM timed
),
remedied AS (
    SELECT
        *,
        CASE
            WHEN remedy IS NOT NULL THEN remedy
            WHEN NOT is_priced THEN NULL
            WHEN lacks_tensor_cores AND has_matrix_units THEN if(is_wide, NULL, 'tensor_cores')
            -- Newer instructions multiply faster, but move no more bytes.
            WHEN greatest(multiplying_ps, moving_ps) < self_ps AND (cause <> 'old_kernel' OR cause IS NOT NULL AND flops_ps > bytes_ps)
                THEN 'slow_matmul'
            WHEN NOT is_wide AND pass <> 'optimizer' AND roof_ps = bytes_ps
                AND bytes_ps >= getvariable('saturated_op') * self_ps THEN 'memory_bound'
        END AS part,
        batch = 1 AND weight_fraction > wide_fraction AS is_bound_by_weights,
        CASE part
            -- Without peaks, a chain keeps its own rate and attention the time of its products.
            WHEN 'unfused' THEN coalesce(moving_ps, self_ps) * fused_bytes_fraction + fused_calls * start_ps
            WHEN 'unfused_attention' THEN fused_calls * start_ps + if(fused_flops_fraction = 0, 0, greatest(
                coalesce(flops_ps * fused_flops_fraction / getvariable('good_attention'), self_ps),
                moving_ps * fused_bytes_fraction
            ))
            WHEN 'tensor_cores' THEN greatest(multiplying_16bit_ps, moving_ps) + calls * start_ps
            WHEN 'slow_matmul' THEN greatest(
                greatest(multiplying_ps, moving_ps) + calls * start_ps, self_ps * filled_fraction
            )
            WHEN 'memory_bound' THEN greatest(
                self_ps * (1 - if(is_bound_by_weights, weight_fraction, wide_fraction)), multiplying_ps
            )
        END AS remaining_ps
    FROM narrowed
)
SELECT
    * EXCLUDE (part),
    unnest([
        {part: if(narrowing_ps > 0, 'precision', NULL), saved_fraction: narrowing_ps / self_ps},
        {part: part, saved_fraction: greatest(1 - remaining_ps / self_ps, 0) * (1 - narrowing_ps / self_ps)}
    ], recursive := true)
FROM remedied
