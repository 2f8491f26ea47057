-- For each of some captures, those that some labels choose as its baseline. Both are given as tables: `targets` with
-- `run_id` and `capture`, and `wanted` with `key` and `value`.
--
-- They are the earlier captures of its own run that have all those labels. If there is none, they are those of the other
-- runs which share the most labels with it.
--
-- @macro targets, wanted
-- member: The chosen capture, with its run.
-- age: 1 for the newest of those chosen.
WITH watched AS MATERIALIZED (FROM _watched),
labelled AS MATERIALIZED (FROM _capture_labels),
matching AS MATERIALIZED (
    SELECT run_id, capture
    FROM labelled
    SEMI JOIN query_table(wanted) USING (key, value)
    GROUP BY run_id, capture
    HAVING count(*) = (SELECT count(DISTINCT (key, value)) FROM query_table(wanted))
),
label_lists AS MATERIALIZED (SELECT run_id, capture, list(key || '=' || value) AS pairs FROM labelled GROUP BY ALL),
candidates AS (
    SELECT
        t.run_id, t.capture, b.pace, b.clock_ratio, b.position, b.recorded_at,
        struct_pack(run_id := b.run_id, run := b.run, capture := b.capture) AS member,
        if(b.run_id = t.run_id, 1e9, coalesce(len(list_intersect(t.pairs, b.pairs)), 0)) AS likeness
    FROM (
        FROM query_table(targets) LEFT JOIN watched USING (run_id, capture) LEFT JOIN label_lists USING (run_id, capture)
    ) AS t
    JOIN (FROM watched JOIN matching USING (run_id, capture) JOIN label_lists USING (run_id, capture)) AS b
        ON b.flaw IS NULL AND (b.run_id <> t.run_id OR b.position < coalesce(t.position, b.position + 1))
    QUALIFY likeness = max(likeness) OVER (PARTITION BY t.run_id, t.capture)
)
SELECT
    run_id, capture, member, pace, clock_ratio,
    row_number() OVER (
        PARTITION BY run_id, capture ORDER BY if(member.run_id = run_id, position, 0) DESC, recorded_at DESC, member DESC
    ) AS age
FROM candidates
