-- One row per host and step: the time inside its marker and its work. It lasts as long as on the slowest device.
-- Steps inferred from a program fill each device's whole time, so there the mean is taken: the slowest of each step
-- would add up to more time than has passed.
--
-- recurrence: Tells apart the steps whose number recurs, in a new epoch for instance.
-- counts: The host is the job's own. Beside hosts with accelerators, one without is a coordinator or a data worker.
SELECT
    run_id, capture, profile_id, step_index, step, step_name, source,
    if(source = 'program', avg(duration_ps), max(duration_ps)) / 1e9 AS step_ms,
    avg(infeed_ps) / 1e9 AS infeed_ms,
    avg(outfeed_ps) / 1e9 AS outfeed_ms,
    avg(barrier_ps) / 1e9 AS barrier_ms,
    count(*) FILTER (device <> 'CPU') AS devices,
    row_number() OVER (PARTITION BY profile_id, step_name, step ORDER BY step_index) AS recurrence,
    devices > 0 OR sum(devices) OVER (PARTITION BY run_id, capture) = 0 AS counts
FROM _step_times
WHERE NOT contains(device, 'SparseCore')
GROUP BY run_id, capture, profile_id, step_index, step, step_name, source
