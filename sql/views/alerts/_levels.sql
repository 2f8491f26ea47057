-- One row per capture of `_series` that is judged, with the best level that its run had held before it. Levels are
-- logarithms of the time for the same work, so their differences are about fractions.
--
-- level: 0 for the run's first capture. Where a change is unknown, it stays as it was.
-- scatter: The standard deviation of a capture's level, from the last 100 changes between captures.
-- wander: The square of the error that has added up in `level`.
-- best: The baseline: its `level`, the number of `captures` that it is the mean of, and the `position` of the last of
--   them. NULL for the first capture.
WITH changes AS MATERIALIZED (
    SELECT
        *,
        coalesce(sum(change) OVER history, 0) AS level,
        coalesce(sum(own_noise ** 2) FILTER (is_by_other_work) OVER history, 0) AS wander
    FROM _changes
    WINDOW history AS (PARTITION BY run_id ORDER BY position)
),
scatters AS (
    SELECT
        run_id,
        -- A drift is no noise, and the largest change may be the regression.
        if(len(recent) > 4, list_median(recent), 0) AS drift,
        -- Four changes of 4% stand in for what a short series cannot tell.
        list_sort([abs(each - drift) FOR each IN recent])[:-2] || [0.04, 0.04, 0.04, 0.04] AS sizes,
        list_median(sizes) AS typical,
        sqrt(list_avg([size ** 2 FOR size IN sizes IF size <= 5 * typical]) / 2) AS scatter
    FROM (SELECT run_id, coalesce(arg_max(change, position, 100), []) AS recent FROM changes GROUP BY run_id)
),
tamed AS (
    SELECT
        *,
        -- One capture that is far quicker than the two before has not held its level yet.
        greatest(level, -quantile_disc(-level, 0.5) OVER (history ROWS 2 PRECEDING) - 3 * scatter) AS tame,
        row_number() OVER history AS so_far
    FROM changes
    JOIN (SELECT run_id, scatter FROM scatters) USING (run_id)
    WHERE role <> 'history'
    WINDOW history AS (PARTITION BY run_id ORDER BY position)
),
held AS (
    SELECT
        *,
        -- The lowest of many means is low by chance, and the more so the fewer captures it has. So they are ranked
        -- with a handicap.
        list_min([
            {
                rank: mean.level + 8 * scatter / sqrt(mean.captures), level: mean.level, captures: mean.captures,
                position: position, wander: wander
            }
            FOR mean IN [
                {captures: least(so_far, 3), level: avg(tame) OVER (history ROWS 2 PRECEDING)},
                {captures: least(so_far, 9), level: avg(tame) OVER (history ROWS 8 PRECEDING)},
                {captures: least(so_far, 27), level: avg(tame) OVER (history ROWS 26 PRECEDING)},
                {captures: least(so_far, 81), level: avg(tame) OVER (history ROWS 80 PRECEDING)}
            ]
        ]) AS mean
    FROM tamed
    WINDOW history AS (PARTITION BY run_id ORDER BY position)
)
SELECT
    run_id, position, level, scatter, own_noise, wander, change IS NOT NULL AS is_compared,
    coalesce(arg_max(mean, position) FILTER (role = 'baseline') OVER earlier, min(mean) OVER earlier) AS best
FROM held
WINDOW earlier AS (PARTITION BY run_id ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
QUALIFY role = 'judged'
