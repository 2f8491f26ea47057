-- The `stragglers` of the captures that are replayed, and of the others those among some rows of `straggler_steps`.
--
-- @macro compared
-- rank: 1 for the host that cost the most.
-- cause: What it did for longest beyond the typical host: `compute`, `input`, or `host` for anything else.
-- pattern: `persistent`; `rotating` if the blame moves among hosts; or else `intermittent`, as a single step
--   always is.
-- device: The device, if it alone was slow.
-- steps: Number of steps in which the host was compared.
-- blamed_steps: Those in which it held the others up.
-- share_of_steps: Their share, 0 to 1.
-- lost_ms_per_step: Its share of what fixing all the stragglers would save.
-- lost_fraction: That time against the wall time per step.
-- alone_ms_per_step: What fixing only this host would save. NULL in an estimate, and beyond the worst few of a large pod.
-- method: `replay`; or `estimate` from the sum of each host's waits in a step, for which `replays` has the reason.
WITH replays AS MATERIALIZED (FROM _trusted_replays),
hosts AS (
    SELECT
        run_id, run, capture, host, profile_id,
        count(*) AS steps,
        avg(period_ms) AS mean_period_ms,
        list(step ORDER BY aligned_index) FILTER (is_blamed) AS blamed_steps,
        sum(lost_ms) AS total_lost_ms,
        greatest(
            (sum(extra_compute_ms) FILTER (is_blamed), 'compute'),
            (sum(extra_input_ms) FILTER (is_blamed), 'input'),
            (sum(extra_host_ms) FILTER (is_blamed), 'host')
        )[2] AS cause,
        if(count(*) FILTER (is_one_device) > len(blamed_steps) / 2, mode(c.device) FILTER (is_one_device), NULL)
            AS device,
        sum(step_ms / hosts) AS share_of_all_time,
        sum(1 / hosts) AS share_of_all_steps
    FROM query_table(compared) AS c
    ANTI JOIN replays USING (run_id, capture)
    GROUP BY run_id, run, capture, host, profile_id
    UNION ALL BY NAME
    SELECT
        r.run_id, r.run, r.capture, host, p.profile_id, steps::BIGINT AS steps, replayed_ms AS mean_period_ms,
        s.blamed_steps, s.lost_ms * steps AS total_lost_ms, s.cause, s.device, s.alone_ms, s.leading_share,
        steps / len(stragglers) AS share_of_all_steps, share_of_all_steps * replayed_ms AS share_of_all_time,
        'replay' AS method
    FROM (SELECT *, unnest(stragglers) AS s FROM replays) AS r
    JOIN _profiles AS p ON p.profile_id = s.profile_id
),
judged AS (
    SELECT
        hosts.*,
        len(blamed_steps) / steps AS share_of_steps,
        CASE
            -- Among many slow hosts, none is the culprit if the slowest is another in every step.
            WHEN max(leading_share) OVER pod < 0.5 AND count(*) OVER pod > 3
                AND max(total_lost_ms) OVER pod < t.persistent * sum(total_lost_ms) OVER pod THEN 'rotating'
            WHEN share_of_steps >= t.persistent AND steps > 1 THEN 'persistent'
            WHEN max(share_of_steps) OVER pod < t.persistent
                AND max(total_lost_ms) OVER pod < t.persistent * sum(total_lost_ms) OVER pod THEN 'rotating'
            ELSE 'intermittent'
        END AS pattern,
        -- A persistent straggler whose capture began late is taken to have been as slow before.
        total_lost_ms / if(share_of_steps >= t.persistent, steps, sum(share_of_all_steps) OVER pod) AS lost_ms_per_step
    FROM hosts
    CROSS JOIN thresholds AS t
    WINDOW pod AS (PARTITION BY run_id, run, capture)
    QUALIFY sum(total_lost_ms) OVER pod >= t.straggler * sum(share_of_all_time) OVER pod
        -- Beside a real straggler, a host that was late now and then by chance is not worth a row.
        AND (share_of_steps >= t.persistent OR pattern = 'rotating'
            OR total_lost_ms >= 0.1 * max(total_lost_ms) OVER pod)
        AND total_lost_ms > 0
)
SELECT
    run_id, run, capture, host, profile_id,
    row_number() OVER (PARTITION BY run_id, run, capture ORDER BY round(lost_ms_per_step, 9) DESC, host) AS rank,
    cause, pattern, device, share_of_steps, lost_ms_per_step,
    lost_ms_per_step / mean_period_ms AS lost_fraction,
    steps, blamed_steps, alone_ms AS alone_ms_per_step, coalesce(method, 'estimate') AS method
FROM judged
