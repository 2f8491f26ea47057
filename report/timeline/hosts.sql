-- The window of each host that a trace holds, with its shift onto the common timeline.
-- It is that of some steps, cut to a time on the capture's clock if one is given.
-- The earliest event that any host could hold comes at 0, since Perfetto drops what is earlier.
WITH windows AS (
    SELECT profile_id, min(start_ps) AS from_ps, max(start_ps + duration_ps) AS until_ps
    FROM steps WHERE step BETWEEN $first_step AND $last_step GROUP BY ALL
),
sizes AS (SELECT profile_id, sum(events)::BIGINT AS events FROM lines GROUP BY ALL),
firsts AS (SELECT profile_id, min(start_ps) AS first_ps FROM events WHERE start_ps < 0 GROUP BY ALL)
SELECT
    row_number() OVER (ORDER BY length(host), host, profile_id) AS window_id,
    profile_id, host, method, events,
    $least_ps::DOUBLE AS least_ps, $first_step::BIGINT AS first_step, $last_step::BIGINT AS last_step,
    greatest(if($whole, -$ever, from_ps), $from_ps::BIGINT - coalesce(offset_ps, 0)) AS from_ps,
    least(if($whole, $ever, until_ps), $until_ps::BIGINT - coalesce(offset_ps, 0)) AS until_ps,
    offset_ps - min(offset_ps + coalesce(first_ps, 0)) OVER () AS shift_ps
FROM clock_offsets
JOIN sizes USING (profile_id)
LEFT JOIN firsts USING (profile_id)
LEFT JOIN windows USING (profile_id)
WHERE capture = $capture AND list_contains($hosts, host) AND events > 0 AND ($whole OR windows.from_ps IS NOT NULL)
ORDER BY window_id
