-- One row per host and period that has an estimate of the profiler's own cost: in all, and in the phases whose
-- findings leave it out. The columns that start with `most` are upper bounds.
SELECT
    profile_id, step_index,
    sum(profiler_ps) / 1e9 AS profiler_ms,
    sum(if(phase = 'launch', profiler_ps, 0)) / 1e9 AS profiler_launch_ms,
    sum(if(phase = 'host', profiler_ps, 0)) / 1e9 AS profiler_host_ms,
    sum(if(phase = 'launch', most_profiler_ps, 0)) / 1e9 AS most_launch_ms,
    sum(if(phase = 'host', most_profiler_ps, 0)) / 1e9 AS most_host_ms
FROM _profiler_times
GROUP BY ALL
