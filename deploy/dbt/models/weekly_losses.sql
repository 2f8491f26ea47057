-- One row per team, week and kind of finding: the recorded device time that was lost.
{{ config(materialized='table') }}

SELECT
    f.labels ->> 'team' AS team,
    date_trunc('week', f.day)::DATE AS week,
    b.kind,
    count(DISTINCT run_id) AS runs,
    sum(b.lost_fraction * f.device_seconds) AS lost_device_seconds
FROM {{ source('podlake', 'bottlenecks') }} AS b
JOIN {{ source('podlake', 'fleet') }} AS f USING (run_id, capture)
WHERE NOT f.is_duplicate
GROUP BY ALL
