-- The rows of `channels`.
--
-- @needs _collective_times
SELECT
    run_id, run, capture, program, channel_id,
    min(op) FILTER (kind = 'send') AS send_op,
    min(op) FILTER (kind = 'recv') AS recv_op,
    min(source_target_pairs) AS source_target_pairs,
    max(c.payload_bytes) AS payload_bytes,
    sum(if(kind = 'send', calls, 0))::BIGINT AS sends,
    sum(if(kind = 'recv', calls, 0))::BIGINT AS receives,
    sum(total_ps) FILTER (kind = 'send') / sends / 1e6 AS send_us,
    sum(total_ps) FILTER (kind = 'recv') / receives / 1e6 AS recv_us,
    sum(exposed_ps) / 1e6 AS exposed_us,
    max(c.payload_bytes) / nullif(recv_us, 0) / 1e3 AS gb_per_s
FROM _like_calls AS c
WHERE kind IN ('send', 'recv')
GROUP BY run_id, run, capture, program, channel_id
