-- The rows of `workloads`. A pipeline's stage may show no backward pass, so one host that trains is enough.
WITH kinds AS (
    SELECT run_id, capture, list(parallelism ORDER BY total_ps DESC, parallelism) AS parallelism
    FROM (
        SELECT run_id, capture, parallelism, sum(total_ps) AS total_ps FROM _like_calls
        WHERE parallelism IS NOT NULL GROUP BY ALL
    )
    GROUP BY ALL
),
jobs AS (
    SELECT
        run_id, capture, CASE bool_or(trains) WHEN true THEN 'training' WHEN false THEN 'inference' END AS workload,
        min(engine) AS engine
    FROM _setups
    GROUP BY ALL
)
SELECT jobs.*, coalesce(parallelism, []) AS parallelism FROM jobs LEFT JOIN kinds USING (run_id, capture)
