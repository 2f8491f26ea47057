-- One row per capture and way to lose wall time, by the typical host that was not blamed. So a straggler's own
-- excess, and the others' wait for it, count in the straggler finding alone. Warm-up steps are left out.
--
-- @macro pod, compared, captures, causes
-- part: A phase, or `communication`. Time that nothing explains is `idle` on a device, and `host` without one.
-- judged_fraction: The share to hold against a threshold.
-- culprit: What fills it on the host where it is worst, if that explains a quarter of the loss there.
WITH places AS (
    SELECT
        profile_id, step_index, aligned_index, step,
        bool_or(s.is_blamed) AS is_blamed,
        -- What the device that arrives last spends in collectives is transfer. The others' extra is waiting.
        min(min(collective_ms) FILTER (sync_ps IS NOT NULL)) OVER same_step AS transfer_ms,
        count(*) OVER same_step AS hosts
    FROM query_table(pod)
    LEFT JOIN (SELECT profile_id, aligned_index, is_blamed FROM query_table(compared)) AS s
        USING (profile_id, aligned_index)
    WHERE NOT is_sparse_core
    GROUP BY run_id, run, capture, profile_id, step_index, aligned_index, step
    WINDOW same_step AS (PARTITION BY run_id, run, capture, aligned_index)
),
recorded AS (
    SELECT
        run_id, run, capture, host, profile_id, step_index, aligned_index, step, period_ms, transfer_ms,
        hardware = 'CPU' AS is_cpu, is_eager, is_blamed,
        is_blamed IS NOT NULL AS is_compared,
        -- In a step that a host did not record, the wait for that host would pass for transfer.
        hosts = max(hosts) OVER (PARTITION BY run_id, run, capture) AS is_whole
    FROM _periods
    JOIN (SELECT run_id, capture, hardware, is_eager, steps > 0 AS has_steps FROM query_table(captures))
        USING (run_id, capture)
    LEFT JOIN places USING (profile_id, step_index)
    WHERE is_steady AND counts AND (step_index IS NOT NULL OR NOT has_steps)
),
host_steps AS MATERIALIZED (
    SELECT * EXCLUDE (is_blamed)
    FROM recorded
    QUALIFY NOT coalesce(is_blamed, false)
        -- The straggler finding takes a persistent one to be as slow in the steps that some host did not record.
        AND (is_whole IS NOT false OR coalesce(
            avg(is_blamed::INTEGER) FILTER (is_whole) OVER (PARTITION BY profile_id), 0
        ) < (SELECT persistent FROM thresholds))
        -- Beside hosts that have collectives, one without was cut off.
        AND is_compared = bool_or(is_compared) OVER (PARTITION BY run_id, run, capture, aligned_index)
),
phases AS (
    SELECT profile_id, step_index, map(list(phase), list(ms)) AS ms
    FROM (SELECT profile_id, step_index, phase, sum(phase_ps) / 1e9 AS ms FROM _phase_times GROUP BY ALL)
    GROUP BY ALL
),
losses AS MATERIALIZED (
    SELECT
        h.* EXCLUDE (transfer_ms, is_cpu, is_eager, is_whole), part,
        CASE part
            WHEN 'communication' THEN if(
                is_whole,
                least(coalesce(transfer_ms, 0), coalesce(ms['collective'], 0)) + coalesce(ms['device_to_device'], 0),
                NULL
            )
            WHEN 'host' THEN coalesce(ms['host'], 0) + if(is_cpu, coalesce(ms['other'], 0), 0)
            WHEN 'idle' THEN if(is_cpu OR is_eager, 0, coalesce(ms['other'], 0))
            -- Where most ops are eager, that is why the device waits for launches too.
            WHEN 'launch' THEN if(is_eager, 0, coalesce(ms['launch'], 0))
            WHEN 'eager' THEN coalesce(ms['eager'], 0)
                + if(is_eager, coalesce(ms['launch'], 0) + if(is_cpu, 0, coalesce(ms['other'], 0)), 0)
            ELSE coalesce(ms[part], 0)
        END AS lost_ms
    FROM host_steps AS h
    JOIN phases AS p ON p.profile_id = h.profile_id AND p.step_index IS NOT DISTINCT FROM h.step_index
    CROSS JOIN unnest([
        'input', 'checkpoint', 'eval', 'gc', 'compile', 'output', 'offload', 'communication', 'launch', 'eager', 'host',
        'idle', 'sync'
    ]) AS parts(part)
    WHERE lost_ms IS NOT NULL
),
by_step AS (
    SELECT
        run_id, run, capture, part, aligned_index, step, is_compared,
        -- Of two hosts the lesser counts: what only one does between steps makes it the straggler of the next.
        if(is_compared, quantile_disc(l.lost_ms, 0.5), avg(l.lost_ms)) AS lost_ms,
        avg(l.period_ms) AS period_ms
    FROM losses AS l
    GROUP BY run_id, run, capture, part, aligned_index, step, is_compared
),
by_part AS (
    SELECT
        run_id, run, capture, part,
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
        run_id, run, capture, part, host, profile_id,
        sum(lost_ms) AS worst_ms,
        worst_ms / nullif(sum(period_ms), 0) AS worst_fraction
    FROM losses
    GROUP BY run_id, run, capture, part, host, profile_id
    QUALIFY row_number() OVER (PARTITION BY run_id, run, capture, part ORDER BY round(worst_fraction, 9) DESC, host) = 1
)
SELECT
    by_part.*, host, w.profile_id, hardware, lacks_devices, is_eager, setup,
    -- Hosts that share no collective do not wait for one another, so the worst of them speaks for itself.
    if(is_compared, lost_fraction, worst_fraction) AS judged_fraction,
    op_name, iterator, source_line, culprit, situation
FROM by_part
JOIN worst AS w USING (run_id, run, capture, part)
JOIN (SELECT run_id, capture, hardware, lacks_devices, is_eager, setup FROM query_table(captures))
    USING (run_id, capture)
LEFT JOIN query_table(causes) AS c ON (c.profile_id, c.phase) = (w.profile_id, part) AND filled_ms >= 0.25 * worst_ms
WHERE worst_ms > 0
