-- One row per host: the kind of delay in `loop_delays` that takes the most of its steady steps.
--
-- call: The call that pauses the longest, or that follows the longest gaps.
-- call_ms: The time that goes with that call.
-- call_steps: The steps in which it does.
WITH calls AS (
    SELECT
        profile_id, delay, call, driver_work, sum(delayed_ps) / 1e9 AS call_ms, sum(occurrences) AS occurrences,
        count(*) AS call_steps, max(longest_ps) / 1e9 AS longest_ms, max(usual_ps) / 1e9 AS usual_ms
    FROM _loop_delays
    ANTI JOIN (FROM _periods WHERE NOT is_steady) USING (profile_id, step_index)
    GROUP BY ALL
),
kinds AS (
    SELECT
        * REPLACE (sum(occurrences) OVER own AS occurrences, max(longest_ms) OVER own AS longest_ms),
        sum(call_ms) OVER own AS delay_ms
    FROM calls
    WINDOW own AS (PARTITION BY profile_id, delay)
)
FROM kinds
JOIN (SELECT profile_id, count(*) AS steps FROM _periods WHERE is_steady GROUP BY ALL) USING (profile_id)
-- Pauses in many different calls show a busy machine, not a cause.
WHERE delay <> 'pause' OR occurrences <= steps OR driver_work IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY profile_id ORDER BY round(delay_ms, 9) DESC, delay, call_ms DESC, call) = 1
