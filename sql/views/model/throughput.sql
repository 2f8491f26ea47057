-- One row per capture with steps whose work in a step is labelled, or stated by a server: its pace in the model's units.
-- All rates are over wall time after the warm-up, with everything between the steps.
--
-- tokens_per_step: Tokens in a step of the whole job: by the label of this name, or else a server's mean.
-- examples_per_s: Examples of the whole job in a second.
-- tokens_per_s: Tokens of the whole job in a second.
-- examples_per_device_per_s: Those examples over `job_devices`.
-- tokens_per_device_per_s: Those tokens over `job_devices`.
-- model_tflops_per_device: The model's operations in a second over `job_devices`, in 10^12.
-- model_flops_utilization: That rate against a device's 16-bit peak, known as MFU; NULL if the peak is unknown.
-- steady_period_ms: The wall time per step.
-- @show SELECT run, steady_period_ms, examples_per_s, tokens_per_s, examples_per_device_per_s, tokens_per_device_per_s,
--   model_flops_utilization, job_devices, capture FROM throughput ORDER BY run, capture
SELECT
    run_id, run, capture, steady_period_ms, job_devices, j.examples_per_step,
    coalesce(j.tokens_per_step, served_tokens) AS tokens_per_step, model_flops_per_step,
    1e3 * j.examples_per_step / steady_period_ms AS examples_per_s,
    1e3 * coalesce(j.tokens_per_step, served_tokens) / steady_period_ms AS tokens_per_s,
    examples_per_s / job_devices AS examples_per_device_per_s,
    tokens_per_s / job_devices AS tokens_per_device_per_s,
    model_flops_per_step / steady_period_ms / job_devices / 1e9 AS model_tflops_per_device,
    model_tflops_per_device / nullif(peak_tflops, 0) AS model_flops_utilization
FROM _jobs AS j
JOIN _paces USING (run_id, run, capture)
LEFT JOIN (
    SELECT run_id, capture, avg(peak_tflops) AS peak_tflops FROM _rated_devices WHERE kind <> 'sparse_core' GROUP BY ALL
) USING (run_id, capture)
WHERE steady_period_ms > 0 AND coalesce(j.examples_per_step, j.tokens_per_step, served_tokens, model_flops_per_step) IS NOT NULL
