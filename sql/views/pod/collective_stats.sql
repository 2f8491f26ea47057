-- One row per capture, collective op, size and group, summed over steps and devices.
--
-- @show SELECT run, op, payload_bytes, occurrences, mean_us, waiting_fraction, hidden_fraction, bus_gb_per_s, is_minimum,
--   process_group, group_size, parallelism, kind FROM collective_stats ORDER BY run, capture, exposed_us DESC
FROM _collective_stats
