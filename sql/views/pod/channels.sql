-- One row per capture and channel between a send and a receive.
--
-- @show SELECT run, channel_id, send_op, recv_op, payload_bytes, send_us, recv_us, exposed_us, source_target_pairs
--   FROM channels ORDER BY run, capture, exposed_us DESC
FROM _channels
