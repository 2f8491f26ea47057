-- One row per capture and instruction that copies to or from the host's memory, summed over devices and hosts.
-- The copies of an optimizer on the CPU have their own name as `hlo_op`.
--
-- transfer_us: Time in its copies. An asynchronous one runs from its start to its done.
-- exposed_us: The part of that in which the device did not compute. Copies that overlap each count it.
-- gb_per_s: `moved_bytes` over `transfer_us`, in 10^9 bytes. If copies overlap or end early, the link is faster.
-- @show SELECT run, hlo_op, direction, occurrences, moved_bytes, exposed_us, gb_per_s, op_name FROM offload_stats
--   ORDER BY run, capture, exposed_us DESC
SELECT
    run_id, run, capture, program, hlo_op, direction,
    min(op_name) AS op_name,
    min(source_line) AS source_line,
    sum(occurrences)::BIGINT AS occurrences,
    sum(o.moved_bytes) AS moved_bytes,
    sum(transfer_ps) / 1e6 AS transfer_us,
    sum(exposed_ps) / 1e6 AS exposed_us,
    sum(o.moved_bytes) / nullif(transfer_us, 0) / 1e3 AS gb_per_s
FROM _offload_times AS o
GROUP BY run_id, run, capture, program, hlo_op, direction
