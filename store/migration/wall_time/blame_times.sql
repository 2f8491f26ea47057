-- The rows of `podlake_blame_times`, from idle time and from Python's loaders, over the whole recording.
SELECT
    run_id, version_id, phase,
    if(source_line IS NULL, label, label[length(source_line) + 2:]) AS function,
    source_line, function AS outer_function, source_line AS outer_source_line, false AS is_on_other_thread, blamed_ps
FROM (
    SELECT *, 'host' AS phase, idle_ps AS blamed_ps FROM idle_times
    WHERE NOT is_marker AND NOT regexp_matches(label, ' (sleep|acquire|_value|try_to_block|block_until_ready)$')
    UNION ALL BY NAME
    SELECT *, op_name AS label, 'input' AS phase, self_ps AS blamed_ps FROM input_times
    WHERE origin IN ('loader', 'stage') AND category <> 'enqueue'
)
