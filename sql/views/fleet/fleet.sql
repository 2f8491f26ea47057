-- One row per capture with a readable profile: its step time, its worst bottleneck and the state of its data.
--
-- bottleneck: The `kind` of its first finding; NULL if it has none.
-- host: That finding's host.
-- lost_ms_per_step: The time lost to that finding.
-- lost_fraction: That time against the step time.
-- findings: Number of findings.
-- lost_device_seconds: The device time lost to those that are not of `low` confidence; NULL if that is unknown.
-- problems: Number of errors and warnings about its files.
-- verdict: `finding`; `healthy` if there is none; or `cannot_tell` if the recording could not have shown one.
-- verdict_reason: Why, in a sentence.
-- is_latest: It is the latest of its run's readable captures: by the time in the folder's name, or else by its clocks.
-- wasted_devices: The job's devices, times the share of their time that its findings lose, but for those of `low`
--   confidence. Without devices, hosts. NULL if the recording could not have shown a loss, or only shows doubtful ones.
-- rank: 1 for the run to fix first; NULL unless `is_latest`. Runs that waste accelerators lead, by `wasted_devices`.
--   Then come those that waste CPUs, those with other findings, those of which nothing can be told, and the healthy.
--   A run that may run out of memory ranks as if it lost at least a fifth.
-- subject: What its first finding says to change.
-- confidence: How sure that finding is.
-- doubtful_devices: As `wasted_devices`, for the findings of `low` confidence. It only breaks ties in `rank`.
-- waste_basis: How `wasted_devices` is worked out, and from how many recorded devices.
-- is_duplicate: Other captures hold all its profiles too, so leave it out of a sum.
-- unread_capture: The run's newest capture, if none of its files could be read; NULL unless `is_latest`.
-- worst_problem: The message of its first error, or else of its first warning.
-- @show SELECT run, steady_period_ms, coalesce(title, replace(verdict, '_', ' ')) AS verdict, lost_fraction,
--   if(confidence = 'low', confidence, NULL) AS confidence,
--   nullif(wasted_devices, 0) AS wasted_devices, hosts, device_type,
--   nullif(warmup_steps, 0) AS warmup_steps, nullif(problems, 0) AS problems, unread_capture,
--   flops_utilization, if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
--   capture FROM fleet LEFT JOIN (SELECT kind, title FROM finding_kinds) ON kind = bottleneck
--   ORDER BY rank, run, capture
WITH worst AS (
    SELECT
        run_id, run, capture, count(*) AS findings,
        sum(lost_fraction) FILTER (confidence <> 'low') AS all_lost,
        sum(lost_fraction) FILTER (confidence = 'low') AS doubtful_lost,
        if(bool_or(kind = 'memory'), 0.2, 0) AS risk,
        unnest(arg_min(
            struct_pack(bottleneck := kind, host, lost_ms_per_step, lost_fraction, evidence, advice, subject, confidence),
            rank
        ))
    FROM bottlenecks
    GROUP BY run_id, run, capture
),
flaws AS (
    SELECT run_id, run, capture, count(*) AS problems, arg_min(message, (severity, code, host, message)) AS worst_problem
    FROM problems
    WHERE severity <> 'info'
    GROUP BY ALL
),
judged AS (
    SELECT *, CASE
        WHEN lacks_devices IS NULL THEN 'It has not been analysed yet; run `podlake ingest` or `podlake compact`.'
        WHEN steps IS NULL THEN 'The steps have not been computed; run `podlake ingest --recompute`.'
        WHEN is_unread THEN 'podlake does not know the events of its device, so work cannot be told from waiting.'
        WHEN lacks_devices THEN 'No device recorded any work, so waiting for one cannot be told from overhead.'
        WHEN steps = 0 AND (hardware = 'CPU' OR unrecorded_fraction IS NULL)
            THEN 'No steps were found. Mark them, or record several turns of the loop.'
        WHEN steps > 0 AND steady_period_ms IS NULL
            THEN 'Its wall time has not been computed; run `podlake ingest --recompute`.'
        WHEN lacks_work THEN 'The recording lacks much of the GPU''s work; see `podlake show problems`.'
        WHEN is_partial THEN 'Some of the data is missing; see `podlake show problems`.'
    END AS doubt,
    CASE coalesce(steps - warmup_steps, 0)
        WHEN 0 THEN 'Nothing stands out in the recorded work. Without steps, what the loop does between them was not seen.'
        WHEN 1 THEN 'Nothing stands out in its one step. What happens between steps, or now and then, was not seen.'
        ELSE format('Nothing stands out in {} steps.', steps - warmup_steps)
    END AS all_clear
    FROM overview
    LEFT JOIN (
        SELECT run_id, capture, lacks_devices, is_unread, lacks_work, unrecorded_fraction FROM _summaries
        WHERE profile_id IS NULL
    ) USING (run_id, capture)
),
losses AS (
    SELECT
        *,
        CASE WHEN all_lost > 0 THEN least(all_lost, 1) WHEN doubt IS NULL AND doubtful_lost IS NULL THEN 0 END AS lost_share,
        least(coalesce(doubtful_lost, 0), 1 - coalesce(lost_share, 0)) AS doubtful_share
    FROM judged
    LEFT JOIN worst USING (run_id, run, capture)
)
SELECT
    run_id, run, capture, day, started_at, hardware, c.device_type, hosts, devices, steps, step_ms, step_median_ms,
    flops_utilization, device_idle_fraction, bottleneck, host, lost_ms_per_step, lost_fraction, evidence, advice,
    coalesce(findings, 0) AS findings,
    device_seconds,
    device_seconds * lost_share AS lost_device_seconds,
    coalesce(problems, 0) AS problems,
    is_partial, labels, warmup_steps, steady_period_ms,
    CASE WHEN findings > 0 THEN 'finding' WHEN doubt IS NULL THEN 'healthy' ELSE 'cannot_tell' END AS verdict,
    coalesce(evidence, doubt, all_clear) AS verdict_reason,
    is_latest,
    job_devices * lost_share AS wasted_devices,
    if(is_latest, row_number() OVER (
        PARTITION BY is_latest
        ORDER BY CASE WHEN greatest(lost_share, risk) > 0 THEN hardware = 'CPU' END NULLS LAST,
            round(coalesce(job_devices * greatest(lost_share, risk), 0), 9) DESC,
            round(job_devices * doubtful_share, 9) DESC,
            verdict <> 'finding', verdict, run, run_id
    ), NULL) AS rank,
    repeated.run_id IS NOT NULL AS is_duplicate,
    if(is_latest, unread_capture, NULL) AS unread_capture,
    min_flops_utilization, subject, confidence,
    job_devices * doubtful_share AS doubtful_devices,
    if(lost_share > 0, format(
        '{:.0f}% of the time × {:,} {}{}', 100 * lost_share, job_devices,
        CASE hardware WHEN 'CPU' THEN 'host' WHEN 'GPU' THEN 'GPU' WHEN 'TPU' THEN 'TPU core' ELSE 'device' END
            || if(job_devices = 1, '', 's'),
        if(job_devices > recorded_devices, format(', taking all to be like the {:,} recorded', recorded_devices), '')
    ), NULL) AS waste_basis,
    worst_problem
FROM _captures AS c
JOIN _jobs USING (run_id, run, capture)
JOIN losses USING (run_id, run, capture)
LEFT JOIN flaws USING (run_id, run, capture)
LEFT JOIN _duplicate_captures AS repeated USING (run_id, capture)
LEFT JOIN _unread_captures USING (run_id)
