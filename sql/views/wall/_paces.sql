-- One row per capture with steps: its wall time per step, how far that can be trusted, and the work in a step.
SELECT run_id, run, capture, steady_period_ms, steady_steps, spread_ms, hiccup_ms, tokens_per_step, examples_per_step
FROM _summaries
JOIN _jobs USING (run_id, run, capture)
WHERE profile_id IS NULL AND steady_period_ms IS NOT NULL
