-- Every slice that the Timeline tab can draw of `trace_windows`. `tab_facts` has what the slices of one `kind` share.
CREATE TEMP VIEW tab_recorded AS
SELECT
    e.window_id, track_id, event_id, parent_id, start_ps, end_ps, self_ps, kind_id, op_name, hlo_category, flops,
    bytes_accessed, source_line, category, if(track = 'Steps', step, NULL) AS marked_step,
    -- DuckDB's hash is often the same for texts that differ only in every eighth byte, as `a_63/b_63` and `a_67/b_67`
    -- can. A GPU's kernel serves many such ops, so their names are also hashed with a shift.
    hash(
        e.window_id, kind_id, marked_step, op_name, hlo_category, flops, bytes_accessed, source_line, category,
        if(is_gpu_work, op_name[5:], NULL)
    ) AS kind
FROM trace_events AS e
JOIN trace_tracks USING (window_id, line_id);

CREATE TEMP TABLE tab_made AS
SELECT window_id, track_id, start_ps, end_ps, name, step_name AS long_name, hash(name, name[5:], step_name, 'made') AS kind
FROM ({summaries})
JOIN trace_tracks USING (track_id);

CREATE TEMP TABLE tab_all AS
SELECT window_id::INTEGER AS window_id, track_id::INTEGER AS track_id, event_id, parent_id, start_ps, end_ps, self_ps, kind
FROM tab_recorded;
INSERT INTO tab_all BY NAME SELECT * EXCLUDE (name, long_name) FROM tab_made;

-- Only the first event of each kind is read again. DuckDB skips the others by their ids.
CREATE TEMP TABLE tab_facts AS
SELECT kind, {
    name: name, long_name: long_name, op_name: op_name, category: hlo_category, flops: flops,
    accessed_bytes: bytes_accessed, source_line: source_line, work: category, is_summary: is_summary
} AS facts
FROM (
    SELECT
        -- A recorder may count its steps otherwise than the job does.
        e.*, coalesce('step ' || marked_step, k.name) AS name,
        if(marked_step IS NULL, k.long_name, coalesce(k.long_name, k.name)) AS long_name
    FROM (
        SELECT DISTINCT * EXCLUDE (track_id, event_id, parent_id, start_ps, end_ps, self_ps) FROM tab_recorded
        WHERE event_id IN (SELECT min(event_id) FROM tab_all GROUP BY kind)
    ) AS e
    LEFT JOIN trace_kinds AS k USING (window_id, kind_id)
    UNION ALL BY NAME
    SELECT DISTINCT kind, name, long_name, true AS is_summary FROM tab_made
);
DROP TABLE tab_made
