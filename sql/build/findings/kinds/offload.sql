-- A device waits for its program's copies to and from the host's memory, or for an optimizer on the CPU and its copies.
--
-- @needs _step_losses.offload
WITH copies AS (
    SELECT
        run_id, capture,
        arg_max(struct_pack(hlo_op, op_name, source_line), (round(exposed_us, 6), hlo_op)) AS top,
        sum(moved_bytes) / nullif(sum(transfer_us) FILTER (moved_bytes > 0), 0) / 1e3 AS gb_per_s
    FROM offload_stats
    GROUP BY ALL
),
losses AS (
    SELECT
        l.run_id, l.capture, lost_ms_per_step, lost_fraction, steps, judged_fraction, device, top,
        cpu_optimizer, cpu_optimizer_kind, is_offload_pageable,
        coalesce(c.op_name, top.op_name) AS op_name,
        greatest(1 - coalesce(c.filled_ms, 0) / worst_ms, 0) AS copy_share,
        coalesce(format(', at {:.1f} GB/s for each copy', gb_per_s), '') AS rate
    FROM _step_losses AS l
    LEFT JOIN copies USING (run_id, capture)
    LEFT JOIN _setups USING (profile_id)
    LEFT JOIN _host_causes AS c ON (c.profile_id, c.phase) = (l.profile_id, 'offload')
    WHERE part = 'offload'
)
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, steps, op_name, top.source_line AS source_line,
    if(
        cpu_optimizer IS NULL,
        'The device waits while arrays go to and from the host''s memory' || coalesce(', led by ' || top.hlo_op, '')
            || rate,
        format('The {} waits for the optimizer {}, which runs on the CPU', device, cpu_optimizer) || if(
            copy_share < 0.01,
            '',
            format('; {:.0f}% of that wait is for the copies of gradients and weights{}', 100 * copy_share, rate)
        )
    ) || '.' AS evidence,
    [CASE
        WHEN copy_share <= 0.5 THEN cpu_optimizer_kind || ' optimizer'
        WHEN is_offload_pageable THEN if(cpu_optimizer_kind = 'deepspeed', 'deepspeed ', '') || 'pageable copies'
        WHEN cpu_optimizer IS NOT NULL THEN 'pinned copies'
    END] AS situations,
    coalesce(
        cpu_optimizer || ' on the CPU', coalesce(top.op_name, top.hlo_op) || coalesce(' (' || top.source_line || ')', ''),
        'the copies to and from host memory'
    ) AS subject,
    if(cpu_optimizer IS NULL AND top IS NULL, 'medium', NULL) AS confidence,
    'output' AS threshold, judged_fraction
FROM losses
