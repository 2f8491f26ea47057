-- One row per capture with steps, against the capture of its run that came before.
--
-- previous_capture: The capture before.
-- previous_step_ms: Its `step_ms`.
-- change_fraction: The growth of `steady_period_ms` since then.
-- change_since_first_fraction: Its growth since the run's first capture, which shows a slow drift.
-- is_regression: It grew by more than `thresholds.regression`, and by more than the noise. Where both captures have a
--   throughput, what counts is the time for the same number of tokens, or else of examples. Between servers,
--   it is the time for batches of the same phase and size.
-- previous_steady_period_ms: The `steady_period_ms` of the capture before.
-- tokens_per_s: As in `throughput`.
-- examples_per_s: As in `throughput`.
-- throughput_change_fraction: The growth of the throughput since the capture before, if both have one.
-- @show SELECT run, capture, steady_period_ms, change_fraction, is_regression, tokens_per_s, examples_per_s,
--   throughput_change_fraction, change_since_first_fraction, noise_ms FROM trends ORDER BY run, position
WITH pairs AS (
    SELECT
        o.*, position, pace AS new,
        lag(pace) OVER history AS base,
        lag(o.step_ms) OVER history AS previous_step_ms,
        first_value(o.steady_period_ms) OVER history AS first_ms
    FROM overview AS o
    JOIN _history USING (run_id, run, capture)
    JOIN (SELECT run_id, capture, p AS pace FROM _paces AS p) USING (run_id, capture)
    WINDOW history AS (PARTITION BY run_id, run ORDER BY position)
)
SELECT
    run_id, run, capture, position,
    started_at, steps, step_ms, step_median_ms, input_fraction, flops_utilization,
    base.capture AS previous_capture,
    previous_step_ms,
    steady_period_ms / nullif(base.steady_period_ms, 0) - 1 AS change_fraction,
    steady_period_ms / nullif(first_ms, 0) - 1 AS change_since_first_fraction,
    noise_ms,
    coalesce(
        equal_work_ms - base.steady_period_ms > greatest(t.regression * base.steady_period_ms, equal_work_noise_ms), false
    ) AS is_regression,
    steady_period_ms,
    base.steady_period_ms AS previous_steady_period_ms,
    1e3 * coalesce(new.tokens_per_step, new.served_tokens) / nullif(steady_period_ms, 0) AS tokens_per_s,
    1e3 * new.examples_per_step / nullif(steady_period_ms, 0) AS examples_per_s,
    if(unit IS NULL, NULL, base.steady_period_ms / nullif(equal_work_ms, 0) - 1) AS throughput_change_fraction,
    min_flops_utilization
FROM _pace_changes('pairs')
CROSS JOIN thresholds AS t
