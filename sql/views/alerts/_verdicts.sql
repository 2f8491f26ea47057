-- One row per row of `_levels`: whether a regression is open at that capture.
--
-- It opens when the last one, two or four captures are all slow, and together beyond both the limit and the noise. It
-- closes when two in a row are back, or one is that has fallen by more than the noise. In between it stays as it was.
--
-- baseline: `best`; while a regression is open, as that was when the run was last seen beyond it.
-- allowance: The excess that one capture alone may have.
WITH measured AS (
    SELECT
        l.*,
        ln(1 + t.regression) AS most,
        greatest(most - scatter / 2, scatter / 2) AS back,
        -- Two captures decide. The other two tests ask for more, so that they add few false alerts.
        [
            greatest(most, least(
                (t.noise + if(span = 2, 0.25, 1)) * scatter * sqrt(1 / span + 1 / best.captures), ln(1 + t.most_noise)
            ), sqrt(wander - best.wander))
            FOR span IN [1, 2, 4]
        ] AS allowances,
        greatest(allowances[1], own_noise) AS allowance,
        -- The levels of this capture and of the three before, the newest first.
        list_reverse(list(level) OVER (PARTITION BY run_id ORDER BY position ROWS 3 PRECEDING)) AS recent
    FROM _levels AS l
    CROSS JOIN thresholds AS t
),
tested AS (
    SELECT
        *,
        [each - best.level FOR each IN recent] AS above,
        above[1] > allowance
            OR len(above) > 1 AND list_min(above[:2]) > back AND list_avg(above[:2]) > allowances[2]
            OR len(above) > 3 AND list_min(above) > back AND list_avg(above) > allowances[3] AS is_beyond
    FROM measured
),
anchored AS (
    SELECT *, last_value(if(is_beyond, best, NULL) IGNORE NULLS) OVER (PARTITION BY run_id ORDER BY position) AS anchor
    FROM tested
),
states AS (
    SELECT
        *,
        coalesce(last_value(
            CASE
                WHEN is_beyond THEN true
                WHEN level - anchor.level <= back AND (recent[2] - anchor.level <= back OR recent[2] - level > allowances[1])
                    THEN false
            END IGNORE NULLS
        ) OVER (PARTITION BY run_id ORDER BY position), false) AS is_open
    FROM anchored
)
SELECT run_id, position, level, is_open, is_compared, allowance, if(is_open, anchor, best) AS baseline FROM states
