-- One row per host that held the others up: by the capture's replay, or else summed from the estimates of its steps.
--
-- @needs _straggler_steps or _trusted_replays
WITH hosts AS (
    SELECT
        run_id, capture, host, profile_id,
        count(*) AS steps,
        list(step ORDER BY aligned_index) FILTER (is_blamed) AS blamed_steps,
        sum(lost_ms) AS total_lost_ms,
        greatest(
            (sum(extra_compute_ms) FILTER (is_blamed), 'compute'),
            (sum(extra_input_ms) FILTER (is_blamed), 'input'),
            (sum(extra_host_ms) FILTER (is_blamed), 'host')
        )[2] AS cause,
        if(count(*) FILTER (is_one_device) > len(blamed_steps) / 2, mode(c.device) FILTER (is_one_device), NULL)
            AS device,
        sum(period_ms / hosts) AS share_of_all_time,
        sum(1 / hosts) AS share_of_all_steps
    FROM _straggler_steps AS c
    WHERE method = 'estimate'
    GROUP BY run_id, capture, host, profile_id
    UNION ALL BY NAME
    SELECT
        r.run_id, r.capture, host, p.profile_id, steps::BIGINT AS steps,
        s.blamed_steps, s.lost_ms * steps AS total_lost_ms, s.cause, s.device, s.alone_ms, s.leading_share,
        steps / len(stragglers) AS share_of_all_steps, share_of_all_steps * replayed_ms AS share_of_all_time,
        'replay' AS method
    FROM (SELECT *, unnest(stragglers) AS s FROM _trusted_replays) AS r
    JOIN _profiles AS p ON p.profile_id = s.profile_id
),
judged AS (
    SELECT
        hosts.*,
        len(blamed_steps) / steps AS share_of_steps,
        share_of_steps >= getvariable('persistent') AS is_mostly_slow,
        max(total_lost_ms) OVER pod < getvariable('persistent') * sum(total_lost_ms) OVER pod AS is_spread,
        CASE
            WHEN steps = 1 THEN 'one_step'
            -- Among many slow hosts, none is the culprit if the slowest is another in every step.
            WHEN max(leading_share) OVER pod < 0.5 AND count(*) OVER pod > 3 AND is_spread THEN 'rotating'
            WHEN is_mostly_slow THEN 'persistent'
            WHEN NOT coalesce(bool_or(is_mostly_slow) OVER pod, false) AND is_spread THEN 'rotating'
            ELSE 'intermittent'
        END AS pattern,
        -- A persistent straggler whose capture began late is taken to have been as slow before.
        total_lost_ms / if(is_mostly_slow, steps, sum(share_of_all_steps) OVER pod) AS lost_ms_per_step,
        sum(total_lost_ms) OVER pod / nullif(sum(share_of_all_time) OVER pod, 0) AS judged_fraction
    FROM hosts
    WINDOW pod AS (PARTITION BY run_id, capture)
    -- Beside a real straggler, a host that was late now and then by chance is not worth a row.
    QUALIFY total_lost_ms > 0
        AND (is_mostly_slow OR pattern = 'rotating' OR total_lost_ms >= 0.1 * max(total_lost_ms) OVER pod)
)
SELECT
    run_id, capture, host, profile_id,
    row_number() OVER (PARTITION BY run_id, capture ORDER BY round(lost_ms_per_step, 9) DESC, host) AS rank,
    cause, pattern, device, share_of_steps, lost_ms_per_step,
    lost_ms_per_step / nullif(steady_period_ms, 0) AS lost_fraction,
    steps, blamed_steps, alone_ms AS alone_ms_per_step, coalesce(method, 'estimate') AS method, judged_fraction
FROM judged
JOIN (SELECT run_id, capture, steady_period_ms FROM _summaries WHERE scope = '') USING (run_id, capture)
