-- One row per capture and collective op: the group in which it shows longest, and in a sentence why its transfers do.
SELECT
    run_id, capture, coalesce(op_name, op) AS op_name, limited_by,
    concat_ws(
        ' ', if(kind = 'other', op, kind), 'of ' || g.parallelism || ' parallelism', 'in the group ' || g.process_group
    ) AS transfers,
    CASE limited_by
        WHEN 'small_messages' THEN format(
            ' Latency limits them: of {:.0f} messages in a step, those under 256 KiB take most of the time.', calls_per_step
        )
        WHEN 'slow_link' THEN format(' The link is slow: the bus bandwidth is only {:.3g} GB/s.', g.bus_gb_per_s)
        WHEN 'no_overlap' THEN ' The messages are not small, and next to nothing overlaps them.'
        WHEN 'volume' THEN ' Compute overlaps a part of them, but ends before they do.'
    END AS reason
FROM _collective_stats AS c
JOIN _group_uses AS g USING (run_id, capture)
WHERE (c.process_group, c.replica_groups, c.parallelism) IS NOT DISTINCT FROM (g.process_group, g.replica_groups, g.parallelism)
QUALIFY row_number() OVER (
    PARTITION BY run_id, capture, coalesce(op_name, op)
    ORDER BY round(blocked_transfer_us, 6) DESC, round(exposed_us, 6) DESC, g.process_group, g.replica_groups, op, kind
) = 1
