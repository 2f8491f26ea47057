-- Achieved against peak rates: one row per capture, step, program and op, for each kind of core with known costs.
-- A total of which some ops have no costs has no rates, intensity or `bound_by`.
--
-- @show SELECT run, level, name, time_fraction, flops_per_byte, efficiency, bound_by, gflops_per_s, hbm_gb_per_s,
--   nullif(costed_fraction, 1) AS costed_fraction FROM roofline WHERE level <> 'step'
--   ORDER BY run, capture, level = 'op', level, time_fraction DESC
WITH summed AS (FROM _hlo_ops),
step_cores AS (
    SELECT
        profile_id, step_index, step, is_sparse_core,
        sum(step_ms) * 1e3 AS total_us,
        coalesce(sum(infeed_ms + outfeed_ms), 0) * 1e3 AS feed_us
    FROM steps
    GROUP BY ALL
),
by_step AS (
    SELECT
        run_id, run, capture, '' AS scope, core, 'step' AS level, step::VARCHAR AS name, step,
        sum(s.total_us) AS total_us, sum(s.total_us) AS self_us, sum(feed_us) AS feed_us, sum(COLUMNS('flops|bytes'))
    FROM _step_costs AS c
    JOIN step_cores AS s
        ON (c.profile_id, c.step_index) = (s.profile_id, s.step_index) AND is_sparse_core = (core = 'sparse_core')
    GROUP BY run_id, run, capture, core, step
),
levels AS (
    FROM _roofline_costs('summed')
    UNION ALL BY NAME
    -- A step is taken to lack as much of its costs as its capture does.
    FROM by_step
    LEFT JOIN (SELECT run_id, capture, core, sum(COLUMNS('^with_')) FROM summed GROUP BY run_id, capture, core)
        USING (run_id, capture, core)
)
SELECT * EXCLUDE (scope) FROM _roofline('levels')
