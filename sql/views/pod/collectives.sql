-- One row per collective, send or receive on one device. An asynchronous one runs from its start to its done.
--
-- duration_us: From its start to its end, waiting included.
-- waiting_us: The time until the last peer that it needed had arrived; NULL if no peer was recorded. Outside a replay's
--   steps, how much longer it took than on the quickest device.
-- transfer_us: The time from then until the data was there.
-- peers: How its peers are known: `stated` by the trace, `inferred` from the times, or `none`. NULL outside a replay.
-- awaited_host: The host of the peer that arrived last, if it waited for one.
-- hidden_us: The part in which the same device was computing.
-- exposed_us: The rest, which the step pays for.
-- @show SELECT run, step, host, device, op, duration_us, waiting_us, hidden_us, payload_bytes, kind, replica_groups
--   FROM collectives ORDER BY run, capture, aligned_index, sequence, op, host, device
SELECT
    run_id, run, capture, host, profile_id, event_id, device, step, aligned_index, op, kind, sequence, program,
    op_name, payload_bytes, replica_groups, source_target_pairs, channel_id, start_ps,
    duration_us, waiting_us, hidden_us, exposed_us, network, process_group, transfer_us,
    CASE WHEN c.peers = 0 THEN 'none' WHEN is_inferred THEN 'inferred' WHEN c.peers > 0 THEN 'stated' END AS peers,
    awaited_host
FROM _waited_calls AS c
LEFT JOIN (SELECT profile_id AS awaited_profile_id, host AS awaited_host FROM _profiles) USING (awaited_profile_id)
