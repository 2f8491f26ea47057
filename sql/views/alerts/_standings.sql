-- One row per run of `_series`: how its last capture there stands against its baseline.
--
-- change_fraction: The growth of the time for the same work; NULL if no capture before has work alike.
-- allowed_fraction: The growth that one capture alone may have.
-- since_position: The capture where the open regression began.
-- base_position: The capture before that, or else before the last, which is most like the baseline.
WITH verdicts AS MATERIALIZED (FROM _verdicts),
latest AS MATERIALIZED (
    SELECT
        run_id,
        unnest(arg_max(struct_pack(position, level, is_open, is_compared, allowance, baseline), position)),
        coalesce(max(position) FILTER (NOT is_open), -1) AS last_closed
    FROM verdicts
    GROUP BY run_id
),
openings AS (
    SELECT run_id, min(v.position) AS opened, arg_min(v.level - l.baseline.level, v.position, 4) AS excesses
    FROM verdicts AS v
    JOIN latest AS l USING (run_id)
    WHERE v.position > last_closed
    GROUP BY run_id
),
onsets AS (
    -- The best fit of a step: from here to the opening, the captures are most in favour of the new level over the old.
    SELECT run_id, arg_max(position, (gain, position)) AS since_position
    FROM (
        SELECT
            run_id, v.position,
            sum(v.level - l.baseline.level - least(excesses[1], list_avg(excesses)) / 2)
                OVER (PARTITION BY run_id ORDER BY v.position DESC) AS gain
        FROM verdicts AS v
        JOIN latest AS l USING (run_id)
        JOIN openings USING (run_id)
        WHERE v.position <= opened AND v.baseline IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY v.position DESC) <= 8
    )
    GROUP BY run_id
),
bases AS (
    SELECT run_id, arg_min(v.position, (round(abs(v.level - l.baseline.level), 9), -v.position)) AS base_position
    FROM verdicts AS v
    JOIN latest AS l USING (run_id)
    LEFT JOIN onsets USING (run_id)
    WHERE v.position <= l.baseline.position AND v.position < coalesce(since_position, l.position)
    GROUP BY run_id
)
SELECT
    run_id, position, is_open, since_position,
    coalesce(base_position, baseline.position) AS base_position,
    if(is_open OR is_compared, exp(level - baseline.level) - 1, NULL) AS change_fraction,
    if(change_fraction IS NULL, NULL, exp(allowance) - 1) AS allowed_fraction
FROM latest
LEFT JOIN onsets USING (run_id)
LEFT JOIN bases USING (run_id)
