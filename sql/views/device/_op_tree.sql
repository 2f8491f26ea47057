-- The `op_profile` of each scope of some rows of `_hlo_sums`.
--
-- @macro sums
-- level: `root`, `program`, `category`, `group` or `op`. `IDLE` is a program. An op without duplicates has no group.
-- node: Identifies the row within its capture. Sorting by it lists the tree, the costliest child first.
-- parent: The `node` above; NULL for the root.
-- name: The kind of core, program, category, group or op.
-- total_us: Self time of all the ops below.
-- time_fraction: Share of the root's time.
-- wasted_fraction: Share of the root's time that the node would save at the peak FLOP rate; NULL if its
--   `flops_utilization` is.
WITH ops AS (
    SELECT *, coalesce(duplicate_of, hlo_op) AS family FROM query_table(sums)
    UNION ALL BY NAME
    SELECT
        run_id, run, capture, scope, core, whole_us, 'IDLE' AS program, true AS is_idle,
        whole_us - sum(self_us) AS self_us
    FROM query_table(sums)
    GROUP BY run_id, run, capture, scope, core, whole_us
    HAVING whole_us - sum(self_us) > whole_us * 1e-9
),
sized AS (
    SELECT
        *,
        round(sum(self_us) OVER (PARTITION BY run_id, run, capture, scope, core, program_id, program), 6) AS program_us,
        round(sum(self_us) OVER (PARTITION BY run_id, run, capture, scope, core, program_id, program, category), 6)
            AS category_us,
        round(sum(self_us) OVER duplicates, 6) AS family_us,
        count(*) OVER duplicates > 1 AS has_duplicates
    FROM ops
    WINDOW duplicates AS (PARTITION BY run_id, run, capture, scope, core, program_id, program, category, family)
),
numbered AS (
    SELECT
        *,
        [
            dense_rank() OVER (PARTITION BY run_id, run, capture, scope ORDER BY core DESC),
            dense_rank() OVER (
                PARTITION BY run_id, run, capture, scope, core ORDER BY program_us DESC, program, program_id
            ),
            dense_rank() OVER (
                PARTITION BY run_id, run, capture, scope, core, program_id, program ORDER BY category_us DESC, category
            ),
            dense_rank() OVER (
                PARTITION BY run_id, run, capture, scope, core, program_id, program, category
                ORDER BY family_us DESC, family
            ),
            row_number() OVER (
                PARTITION BY run_id, run, capture, scope, core, program_id, program, category, family
                ORDER BY self_us DESC, hlo_op
            )
        ] AS path,
        CASE WHEN is_idle THEN 2 WHEN has_duplicates THEN 5 ELSE 4 END AS leaf
    FROM sized
),
nodes AS (
    SELECT
        run_id, run, capture, scope, core, whole_us, depth,
        path[:depth] AS place,
        depth = 1 AS is_whole,
        CASE WHEN depth > 2 AND depth = leaf THEN 'op' ELSE ['root', 'program', 'category', 'group'][depth] END
            AS level,
        any_value(if(level = 'op', hlo_op, [core, program, category, family][depth])) AS name,
        any_value(COLUMNS('^program(_id)?$')) FILTER (depth > 1),
        any_value(COLUMNS('^(category|is_async_half)$')) FILTER (depth > 2),
        any_value(COLUMNS('^(hlo_op|op_name|source_line|expression|fused_ops|matrix_.*|padding_.*|occurrences)$'))
            FILTER (level = 'op'),
        sum(self_us) AS total_us,
        sum(COLUMNS('flops|bytes'))
    FROM numbered
    JOIN range(1, 6) AS depths(depth) ON depth <= leaf
    GROUP BY run_id, run, capture, scope, core, whole_us, depth, place, level
)
SELECT
    run_id, run, capture, scope, core, level,
    array_to_string([format('{:06d}', part) FOR part IN place], '.') AS node,
    nullif(node[:-8], '') AS parent,
    coalesce(name, 'unknown') AS name,
    program_id, program, category, hlo_op, total_us,
    total_us / nullif(whole_us, 0) AS time_fraction,
    time_fraction * if(flops_utilization > 1, 0, 1 - flops_utilization) AS wasted_fraction,
    flops, flops_utilization, hbm_utilization, on_chip_read_utilization, on_chip_write_utilization, occurrences,
    op_name, source_line, expression, fused_ops, matrix_shapes, matrix_layouts, padding_fraction, costed_fraction,
    min_flops_utilization
FROM _rated('nodes')
