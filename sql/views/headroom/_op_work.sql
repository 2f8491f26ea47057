-- The rows of `_op_costs` that are the job's own, with their roofs. Beside devices, a host's ops are not.
--
-- per_step: What turns an amount in the steps into one per step and device, or per step and host without devices.
-- ms_per_step: Op time per step and device, as in `model_profile`; NULL without steps.
-- weight: What shares of op time go by: `ms_per_step`, or without steps all of the time.
-- roof_ps: The least time in which the device could do all its calls: that of their FLOPs at the peak for their type,
--   or of their bytes at the memory's, whichever is longer. NULL if the costs or the peaks are unknown.
-- layer: The kind of its layer and of the one around that, such as `Mlp/Linear`; NULL outside any.
-- is_compute: Its time is in the phase `compute`.
WITH own AS (
    SELECT c.*, steps, if(placement = 'device', device_steps, steps) AS turns
    FROM _op_costs AS c
    LEFT JOIN _step_counts USING (run_id, capture, profile_id)
    QUALIFY placement = min(placement) OVER (PARTITION BY run_id, capture)
),
totals AS (
    SELECT run_id, capture, nullif(sum(turns), 0) AS all_turns
    FROM (SELECT run_id, capture, profile_id, any_value(turns) AS turns FROM own GROUP BY ALL)
    GROUP BY ALL
),
peaks AS (
    SELECT profile_id, avg(peak_tflops) AS peak_tflops, avg(peak_hbm_gb_per_s) AS peak_gb_per_s
    FROM _rated_devices
    WHERE kind <> 'sparse_core'
    GROUP BY ALL
)
SELECT
    own.* EXCLUDE (turns), peak_tflops, peak_gb_per_s,
    if(turns > 0, 1, 0) / all_turns AS per_step,
    in_steps_ps / 1e9 * per_step AS ms_per_step,
    coalesce(ms_per_step, self_ps / 1e9) AS weight,
    flops_as_16bit / peak_tflops AS flops_ps,
    hbm_bytes * 1e3 / peak_gb_per_s AS bytes_ps,
    CASE WHEN placement = 'device' AND if(flops > 0, flops_ps, bytes_ps) IS NOT NULL
        THEN greatest(flops_ps, bytes_ps, on_chip_ps)
    END AS roof_ps,
    if(starts_with(scope, '('), NULL, regexp_replace(array_to_string(string_split(scope, '/')[-2:], '/'), '_\d+(/|$)', '\1', 'g'))
        AS layer,
    op_class IN ('compute', 'layout', 'control_flow') AND scope <> '(input)' AS is_compute
FROM own
JOIN totals USING (run_id, capture)
LEFT JOIN peaks USING (profile_id)
