-- Steps wait for other code on the host, such as logging. Without a device, this includes time that nothing explains.
--
-- @needs _step_losses.host
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    coalesce(subject, 'the code before ' || if(delay = 'gap', call, NULL), 'code on the host that was not recorded')
        AS subject,
    CASE
        WHEN culprit IS NOT NULL THEN 'Steps wait for work on the host, most of all in ' || culprit
        WHEN setup.is_python_traced THEN 'Steps wait for the loop''s own code, outside any function that it calls'
        ELSE 'Steps wait for code on the host that was not recorded'
    END || '.' || coalesce(CASE delay
        WHEN 'pause' THEN format(
            ' It stalls {} for up to {:.3g} ms, most of all in {}, which usually takes {:.2g} ms.',
            if(occurrences = 1, 'once', occurrences || ' times'), longest_ms, call, usual_ms
        )
        WHEN 'gap' THEN format(
            ' For up to {} ms at a time the loop''s thread records nothing, most of all before {}{}.',
            round(longest_ms, 1), call, if(all_steps > 1, format(', in {} of {} steps', call_steps, all_steps), '')
        )
        WHEN 'side_ops' THEN format(
            ' That is {:,} ops{} outside the forward pass, the backward pass and the optimizer.',
            round(occurrences / greatest(all_steps, 1))::BIGINT, if(all_steps > 0, ' a step', '')
        )
    END, '') AS evidence,
    [
        CASE
            WHEN driver_work IS NOT NULL THEN driver_work
            WHEN delay = 'gap' AND is_rare AND NOT setup.is_python_traced THEN 'rare gap'
            WHEN delay <> 'gap' THEN delay
        END,
        CASE
            WHEN culprit IS NOT NULL THEN if(source_line IS NULL AND hardware <> 'CPU', 'op', NULL)
            WHEN setup.is_python_traced THEN 'inline'
            ELSE 'untraced'
        END
    ] AS situations,
    CASE
        -- It may be the job's set-up, or happen only once.
        WHEN all_steps = 0 OR delay = 'pause' AND occurrences = 1 THEN 'low'
        WHEN culprit IS NULL THEN 'medium'
    END AS confidence,
    if(hardware = 'CPU' AND culprit IS NULL AND is_rare IS NOT true, 'unexplained', 'host') AS threshold, judged_fraction
FROM (
    SELECT l.*, d.* EXCLUDE (profile_id, steps), call_steps > 1 AND 2 * call_steps <= all_steps AND 2 * call_ms >= worst_ms AS is_rare
    FROM _step_losses AS l
    LEFT JOIN _main_delays AS d ON d.profile_id = l.profile_id AND 2 * delay_ms >= worst_ms
    WHERE part = 'host'
) AS l
-- Without the device's trace, waiting for the device looks like overhead.
WHERE NOT lacks_devices AND (all_steps > 0 OR hardware <> 'CPU')
    -- What the stages of a pipeline on CPUs do between their messages is the job's work.
    AND NOT (hardware = 'CPU' AND (run_id, capture) IN (SELECT (run_id, capture) FROM _trusted_replays WHERE bubble_ms > 0))
