-- One row per host and phase: what fills the most of it. A tf.data iterator comes before the code around it.
--
-- situation: The key of the advice that fits it.
WITH blame AS (SELECT *, profile_id AS scope FROM _steady_blame),
iterators AS (
    SELECT
        profile_id, 'input' AS phase, long_name AS op_name, iterator, 'the tf.data iterator ' || iterator AS culprit,
        iterator AS subject, filled_ms, 'tf_data ' || if(starts_with(pipeline, 'Device'), 'to_device', iterator_class) AS situation
    FROM (
        SELECT *, sum(blocking_ps) OVER (PARTITION BY profile_id, pipeline) / 1e9 AS filled_ms FROM _tf_data_iterators
    )
    WHERE blocking_ps > 0
    -- A device's pipeline only passes on what a host's makes.
    QUALIFY row_number() OVER (
        PARTITION BY profile_id
        ORDER BY starts_with(pipeline, 'Device'), filled_ms DESC, blocking_ps DESC, long_name DESC
    ) = 1
),
code AS (
    SELECT
        scope AS profile_id, phase, op_name, culprit, source_line, filled_ms,
        if(phase = 'input' AND loader IN ('workers', 'no_workers') AND source_line IS NULL, 'the DataLoader', function)
            || coalesce(' (' || source_line || ')', '') AS subject,
        CASE
            WHEN phase = 'input' THEN coalesce(loader, 'loader')
            -- The only library call that is named within a jitted call is the transfer of its arguments.
            WHEN phase = 'launch' AND framework = 'jax' AND source_line IS NULL AND library_call IS NOT NULL THEN 'arguments'
            ELSE 'named'
        END AS situation
    FROM _culprits('blame')
    LEFT JOIN _setups ON profile_id = scope
)
FROM (FROM iterators UNION ALL BY NAME FROM code)
QUALIFY row_number() OVER (PARTITION BY profile_id, phase ORDER BY filled_ms * if(iterator IS NULL, 1, 2) DESC) = 1
