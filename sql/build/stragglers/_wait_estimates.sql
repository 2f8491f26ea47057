-- One row per aligned step and host with a collective: its waits against its peers', and what they suggest. The slow
-- host is the one that waits least. `_straggler_steps` takes this verdict only where a capture cannot be replayed.
--
-- lost_ms: What the host cost the step: the gap from its wait to the shortest of the hosts that are not blamed. Hosts
--   that are blamed together split the part that they have in common.
WITH waits AS (
    SELECT
        run_id, capture, host, profile_id, aligned_index, step,
        max(step_ms) AS own_step_ms,
        max(period_ms) AS own_period_ms,
        min(collective_ms) AS wait_ms,
        min(collective_ms, 2)[2] AS next_wait_ms,
        min(period_ms - compute_ms - collective_ms) AS off_ms,
        arg_min({device: device, compute: compute_ms, input: input_ms}, (collective_ms, device)) AS own
    FROM _device_periods
    -- A recording can stop inside its last collective.
    WHERE sync_ps IS NOT NULL AND NOT is_sparse_core AND NOT is_warmup
    GROUP BY ALL
),
pods AS (
    SELECT
        run_id, capture, aligned_index,
        count(*) AS hosts,
        max(own_step_ms) AS step_ms,
        avg(own_period_ms) AS period_ms,
        list_sort(list(wait_ms)) AS waits,
        arg_max(profile_id, wait_ms) AS quickest,
        list_sort(list(own.compute)) AS computes,
        list_sort(list(own.input)) AS inputs,
        quantile_disc(off_ms, 0.5) AS typical_off_ms
    FROM waits
    GROUP BY ALL
    HAVING hosts > 1
),
-- Of three hosts the median is slow if two are. Noise often lets one run ahead, but not the same one in every step.
typical AS (
    SELECT
        run_id, capture, aligned_index, hosts, step_ms, period_ms,
        period_ms * getvariable('late') AS margin,
        hosts = 3 AND waits[3] - waits[2] > greatest(margin, waits[2] - waits[1]) AS one_is_ahead,
        count(*) FILTER (one_is_ahead) OVER (PARTITION BY run_id, capture, quickest)
            >= greatest(3, 0.9 * count(*) OVER (PARTITION BY run_id, capture)) AS two_are_slow,
        if(one_is_ahead AND two_are_slow, 1, (hosts + 1) // 2) AS place,
        waits[-place] AS typical_wait_ms,
        computes[place] AS typical_compute_ms,
        inputs[place] AS typical_input_ms,
        -- How much longer than in its quicker steps the typical host neither computes nor exchanges.
        typical_off_ms - quantile_disc(typical_off_ms, 0.25) OVER (PARTITION BY run_id, capture) AS pause_ms
    FROM pods
),
late AS (
    SELECT
        *,
        typical_wait_ms - wait_ms >= margin AND margin > 0 AS is_late,
        avg(is_late::INTEGER) OVER (PARTITION BY profile_id) < getvariable('persistent')
            AND pause_ms >= margin AND typical_wait_ms - wait_ms <= getvariable('common_pause') * pause_ms
            AND own.compute - typical_compute_ms < margin AS is_common_pause
    FROM waits
    JOIN typical USING (run_id, capture, aligned_index)
),
gaps AS (
    SELECT
        *,
        is_late AND is_common_pause IS NOT true AS is_blamed,
        (lead(wait_ms) OVER by_wait - wait_ms) / row_number() OVER by_wait AS shared_gap
    FROM late
    WINDOW by_wait AS (PARTITION BY run_id, capture, aligned_index ORDER BY wait_ms, profile_id)
)
SELECT
    run_id, capture, host, profile_id, step, aligned_index, own.device AS device, hosts, step_ms, wait_ms,
    typical_wait_ms, is_blamed,
    is_blamed AND coalesce(next_wait_ms > (wait_ms + typical_wait_ms) / 2, false) AS is_one_device,
    sum(if(is_blamed, shared_gap, 0)) OVER (
        PARTITION BY run_id, capture, aligned_index ORDER BY wait_ms DESC, profile_id DESC ROWS UNBOUNDED PRECEDING
    ) AS lost_ms,
    own.compute - typical_compute_ms AS extra_compute_ms,
    own.input - typical_input_ms AS extra_input_ms,
    typical_wait_ms - wait_ms - extra_compute_ms - extra_input_ms AS extra_host_ms,
    period_ms
FROM gaps
