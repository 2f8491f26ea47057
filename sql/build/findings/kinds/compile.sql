-- Functions are traced and compiled while the steps run.
--
-- @needs _step_losses.compile
WITH functions AS (
    SELECT profile_id, arg_max(function, ps) AS function
    FROM (
        SELECT profile_id, function, sum(total_ps) AS ps
        FROM _compile_times ANTI JOIN (FROM _periods WHERE is_warmup) USING (profile_id, step_index)
        GROUP BY ALL
    )
    GROUP BY profile_id
)
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, function AS op_name,
    caller_line AS source_line, coalesce(caller, op, function) AS subject,
    coalesce(caller, function || coalesce(' (' || op || ')', ''), 'A function') || ' is compiled ' || coalesce(format(
        'in {} {}{}.', if(len(steps) = 1, 'step', 'steps'), array_to_string(steps[:8], ', '),
        if(len(steps) > 8, format(' and {} more', len(steps) - 8), '')
    ), 'during the recording.') AS evidence,
    [if(all_steps <= 1, 'warm_up', NULL)] AS situations,
    -- One compilation does not show how often it recurs, and without later steps it may be the job's first.
    CASE WHEN all_steps <= 1 THEN 'low' WHEN len(steps) < 2 OR function IS NULL THEN 'medium' END AS confidence,
    'compile' AS threshold, judged_fraction
FROM _step_losses
LEFT JOIN functions USING (profile_id)
LEFT JOIN _called_by USING (profile_id, part)
WHERE part = 'compile'
