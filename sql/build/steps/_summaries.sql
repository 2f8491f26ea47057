-- The figures of `overview`, for each capture and for each of its profiles. `scope` is a `profile_id`, or else empty.
WITH hosts AS (
    SELECT
        run_id, capture, profile_id, counts,
        count(*) FILTER (is_warmup) AS warmup,
        count(*) FILTER (is_steady) AS steady,
        count(*) FILTER (is_whole) AS whole,
        avg(period_ms) FILTER (is_whole) AS mean_period,
        if(steady > 1, 1.4826 * mad(period_ms) FILTER (is_steady), NULL) AS spread,
        max(period_ms - stall_ms, 2) FILTER (is_steady) AS slowest,
        avg(COLUMNS('^(collective|device_to_device|offload|output|input|checkpoint|eval|gc|compile|eager|sync)_ms$'))
            FILTER (is_steady),
        avg(COLUMNS('^(kernel_launch|other|device_compute|host_compute|idle|infeed|outfeed|barrier|period|profiler)_ms$'))
            FILTER (is_steady)
    FROM _periods
    LEFT JOIN (SELECT profile_id, step_index, infeed_ms, outfeed_ms, barrier_ms FROM _host_steps)
        USING (profile_id, step_index)
    LEFT JOIN _profiler_costs USING (profile_id, step_index)
    WHERE step_index IS NOT NULL
    GROUP BY run_id, capture, profile_id, counts
),
wall AS (
    SELECT
        run_id, capture, scope,
        weighted_avg(COLUMNS('_ms$'), steady),
        weighted_avg(mean_period, whole) AS mean_period,
        max(warmup) AS warmup_steps,
        max(steady) AS steady_steps,
        avg(spread) AS spread_ms,
        avg((slowest[1] - slowest[2]) / steady) AS hiccup_ms,
        max(input_ms / nullif(period_ms, 0)) AS input_fraction
    FROM (SELECT *, unnest(if(counts, [profile_id, ''], [profile_id])) AS scope FROM hosts)
    GROUP BY run_id, capture, scope
),
unrecorded AS (
    SELECT run_id, capture, scope, sum(unrecorded_ms) / nullif(sum(period_ms), 0) AS unrecorded_fraction
    FROM (SELECT *, unnest([profile_id, '']) AS scope FROM _periods WHERE is_steady AND counts)
    GROUP BY ALL
),
inside AS (
    SELECT
        run_id, capture, scope,
        count(DISTINCT (step_name, step, recurrence)) AS steps,
        max(source) AS step_source,
        avg(step_ms) AS step_ms,
        median(s.step_ms) AS step_median_ms,
        stddev_samp(s.step_ms) AS step_stddev_ms,
        min(s.step_ms) AS step_min_ms,
        max(s.step_ms) AS step_max_ms
    FROM (SELECT *, unnest(if(counts, [profile_id, ''], [profile_id])) AS scope FROM _host_steps) AS s
    GROUP BY run_id, capture, scope
),
files AS (
    SELECT
        run_id, capture, coalesce(profile_id, '') AS scope,
        bool_or(list_contains(missing_tools, 'step_times')) AS lacks_steps,
        bool_or(profile_id IN (SELECT profile_id FROM _problems WHERE code = 'device_not_read')) AS is_unread,
        sum(coalesce(stepped_ps * greatest(stepping, 1), span_ps::DOUBLE * greatest(devices, 1))) / 1e12 AS device_seconds,
        sum(coalesce(nullif(stepping, 0), devices))::BIGINT AS stepping_devices,
        coalesce(bool_or(hardware <> 'CPU'), false) AND coalesce(max(stepping), 0) = 0 AS has_no_device_steps
    FROM _profiles
    LEFT JOIN (
        SELECT profile_id, count(DISTINCT device) FILTER (device <> 'CPU') AS stepping FROM _device_periods
        WHERE NOT is_sparse_core GROUP BY ALL
    ) USING (profile_id)
    LEFT JOIN (
        SELECT profile_id, sum(period_ps::DOUBLE) AS stepped_ps FROM _periods WHERE step_index IS NOT NULL GROUP BY ALL
    ) USING (profile_id)
    GROUP BY run_id, capture, ROLLUP (profile_id)
)
SELECT
    * EXCLUDE (steps, period_ms, sparse_cores),
    nullif(scope, '') AS profile_id,
    coalesce(sparse_cores, 0) AS sparse_cores,
    coalesce(steps, if(lacks_steps, NULL, 0)) AS steps,
    wall.period_ms AS steady_period_ms,
    mean_period AS period_ms,
    coalesce(unrecorded_fraction >= getvariable('unrecorded'), false) AS lacks_work,
    has_no_device_steps AND NOT coalesce(did_work, false) AS lacks_devices
FROM files
LEFT JOIN inside USING (run_id, capture, scope)
LEFT JOIN wall USING (run_id, capture, scope)
LEFT JOIN unrecorded USING (run_id, capture, scope)
LEFT JOIN _usage USING (run_id, capture, scope)
