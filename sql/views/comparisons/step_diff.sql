-- One row per figure of two runs' latest captures, or of the captures named: the step time, its parts, and peak memory.
-- `podlake diff` judges by the figure that ends in `_per_s` if there is one, or else by `steady_period_ms`.
--
-- @macro base_run, new_run, base_capture := NULL, new_capture := NULL
-- run: The new run.
-- base: The run that it is compared with.
-- compared_capture: That run's capture.
-- metric: The column of `overview` or `throughput`, or `peak_bytes` for the highest peak of any allocator. Its name
--   ends in its unit. Servers have `batches_per_s`, `prefill_ms`, `decode_ms` and `mixed_ms`, of their like batches.
-- base_value: The figure in the base run.
-- new_value: The figure in the new run.
-- change: New less base.
-- change_fraction: That change against the base.
-- noise: The change that the variation from step to step could explain; NULL if that is unknown.
-- is_significant: The change exceeds the noise.
WITH sides AS MATERIALIZED (FROM _compared(base_run, new_run, base_capture, new_capture)),
samples AS (
    SELECT side, profile_id, part AS metric, ms FROM _step_parts JOIN sides USING (run_id, capture)
    UNION ALL
    SELECT side, profile_id, 'step_ms', step_ms FROM _periods JOIN sides USING (run_id, capture)
    WHERE counts AND step_ms IS NOT NULL
),
figures AS (
    -- Hosts take their steps together, so more hosts do not make more independent samples.
    SELECT side, metric, weighted_avg(mean, steps) AS value, avg(variance) / max(steps) AS squared_error
    FROM (SELECT side, metric, profile_id, avg(ms) AS mean, var_samp(ms) AS variance, count(*) AS steps
        FROM samples GROUP BY ALL)
    GROUP BY ALL
    UNION ALL
    SELECT side, unnest(['step_median_ms', 'period_ms']), unnest([step_median_ms, period_ms]), NULL
    FROM _summaries JOIN sides USING (run_id, capture) WHERE profile_id IS NULL AND steps > 0
    UNION ALL
    SELECT side, 'peak_bytes', max(peak_bytes), NULL FROM _memory_peaks JOIN sides USING (run_id, capture) GROUP BY side
),
paired AS (
    SELECT
        metric,
        max(value) FILTER (side = 'base') AS base_value,
        max(value) FILTER (side = 'new') AS new_value,
        if(count(squared_error) = 2, sqrt(sum(squared_error)), NULL) AS error
    FROM figures
    GROUP BY metric
),
paces AS (
    SELECT any_value(p) FILTER (side = 'base') AS base, any_value(p) FILTER (side = 'new') AS new
    FROM _paces AS p
    JOIN sides USING (run_id, capture)
),
changes AS MATERIALIZED (FROM _pace_changes('paces')),
metrics AS (
    SELECT metric, base_value, new_value, error * (SELECT noise FROM thresholds) AS noise FROM paired
    UNION ALL
    SELECT 'steady_period_ms', base.steady_period_ms, new.steady_period_ms, noise_ms FROM changes
    WHERE base IS NOT NULL OR new IS NOT NULL
    UNION ALL
    SELECT
        unit || '_per_s',
        1e3 * if(unit = 'tokens', base.tokens_per_step, base.examples_per_step) / nullif(base.steady_period_ms, 0) AS rate,
        rate * base.steady_period_ms / nullif(equal_work_ms, 0),
        rate * equal_work_noise_ms / nullif(equal_work_ms, 0)
    FROM changes
    WHERE unit IN ('tokens', 'examples')
    UNION ALL
    SELECT
        'batches_per_s', 1e3 * list_sum([m.steps FOR m IN matches]) / list_sum([m.base_ms FOR m IN matches]) AS rate,
        rate * base.steady_period_ms / equal_work_ms, rate * equal_work_noise_ms / equal_work_ms
    FROM changes
    WHERE unit = 'batches' AND equal_work_ms > 0
    UNION ALL
    SELECT m.phase || '_ms', sum(m.base_ms) / sum(m.steps), sum(m.new_ms) / sum(m.steps), NULL
    FROM (SELECT unnest(matches) AS m FROM changes WHERE unit = 'batches')
    GROUP BY ALL
)
SELECT
    n.run_id, n.run, n.capture, b.run AS base, b.capture AS compared_capture, metric, base_value, new_value,
    new_value - base_value AS change,
    change / nullif(base_value, 0) AS change_fraction,
    noise,
    abs(change) > noise AS is_significant
FROM metrics
JOIN sides AS n ON n.side = 'new'
JOIN sides AS b ON b.side = 'base'
ORDER BY list_position(['step_ms', 'step_median_ms', 'period_ms', 'steady_period_ms'], metric),
    metric LIKE '%per_s' DESC,
    metric = 'peak_bytes', new_value DESC, metric
