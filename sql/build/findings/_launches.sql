-- One row per host that launches kernels: how many in a step and on each device, and who launches most.
--
-- launchers: Up to three kinds of layer, the busiest first. Where one holds nearly all kernels, or there is none, its ops.
WITH layers AS (
    SELECT
        *,
        sum(kernels) OVER host AS all_kernels,
        if(sum(kernels) OVER (host ORDER BY layer RANGE CURRENT ROW) > 0.9 * all_kernels, NULL, layer) AS telling_layer
    FROM _launch_times
    WINDOW host AS (PARTITION BY profile_id)
),
launchers AS (
    SELECT
        profile_id, coalesce(telling_layer, op_name) AS name, sum(kernels) AS kernels,
        max(sum(kernels)) OVER (PARTITION BY profile_id) AS most_kernels,
        sum(short_kernels) AS short_kernels, sum(kernel_ps) AS kernel_ps,
        arg_max(user_line, (layers.kernels, user_line)) AS user_line
    FROM layers
    GROUP BY profile_id, name
)
SELECT
    profile_id,
    sum(kernels) / greatest(coalesce(any_value(device_steps), 1), 1) AS kernels_per_step,
    sum(kernel_ps) / sum(kernels) / 1e6 AS mean_us,
    sum(short_kernels) / sum(kernels) AS short_fraction,
    sum(kernels) AS all_kernels,
    list({name: name, kernels: kernels, user_line: user_line} ORDER BY kernels DESC, name)
        FILTER (kernels >= 0.05 * most_kernels)[:3] AS launchers
FROM launchers
LEFT JOIN _step_counts USING (profile_id)
GROUP BY profile_id
