-- One row per capture, kind of finding that leaves out the profiler's own cost, and threshold that may judge it.
--
-- profiler_note: A sentence that says how much is left out, if that is 1% of the time.
-- sure_from: The share from which the finding would reach its default threshold even if the profiler had cost the most.
WITH shares AS (
    SELECT
        run_id, capture, p.step_index, period_ms,
        unnest(['launch', 'host']) AS kind,
        unnest([least(profiler_launch_ms, kernel_launch_ms), least(profiler_host_ms, host_ms)]) AS likely_ms,
        unnest([least(most_launch_ms, kernel_launch_ms), least(most_host_ms, host_ms)]) AS most_ms
    FROM _periods AS p
    JOIN _profiler_costs AS c ON c.profile_id = p.profile_id AND c.step_index IS NOT DISTINCT FROM p.step_index
    WHERE is_steady AND counts
),
sums AS (
    SELECT
        run_id, capture, kind,
        avg(likely_ms) FILTER (step_index IS NOT NULL) AS ms,
        sum(likely_ms) / nullif(sum(period_ms), 0) AS fraction,
        sum(most_ms - likely_ms) / nullif(sum(period_ms), 0) AS doubt
    FROM shares
    GROUP BY ALL
)
SELECT
    run_id, capture, kind, threshold,
    CASE WHEN fraction >= 0.01 THEN format(
        ' The profiler''s own cost there, about {}, is left out.',
        coalesce(format('{:.3g} ms a step', ms), format('{:.0f}% of the time', 100 * fraction))
    ) END AS profiler_note,
    CASE WHEN doubt >= 0.01 THEN least_fraction + doubt END AS sure_from
FROM sums, (UNPIVOT (FROM thresholds) ON COLUMNS(*) INTO NAME threshold VALUE least_fraction)
