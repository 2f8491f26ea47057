-- For the collective `$event_id` of `$host`: how long it waited, and the call of the host that arrived last.
SELECT
    own.waiting_us, own.transfer_us, own.peers,
    late.host, late.event_id, late.op, late.device, late.at_ps, late.duration_us
FROM _timeline_calls AS own
LEFT JOIN _timeline_calls AS late ON late.host = own.awaited_host AND (late.host, late.device) <> (own.host, own.device)
WHERE own.host = $host AND own.event_id = $event_id
ORDER BY
    (late.aligned_index, late.program, late.op, late.sequence)
        IS DISTINCT FROM (own.aligned_index, own.program, own.op, own.sequence),
    abs(late.at_ps - own.at_ps - own.waiting_us * 1e6), late.event_id
LIMIT 1
