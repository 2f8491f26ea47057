-- One row per finding, ranked within its capture by the step time lost. No time counts in two findings.
--
-- rank: 1 for what to fix first. Findings of `low` confidence come after all others.
-- finding_id: The same in each capture of the run that has this kind of finding with this subject, even if that has
--   moved to another line. `finding_history` says when it was first and last seen.
-- @show SELECT run, rank, title AS finding, host, lost_ms_per_step, lost_fraction, confidence, predicted_step_ms, kind,
--   capture, evidence, advice FROM bottlenecks ORDER BY run, capture, rank
WITH shown AS (
    -- `sql/build/findings/_findings.sql` works these out, once for each capture.
    FROM _findings
    JOIN (UNPIVOT (FROM thresholds) ON COLUMNS(*) INTO NAME threshold VALUE least_fraction) USING (threshold)
    WHERE judged_fraction >= least_fraction AND coalesce(fragmentation >= (SELECT fragmentation FROM thresholds), true)
    -- Only `memory` has several rows, one for each allocator and way to fail.
    QUALIFY row_number() OVER (
        PARTITION BY run_id, capture, kind ORDER BY judged_fraction DESC, threshold, host, evidence
    ) = 1
)
SELECT
    run_id, run, capture,
    row_number() OVER (
        PARTITION BY run_id, run, capture
        ORDER BY confidence = 'low', round(lost_ms_per_step, 9) DESC, round(lost_fraction, 9) DESC, kind
    ) AS rank,
    kind, host, lost_ms_per_step, lost_fraction, is_estimate, op_name, iterator, source_line, steps, evidence, advice,
    title, predicted_step_ms, subject, confidence,
    md5(to_json([run, kind, regexp_replace(subject, '(\.py):\d+|\.\d+\b', '\1', 'g')]))[:16] AS finding_id
FROM shown
