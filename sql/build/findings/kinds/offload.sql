-- A device waits for its program's copies to and from the host's memory.
WITH copies AS (
    SELECT
        run_id, capture,
        arg_max(struct_pack(hlo_op, op_name, source_line), (round(exposed_us, 6), hlo_op)) AS top,
        sum(moved_bytes) / nullif(sum(transfer_us) FILTER (moved_bytes > 0), 0) / 1e3 AS gb_per_s
    FROM offload_stats
    GROUP BY ALL
)
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, steps, top.op_name AS op_name, top.source_line AS source_line,
    'The device waits while arrays go to and from the host''s memory' || coalesce(', led by ' || top.hlo_op, '')
        || coalesce(format(', at {:.1f} GB/s for each copy', gb_per_s), '') || '.' AS evidence,
    'output' AS threshold, judged_fraction
FROM _step_losses
LEFT JOIN copies USING (run_id, capture)
WHERE part = 'offload'
