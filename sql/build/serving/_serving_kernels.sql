-- The rows of `serving_kernels`.
--
-- @needs _serving_kernel_times
SELECT
    run_id, run, capture, phase, row_number() OVER (own ORDER BY sum(self_ps) DESC, name) AS rank, name, is_expert,
    sum(calls)::BIGINT AS calls, sum(self_ps) / 1e6 AS self_us,
    sum(self_ps) / nullif(sum(sum(self_ps)) OVER own, 0) AS fraction
FROM _serving_kernel_times
GROUP BY run_id, run, capture, phase, name, is_expert
WINDOW own AS (PARTITION BY run_id, capture, phase)
