-- One row per capture and kind of finding about a device's own work.
--
-- XLA's copies and padded ops count for those kinds alone. What else an op could save is worked out by `_op_savings`.
-- Only where its costs or the peaks are unknown are narrower types and Tensor Cores taken to halve its time.
-- Where recomputation is a finding, the others keep only the share of their ops that is not recomputed.
--
-- affected_percent: The share of the devices' time in these ops.
-- subject: What could save the most: for `unfused` a kind of layer if there is one, or else an op with its shapes.
-- op_name: The op in it that could save the most. `op_shapes`, `layer`, `source_line` and the rest are its too.
-- bytes_fraction: The share of these ops' bytes that would remain if they were fused.
-- subject_fraction: The subject's share of the saving.
-- products_cause: What slows the costliest product among these ops, if anything does.
-- is_assumed: Most of the saving is such a half.
-- @needs _device_times
WITH captures AS MATERIALIZED (
    SELECT
        run_id, capture, hardware, has_matrix_units, recorded_us, steady_period_ms, device_compute_ms, busy_us,
        steady_period_ms * (1 - coalesce(unrecorded_fraction, 0)) - idle_ms AS working_ms,
        has_matrix_units AND coalesce(compute_16bit_fraction < getvariable('narrow_compute'), false) AS is_wide_job
    FROM _judged_captures
    JOIN (SELECT run_id, capture, device_compute_ms, unrecorded_fraction FROM _summaries WHERE scope = '')
        USING (run_id, capture)
    JOIN (
        SELECT run_id, capture, nullif(sum(self_ps), 0) / 1e6 AS busy_us FROM _op_times
        WHERE placement = 'device' AND op_type <> 'IDLE'
        GROUP BY ALL
    ) USING (run_id, capture)
),
instructions AS MATERIALIZED (
    SELECT
        run_id, capture, op_name, coalesce(user_line, source_line) AS source_line, self_ps / 1e6 AS self_us,
        padding_fraction AS padding, matrix_shapes AS shapes,
        CASE
            WHEN op_class = 'layout' THEN 'copies'
            WHEN padding >= getvariable('padded_op') THEN 'padding'
            WHEN core = 'tensor_core' AND shapes SIMILAR TO 'f(32|64)\[.*? x f(32|64)\[.*' THEN 'precision'
        END AS part
    FROM _hlo_times
    WHERE core IN ('tensor_core', 'gpu') AND part IS NOT NULL
),
work AS MATERIALIZED (
    SELECT
        *,
        if(hardware = 'TPU', shapes SIMILAR TO 'f(32|64)\[.*, f(32|64)\[.*' AND class IN ('matmul', 'convolution'), is_wide_job)
            IS TRUE AS is_wide,
        weight / nullif(sum(weight) FILTER (is_compute) OVER (PARTITION BY run_id, capture), 0) AS compute_share,
        weight / nullif(sum(weight) OVER (PARTITION BY run_id, capture), 0) AS device_share
    FROM _op_work
    JOIN captures USING (run_id, capture)
    WHERE placement = 'device'
),
unpadded AS (FROM work ANTI JOIN (FROM instructions WHERE part = 'padding') USING (run_id, capture, op_name)),
savings AS MATERIALIZED (FROM _op_savings('unpadded')),
priced AS (
    SELECT run_id, capture, op_name, weighted_avg((is_priced OR remedy IS NOT NULL)::INTEGER, self_ps) AS priced_share
    FROM savings
    GROUP BY ALL
),
kernels AS (
    SELECT
        run_id, capture, op_name, total_ps / 1e6 AS self_us,
        CASE
            WHEN is_wide_job AND precision = 'wide' THEN 'precision'
            WHEN tensor_core_eligible AND NOT uses_tensor_cores THEN 'tensor_cores'
        END AS part
    FROM _kernel_times
    JOIN captures USING (run_id, capture)
    ANTI JOIN instructions USING (run_id, capture, op_name)
    WHERE part IS NOT NULL AND op_class = 'compute' AND has_matrix_units
),
by_rule AS (
    SELECT
        run_id, capture, part, op_name, op_name AS subject, source_line, shapes, padding,
        part IN ('precision', 'tensor_cores') AS is_half,
        self_us * if(is_half, 1 - coalesce(priced_share, 0), 1) AS op_us,
        op_us * CASE part WHEN 'copies' THEN 1 WHEN 'padding' THEN padding ELSE 0.5 END AS saved_us,
        op_us / busy_us AS affected,
        saved_us / busy_us * working_ms AS lost_ms
    FROM (FROM kernels UNION ALL BY NAME FROM instructions)
    JOIN captures USING (run_id, capture)
    LEFT JOIN priced USING (run_id, capture, op_name)
),
by_cost AS (
    SELECT
        run_id, capture, part, op_name, user_line AS source_line, cause, cause_evidence, is_bound_by_weights,
        op || coalesce('(' || shapes || ')', '') AS op_shapes,
        layer,
        if(part = 'unfused' AND layer IS NOT NULL, string_split(layer, '/')[-1], op_shapes) AS subject,
        saved_fraction * self_ps / 1e6 AS saved_us,
        device_share AS affected,
        saved_fraction * compute_share * if(ms_per_step IS NULL, NULL, device_compute_ms) AS lost_ms,
        bytes_accessed AS all_bytes,
        bytes_accessed * fused_bytes_fraction AS fused_bytes
    FROM savings
    WHERE part IS NOT NULL AND (saved_fraction > 0 OR part = remedy)
),
by_subject AS (
    SELECT
        run_id, capture, part, subject,
        sum(COLUMNS('^(saved_us|affected|lost_ms|all_bytes|fused_bytes)$')),
        sum(saved_us) FILTER (is_half) AS assumed_us,
        arg_max(cause_evidence, (round(saved_us, 6), cause_evidence)) AS any_cause,
        arg_max(
            {
                op_name: op_name, op_shapes: coalesce(op_shapes, op_name), layer: layer, source_line: source_line,
                shapes: shapes, padding: padding, cause: cause, cause_evidence: cause_evidence,
                is_bound_by_weights: is_bound_by_weights
            },
            (round(saved_us, 6), op_name, op_shapes, layer, source_line)
        ) AS example
    FROM (FROM by_rule UNION ALL BY NAME FROM by_cost)
    GROUP BY run_id, capture, part, subject
),
by_part AS (
    SELECT
        run_id, capture, part,
        sum(saved_us * (1 - coalesce(share, 0))) AS saved,
        sum(lost_ms * (1 - coalesce(share, 0))) AS lost_ms_per_step,
        sum(affected) AS affected_fraction,
        sum(fused_bytes) / nullif(sum(all_bytes), 0) AS bytes_fraction,
        coalesce(sum(assumed_us) > sum(saved_us) / 2, false) AS is_assumed,
        max(saved_us) / nullif(sum(saved_us), 0) AS subject_fraction,
        arg_max(any_cause, (round(saved_us, 6), any_cause)) AS products_cause,
        unnest(arg_max(struct_insert(example, subject := subject), (round(saved_us, 6), subject)))
    FROM by_subject
    LEFT JOIN (SELECT run_id, capture, share FROM _spare_recomputation) USING (run_id, capture)
    GROUP BY run_id, capture, part
    UNION ALL BY NAME
    SELECT
        r.* EXCLUDE (share), 'recompute' AS part, saved / busy_us AS affected_fraction,
        affected_fraction * working_ms AS lost_ms_per_step
    FROM _spare_recomputation AS r
    JOIN captures USING (run_id, capture)
)
SELECT
    by_part.*, hardware,
    coalesce(lost_ms_per_step / nullif(steady_period_ms, 0), saved / greatest(recorded_us, busy_us)) AS lost_fraction,
    format('{:.0f}%', 100 * affected_fraction) AS affected_percent,
    coalesce(' in ' || layer, '') AS place,
    if(is_assumed, ' Their costs are unknown, so the saving is taken as half.', '') AS caveat,
    'ops' AS threshold, lost_fraction AS judged_fraction
FROM by_part
JOIN captures USING (run_id, capture)
