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
    SELECT
        h.run_id, run, capture, position,
        map_from_entries(list((name, number) ORDER BY name) FILTER (number IS NOT NULL)) AS numbers
    FROM _history AS h
    LEFT JOIN (
        -- A label without a capture holds from the first, unless that has one of its own.
        SELECT run_id, name, position AS first_position, arg_max(number, since IS NOT NULL) AS number
        FROM (
            SELECT l.run_id, name, since, number, if(since IS NULL, 1, position) AS position
            FROM _job_labels AS l
            LEFT JOIN _history AS named ON named.run_id = l.run_id AND named.capture = since
        )
        GROUP BY ALL
    ) AS l ON l.run_id = h.run_id AND first_position = position
    GROUP BY ALL
)
SELECT
    run_id, run, capture,
    position = count(*) OVER (PARTITION BY run_id, run) AS is_latest,
    last_value(numbers['examples_per_step'] IGNORE NULLS) OVER so_far AS examples_per_step,
    last_value(numbers['tokens_per_step'] IGNORE NULLS) OVER so_far AS tokens_per_step,
    last_value(numbers['model_flops_per_step'] IGNORE NULLS) OVER so_far AS model_flops_per_step,
    ceil(least(coalesce(last_value(numbers['job_devices'] IGNORE NULLS) OVER so_far, recorded), 1e12))::BIGINT
        AS job_devices,
    last_value(numbers['job_hours'] IGNORE NULLS) OVER so_far / count(*) OVER (PARTITION BY run_id, run) AS job_hours,
    last_value(numbers['price_per_device_hour'] IGNORE NULLS) OVER so_far AS price_per_device_hour,
    recorded_devices::BIGINT AS recorded_devices
FROM stated
JOIN sizes USING (run_id, capture)
WINDOW so_far AS (PARTITION BY run_id, run ORDER BY position)
