-- The summary of each capture, with what the diagnoses must know of its job.
--
-- setup: A row of `setups`.
-- stack: What the job is written in, the most specific first, such as `[keras, jax]`.
-- has_matrix_units: Its devices are GPUs or TPUs, and not known to lack Tensor Cores or their like.
-- device: What a finding calls one of its devices.
WITH setups AS (SELECT run_id, capture, arg_min(s, (framework IS NULL, host)) AS setup FROM _setups AS s GROUP BY ALL),
devices AS (
    SELECT run_id, capture, NOT coalesce(bool_and(try_cast(compute_capability AS DOUBLE) < 7), false) AS has_matrix_units
    FROM _devices
    GROUP BY ALL
),
files AS (
    SELECT run_id, capture, arg_max(hardware, (devices, host)) AS hardware, sum(span_ps / 1e6 * devices) AS recorded_us
    FROM _profiles
    GROUP BY ALL
)
SELECT
    run_id, capture, hardware, recorded_us, steps, warmup_steps, steady_period_ms, idle_ms, compute_16bit_fraction,
    lacks_work, lacks_devices, is_unread, setup, has_matrix_units AND hardware IN ('GPU', 'TPU') AS has_matrix_units,
    if(hardware IN ('GPU', 'TPU'), hardware, 'device') AS device,
    [if(setup.uses_keras, 'keras', NULL), setup.framework] AS stack,
    -- PyTorch is made to run eagerly, so there that is no fault by itself.
    coalesce(device_eager_fraction, host_eager_fraction, 0) >= getvariable('eager_ops')
        AND setup.framework IS DISTINCT FROM 'pytorch' AS is_eager
FROM _summaries
JOIN files USING (run_id, capture)
LEFT JOIN setups USING (run_id, capture)
LEFT JOIN devices USING (run_id, capture)
WHERE scope = ''
