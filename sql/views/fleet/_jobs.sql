-- One row per capture with a readable profile: what the labels say of its job.
--
-- examples_per_step: Examples in a step of the whole job, by the label of this name.
-- tokens_per_step: Tokens in such a step, by the label of this name.
-- model_flops_per_step: The floating-point operations that the model needs for such a step, by the label of this name.
-- job_devices: The label of this name; or else the recorded devices that take steps, or without any the hosts, scaled
--   up to all ranks where PyTorch states their number.
-- job_hours: The run's hours, by the label of this name, shared evenly among its captures.
-- price_per_device_hour: The label of this name.
-- recorded_devices: The devices that take steps in its profiles, or without any its hosts.
WITH sizes AS (
    SELECT
        run_id, capture,
        coalesce(nullif(coalesce(any_value(stepping_devices), sum(devices)), 0), count(*)) AS recorded_devices,
        recorded_devices * greatest(max(world_size) / nullif(count(DISTINCT rank), 0), 1) AS recorded
    FROM _profiles
    LEFT JOIN (SELECT run_id, capture, stepping_devices FROM _summaries WHERE profile_id IS NULL) USING (run_id, capture)
    WHERE status <> 'rejected'
    GROUP BY ALL
),
stated AS (
    SELECT run_id, capture, map_from_entries(list((key, number) ORDER BY key)) AS numbers
    FROM (SELECT *, try_cast(value AS DOUBLE) AS number FROM _capture_labels)
    WHERE number BETWEEN 1e-30 AND 1e30
    GROUP BY run_id, capture
)
SELECT
    run_id, run, capture,
    position = count(*) OVER (PARTITION BY run_id, run) AS is_latest,
    numbers['examples_per_step'] AS examples_per_step,
    numbers['tokens_per_step'] AS tokens_per_step,
    numbers['model_flops_per_step'] AS model_flops_per_step,
    ceil(least(coalesce(numbers['job_devices'], recorded), 1e12))::BIGINT AS job_devices,
    numbers['job_hours'] / count(*) OVER (PARTITION BY run_id, run) AS job_hours,
    numbers['price_per_device_hour'] AS price_per_device_hour,
    recorded_devices::BIGINT AS recorded_devices
FROM _history
JOIN sizes USING (run_id, capture)
LEFT JOIN stated USING (run_id, capture)
