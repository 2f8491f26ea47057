-- The rows of `_op_costs` that are the job's own, with their roofs. Beside devices, a host's ops are not.
--
-- per_step: What turns an amount in the steps into one per step and device, or per step and host without devices.
-- ms_per_step: Op time per step and device, as in `model_profile`; NULL without steps.
-- weight: What shares of op time go by: `ms_per_step`, or without steps all of the time.
-- roof_ps: The least time in which the device could do all its calls: that of their FLOPs at the peak for their type,
--   or of their bytes at the memory's, whichever is longer. NULL if the costs or the peaks are unknown.
-- layer: The kind of its layer and of the one around that, such as `Mlp/Linear`; NULL outside any.
-- is_compute: Its time is in the phase `compute`.
WITH placed AS (SELECT run_id, capture, profile_id, placement FROM _op_costs)
SELECT
    c.*, steps, peak_tflops, peak_gb_per_s,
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
FROM _op_costs AS c
JOIN _turns('placed') USING (profile_id, placement)
