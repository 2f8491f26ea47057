-- One row per capture with steps: its wall time per step, how far that can be trusted, and the work in a step.
--
-- served_tokens: The mean tokens in a step, as a server's own marks state them.
SELECT
    run_id, run, capture, steady_period_ms, steady_steps, spread_ms, hiccup_ms, tokens_per_step, examples_per_step,
    served_tokens, batches, spread_fraction
FROM _summaries
JOIN _jobs USING (run_id, run, capture)
LEFT JOIN (SELECT run_id, capture, mean_tokens AS served_tokens, batches, spread_fraction FROM _serving_summaries)
    USING (run_id, capture)
WHERE profile_id IS NULL AND steady_period_ms IS NOT NULL
