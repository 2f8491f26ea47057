-- The time and costs of each scope, program and op of some rows of `_hlo_sums`, for `_roofline`.
--
-- @macro sums
WITH ops AS (SELECT *, if(op_class = 'feed', self_us, 0) AS feed_us FROM query_table(sums))
SELECT
    run_id, run, capture, scope, core, 'capture' AS level, capture AS name, NULL::BIGINT AS step,
    whole_us AS total_us, whole_us AS self_us, sum(feed_us) AS feed_us, sum(COLUMNS('flops|bytes'))
FROM ops
GROUP BY run_id, run, capture, scope, core, whole_us
UNION ALL BY NAME
SELECT
    run_id, run, capture, scope, core, 'program' AS level, program AS name, program_id, program,
    sum(ops.self_us) AS total_us, sum(ops.self_us) AS self_us, sum(feed_us) AS feed_us, sum(COLUMNS('flops|bytes'))
FROM ops
GROUP BY run_id, run, capture, scope, core, program_id, program
UNION ALL BY NAME
SELECT
    run_id, run, capture, scope, core, 'op' AS level, hlo_op AS name, program_id, program, hlo_op, category, op_name,
    is_async_half, total_us, self_us, feed_us, COLUMNS('flops|bytes')
FROM ops
