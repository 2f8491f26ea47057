-- The rows of `channels`.
--
-- @needs _collective_times
SELECT
    run_id, run, capture, program, channel_id,
    min(op) FILTER (kind = 'send') AS send_op,
    min(op) FILTER (kind = 'recv') AS recv_op,
    min(source_target_pairs) AS source_target_pairs,
    max(c.payload_bytes) AS payload_bytes,
    count(*) FILTER (kind = 'send') AS sends,
    count(*) FILTER (kind = 'recv') AS receives,
    avg(duration_ps) FILTER (kind = 'send') / 1e6 AS send_us,
    avg(duration_ps) FILTER (kind = 'recv') / 1e6 AS recv_us,
    sum(duration_ps - hidden_ps) / 1e6 AS exposed_us,
    max(c.payload_bytes) / nullif(recv_us, 0) / 1e3 AS gb_per_s
FROM _collective_times AS c
WHERE kind IN ('send', 'recv')
GROUP BY run_id, run, capture, program, channel_id
