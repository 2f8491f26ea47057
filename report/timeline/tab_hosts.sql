-- The windows for `events.sql`: the hosts of each scene, and the time of each that is drawn.
-- A large pod shows those that findings name, those with the most of the critical path, and one that has neither.
WITH on_path AS (SELECT run_id, capture, scene, host, sum(end_ps - start_ps) AS path_ps FROM _timeline_path GROUP BY ALL),
hosts AS (
    SELECT
        s.run_id, s.capture, s.scene, file, o.profile_id, o.host, method, offset_ps, p.start_ps,
        (p.period_ms * 1e9)::BIGINT AS period_ps, coalesce(list_contains(blamed_hosts, o.host), false) AS is_blamed,
        count(*) OVER own AS hosts,
        row_number() OVER (
            own ORDER BY is_blamed DESC, path_ps DESC NULLS LAST, counts DESC, length(o.host), o.host, o.profile_id
        ) AS place,
        count(*) FILTER (counts) OVER own AS last_place
    FROM _timeline_steps AS s
    JOIN _timeline_offsets AS o USING (run_id, capture)
    LEFT JOIN _timeline_periods AS p ON p.profile_id = o.profile_id AND p.aligned_index = s.aligned_index
    LEFT JOIN on_path AS c ON (c.run_id, c.capture, c.scene, c.host) = (s.run_id, s.capture, s.scene, o.host)
    WHERE s.aligned_index IS NULL OR p.profile_id IS NOT NULL
    WINDOW own AS (PARTITION BY s.run_id, s.capture, s.scene)
    QUALIFY hosts <= $all_hosts OR place < $some_hosts OR place = greatest(last_place, $some_hosts)
)
SELECT
    row_number() OVER (ORDER BY file, scene, NOT is_blamed, length(host), host, profile_id)
        AS window_id,
    file, scene, profile_id, host, method, 0 AS least_ps, -$ever AS first_step, $ever AS last_step,
    offset_ps AS shift_ps,
    -- The time from the first host's start of the step to the last one's end, unless they are far apart.
    coalesce(greatest(min(start_ps + offset_ps) OVER own - offset_ps, start_ps - period_ps), -$ever) AS from_ps,
    coalesce(least(max(start_ps + period_ps + offset_ps) OVER own - offset_ps, start_ps + 2 * period_ps), $ever)
        AS until_ps,
    start_ps IS NULL AS is_whole
FROM hosts
WHERE offset_ps IS NOT NULL
WINDOW own AS (PARTITION BY file, scene)
