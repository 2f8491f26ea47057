-- The rows of `podlake_phase_times`, from the parts of the steps. Where most ops are eager, so is the host's overhead.
WITH eager AS (
    SELECT version_id, arg_min(share, placement) >= 0.5 AS is_eager
    FROM (
        SELECT version_id, placement, sum(eager_ps) / nullif(sum(self_ps), 0) AS share
        FROM op_times WHERE op_type <> 'IDLE' GROUP BY ALL
    )
    GROUP BY version_id
),
parts AS (
    SELECT
        *,
        if(has_device, 'device', 'host') AS side,
        if(has_device, 0, host_op_ps) AS cpu_compute_ps,
        unnest([
            ('compute', side, false, device_compute_ps + cpu_compute_ps),
            ('collective', side, false, collective_ps),
            ('device_to_device', side, false, device_to_device_ps),
            ('output', side, false, output_ps),
            ('input', 'host', false, input_ps),
            ('compile', 'host', false, compile_ps),
            (if(is_eager, 'eager', 'launch'), 'host', false, kernel_launch_ps),
            (if(is_eager, 'eager', 'host'), 'host', false, host_compute_ps - cpu_compute_ps),
            (if(is_eager, 'eager', 'other'), 'host', false, other_ps),
            ('input', 'host', true, gap_input_ps),
            ('compile', 'host', true, gap_compile_ps),
            (if(is_eager, 'eager', 'other'), 'host', true, gap_idle_ps),
            ('compute', side, true, gap_ps - gap_input_ps - gap_compile_ps - gap_idle_ps)
        ]) AS part
    FROM steps
    LEFT JOIN eager USING (version_id)
)
SELECT
    run_id, version_id, step_index,
    part[1] AS phase, part[2] AS placement, part[3] AS is_between_steps, sum(part[4])::BIGINT AS phase_ps
FROM parts
GROUP BY ALL
HAVING phase_ps > 0
