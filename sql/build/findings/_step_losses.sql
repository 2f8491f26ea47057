-- One row per capture and way to lose wall time, by the typical host that was not blamed. So a straggler's own
-- excess, and the others' wait for it, count in the straggler finding alone. Warm-up steps are left out, and so is
-- the profiler's own share of `launch` and `host`.
--
-- host: The host where it is worst, if that one stands out.
-- part: A phase, or `communication`. Time that nothing explains is `idle` on a device, and `host` without one.
-- judged_fraction: The share to hold against a threshold.
-- culprit: What fills it on the host where it is worst, if that explains a quarter of the loss there.
WITH places AS (
    SELECT
        profile_id, step_index,
        bool_or(s.is_blamed) AS is_blamed,
        -- What the device that arrives last spends in collectives is transfer. The others' extra is waiting.
        min(min(collective_ms) FILTER (sync_ps IS NOT NULL)) OVER same_step AS transfer_ms,
        count(*) OVER same_step AS hosts
    FROM _device_periods
    LEFT JOIN (SELECT profile_id, aligned_index, is_blamed FROM _straggler_steps) AS s USING (profile_id, aligned_index)
    WHERE NOT is_sparse_core
    GROUP BY run_id, capture, profile_id, step_index, aligned_index
    WINDOW same_step AS (PARTITION BY run_id, capture, aligned_index)
),
recorded AS (
    SELECT
        p.* EXCLUDE (is_whole), transfer_ms, hardware = 'CPU' AS is_cpu, is_eager, is_blamed,
        greatest(host_ms - coalesce(profiler_host_ms, 0), 0) AS own_host_ms,
        greatest(kernel_launch_ms - coalesce(profiler_launch_ms, 0), 0) AS own_launch_ms,
        is_blamed IS NOT NULL AS is_compared,
        -- In a step that a host did not record, the wait for that host would pass for transfer.
        hosts = max(hosts) OVER (PARTITION BY run_id, capture) AS has_all_hosts
    FROM _periods AS p
    JOIN _judged_captures USING (run_id, capture)
    LEFT JOIN places USING (profile_id, step_index)
    LEFT JOIN (SELECT * RENAME (profile_id AS costed_id, step_index AS costed_step) FROM _profiler_costs)
        ON costed_id = profile_id AND costed_step IS NOT DISTINCT FROM step_index
    WHERE is_steady AND counts AND (step_index IS NOT NULL OR steps = 0)
),
typical AS (
    FROM recorded
    QUALIFY NOT coalesce(is_blamed, false)
        -- The straggler finding takes a persistent one to be as slow in the steps that some host did not record.
        AND (has_all_hosts IS NOT false OR coalesce(
            avg(is_blamed::INTEGER) FILTER (has_all_hosts) OVER (PARTITION BY profile_id), 0
        ) < getvariable('persistent'))
        -- Beside hosts that have collectives, one without was cut off.
        AND is_compared = bool_or(is_compared) OVER (PARTITION BY run_id, capture, aligned_index)
),
losses AS MATERIALIZED (
    UNPIVOT (
        SELECT
            run_id, capture, typical.host AS host_name, profile_id, aligned_index, step, period_ms, is_compared,
            input_ms AS input, checkpoint_ms AS "checkpoint", eval_ms AS eval, gc_ms AS gc, compile_ms AS compile,
            output_ms AS output, offload_ms AS offload, sync_ms AS sync,
            if(has_all_hosts, least(coalesce(transfer_ms, 0), collective_ms) + device_to_device_ms, NULL) AS communication,
            own_host_ms + if(is_cpu, other_ms, 0) AS host,
            if(is_cpu OR is_eager, 0, other_ms - unrecorded_ms) AS idle,
            -- Where most ops are eager, that is why the device waits for launches too.
            if(is_eager, 0, own_launch_ms) AS launch,
            eager_ms + if(is_eager, kernel_launch_ms + if(is_cpu, 0, other_ms - unrecorded_ms), 0) AS eager
        FROM typical
    )
    ON COLUMNS(* EXCLUDE (run_id, capture, host_name, profile_id, aligned_index, step, period_ms, is_compared))
    INTO NAME part VALUE lost_ms
),
by_step AS (
    SELECT
        run_id, capture, part, aligned_index, step, is_compared,
        -- Of two hosts the lesser counts: what only one does between steps makes it the straggler of the next.
        CASE
            WHEN is_compared IS NOT true THEN avg(l.lost_ms)
            -- A stall that all take together lasts until the last is done.
            WHEN part IN ('checkpoint', 'eval', 'gc', 'compile') AND min(l.lost_ms) > 0 THEN max(l.lost_ms)
            ELSE quantile_disc(l.lost_ms, 0.5)
        END AS lost_ms,
        avg(l.period_ms) AS period_ms
    FROM losses AS l
    GROUP BY run_id, capture, part, aligned_index, step, is_compared
),
by_part AS (
    SELECT
        run_id, capture, part,
        avg(lost_ms) FILTER (aligned_index IS NOT NULL) AS lost_ms_per_step,
        sum(lost_ms) / nullif(sum(period_ms), 0) AS lost_fraction,
        list(step ORDER BY aligned_index) FILTER (lost_ms >= 0.01 * period_ms AND lost_ms > 0 AND step IS NOT NULL)
            AS steps,
        count(aligned_index) AS all_steps,
        bool_or(is_compared) AS is_compared
    FROM by_step
    GROUP BY ALL
),
worst AS (
    SELECT
        run_id, capture, part, host_name, profile_id,
        sum(lost_ms) AS worst_ms,
        worst_ms / nullif(sum(period_ms), 0) AS worst_fraction,
        count(*) OVER same_part AS hosts
    FROM losses
    GROUP BY run_id, capture, part, host_name, profile_id
    WINDOW same_part AS (PARTITION BY run_id, capture, part)
    QUALIFY row_number() OVER (same_part ORDER BY round(worst_fraction, 9) DESC, host_name) = 1
)
SELECT
    by_part.*, w.profile_id, worst_ms, hardware, device, lacks_devices, is_eager, setup,
    -- Among hosts that wait for one another, one that stands out is a straggler, so this loss is common to all.
    if(NOT is_compared AND (hosts = 1 OR worst_fraction > 1.5 * lost_fraction), host_name, NULL) AS host,
    -- Hosts that share no collective do not wait for one another, so the worst of them speaks for itself.
    if(is_compared, lost_fraction, worst_fraction) AS judged_fraction,
    op_name, iterator, source_line, culprit, situation, subject
FROM by_part
JOIN worst AS w USING (run_id, capture, part)
JOIN (SELECT run_id, capture, hardware, device, lacks_devices, is_eager, setup FROM _judged_captures)
    USING (run_id, capture)
LEFT JOIN _host_causes AS c ON (c.profile_id, c.phase) = (w.profile_id, part) AND filled_ms >= 0.25 * worst_ms
WHERE worst_ms > 0
