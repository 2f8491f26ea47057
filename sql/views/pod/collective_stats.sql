-- One row per capture and collective op, summed over steps and devices.
--
-- @show SELECT run, op, occurrences, mean_us, waiting_fraction, hidden_fraction, payload_bytes, gb_per_s, kind,
--   replica_groups FROM collective_stats ORDER BY run, capture, exposed_us DESC
FROM _collective_stats
