-- Some hosts hold the others up. A capture has one such finding, for all of them together.
--
-- @needs _stragglers
WITH pods AS (
    SELECT
        run_id, capture,
        sum(s.lost_ms_per_step) AS lost_ms_per_step,
        sum(s.lost_fraction) AS lost_fraction,
        list_sort(list_distinct(flatten(list(blamed_steps)))) AS steps,
        count(*) AS hosts,
        list(host ORDER BY rank) AS names,
        list(host ORDER BY rank) FILTER (rank > 1 AND pattern = 'persistent') AS others,
        arg_min(s, rank) AS top
    FROM _stragglers AS s
    GROUP BY run_id, capture
),
-- The replay counts an optimizer on the CPU as compute. This is how much longer a host's takes than the typical one.
optimizers AS (
    SELECT
        profile_id, op_name AS optimizer,
        filled_ms - quantile_disc(filled_ms, 0.5) OVER (PARTITION BY run_id, capture) AS extra_ms
    FROM _host_causes
    JOIN (SELECT profile_id, run_id, capture FROM _profiles) USING (profile_id)
    WHERE phase = 'offload'
)
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, steps,
    if(top.pattern = 'rotating', NULL, top.host) AS host,
    coalesce(optimizer, op_name) AS op_name, iterator, source_line,
    if(
        top.pattern = 'rotating',
        format('{} hosts take turns to hold the others up: each', hosts),
        format(
            '{}{} holds the others up in {} of {} steps: it', top.host, coalesce(' ' || top.device, ''),
            len(top.blamed_steps), top.steps
        )
    ) || CASE top.cause
        WHEN 'compute' THEN coalesce(' takes longer for ' || optimizer || ' on the CPU.', ' computes more slowly.')
        WHEN 'input' THEN ' waits for ' || coalesce(culprit, 'input') || '.'
        ELSE ' is late on the host' || coalesce(', most of all in ' || culprit, '') || '.'
    END || coalesce(' Slow too: ' || array_to_string(others[:8], ', ') || '.', '') || CASE
        WHEN top.method = 'estimate' THEN ' This is an estimate from each host''s waits, without a replay.'
        WHEN top.pattern <> 'rotating' AND top.alone_ms_per_step < 0.9 * lost_ms_per_step
            THEN format(' Fixing only {} saves {:.0f}% of that time.', top.host, 100 * top.alone_ms_per_step / lost_ms_per_step)
        ELSE ''
    END AS evidence,
    [
        if(optimizer IS NULL, NULL, 'optimizer'),
        if(top.cause = 'input', situation, NULL),
        if(top.cause <> 'input' AND top.pattern = 'persistent' AND bubble_ms > 0, 'stage', NULL),
        if(top.cause = 'compute' AND 'expert' IN parallelism, 'hot expert', NULL),
        if(top.cause = 'compute' AND 'embedding' IN parallelism, 'hot table', NULL),
        if(top.cause = 'host' AND culprit IS NULL AND top.pattern = 'persistent', 'unnamed', NULL),
        top.cause || if(top.pattern = 'persistent' OR top.cause = 'input', '', ' now and then')
    ] AS situations,
    -- The code comes first where it is known: that is what to change, on whichever host.
    concat_ws(
        ' on ', coalesce(optimizer, c.subject),
        if(top.pattern = 'rotating', array_to_string(names[:4], ', ') || if(hosts > 4, ' and more', ''), NULL),
        if(top.pattern = 'rotating', NULL, concat_ws(' ', top.host, top.device))
    ) AS subject,
    CASE
        WHEN top.method = 'estimate' AND top.steps < 3 THEN 'low'
        WHEN top.method = 'estimate' OR top.pattern = 'rotating' OR len(top.blamed_steps) < 3 THEN 'medium'
        WHEN top.cause <> 'compute' AND culprit IS NULL THEN 'medium'
    END AS confidence,
    if(top.cause = 'input', 'input', NULL) AS cause,
    'straggler' AS threshold, top.judged_fraction AS judged_fraction
FROM pods
LEFT JOIN _workloads USING (run_id, capture)
LEFT JOIN (SELECT run_id, capture, bubble_ms FROM _trusted_replays) USING (run_id, capture)
LEFT JOIN optimizers AS o
    ON o.profile_id = top.profile_id AND top.cause = 'compute' AND extra_ms >= 0.5 * top.lost_ms_per_step * top.steps
LEFT JOIN (
    SELECT *, if(phase = 'input', 'input', 'host') AS cause FROM _host_causes WHERE phase <> 'offload'
    QUALIFY row_number() OVER (PARTITION BY profile_id, cause ORDER BY filled_ms DESC, phase) = 1
) AS c
    -- A cause is named only if it explains a quarter of the delay.
    ON (c.profile_id, c.cause) = (top.profile_id, top.cause) AND filled_ms >= 0.25 * top.lost_ms_per_step * top.steps
