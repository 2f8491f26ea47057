-- One row per capture, readable or not, with the time in its folder's name and the time on its clocks.
SELECT
    run_id, run, capture,
    try_strptime(capture[:19], ['%Y_%m_%d_%H_%M_%S', '%Y-%m-%d_%H-%M-%S']) AS named_at,
    make_timestamp(min(start_time_ns) FILTER (status <> 'rejected') // 1000) AS started_at,
    bool_or(status <> 'rejected') AS is_readable
FROM _profiles
GROUP BY run_id, run, capture
