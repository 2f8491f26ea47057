-- The collectives, sends and receives of each capture, summed over the devices that make the same call in a step.
--
-- A large pod has millions of calls, so whatever can do with these sums reads them instead.
SELECT
    run_id, run, capture, aligned_index, sequence, op, kind, program, op_name, payload_bytes, replica_groups,
    source_target_pairs, process_group, network, channel_id, parallelism, element_type,
    count(*) AS calls, sum(duration_ps) AS total_ps, sum(duration_ps - hidden_ps) AS exposed_ps, min(duration_ps) AS least_ps
FROM _collective_times
LEFT JOIN (SELECT profile_id, step_index, aligned_index FROM _aligned_steps) USING (profile_id, step_index)
GROUP BY ALL
