-- What the server adds to `tab_all.sql`: the one scene that the variables `shown`, `shown_from` and `shown_until` ask
-- for, the events that have the text `sought`, and single events with all that is known of them.
SET VARIABLE shown = []::INTEGER[];
SET VARIABLE shown_from = 0::BIGINT;
SET VARIABLE shown_until = 0::BIGINT;
SET VARIABLE sought = NULL::VARCHAR;

CREATE TEMP VIEW tab_windows AS
SELECT
    window_id, '' AS file, 1 AS scene, host, method, false AS is_whole, 0 AS shift_ps,
    getvariable('shown_from') AS from_ps, getvariable('shown_until') AS until_ps
FROM trace_windows
WHERE list_contains(getvariable('shown'), window_id);

CREATE TEMP VIEW sought_kinds AS
SELECT kind FROM tab_facts
WHERE list_bool_or([
    contains(lower(each), getvariable('sought'))
    FOR each IN [facts.name, facts.long_name, facts.op_name, facts.category, facts.source_line]
]);

CREATE TEMP VIEW sought_events AS
SELECT window_id, event_id, start_ps, end_ps FROM tab_all SEMI JOIN sought_kinds USING (kind) WHERE event_id IS NOT NULL;

-- `tab_slices.sql` joins these with the windows. Merged events are counted by whether they are sought.
CREATE TEMP VIEW tab_shown AS
SELECT *, rowid AS slice_id FROM tab_all WHERE start_ps < getvariable('shown_until') AND end_ps >= getvariable('shown_from');

CREATE TEMP VIEW tab_counted AS
SELECT *, getvariable('sought') IS NOT NULL AND kind IN (FROM sought_kinds) AS counted_as FROM tab_shown;

CREATE TEMP VIEW tab_path AS
SELECT * REPLACE ('' AS file, 1 AS scene) FROM stage_path
WHERE start_ps < getvariable('shown_until') AND end_ps > getvariable('shown_from');

CREATE TEMP TABLE stage_links AS
SELECT window_id::INTEGER AS window_id, from_id, to_id, kind AS link FROM links JOIN trace_windows USING (profile_id);

CREATE TEMP VIEW stage_events AS
SELECT a.*, host, section, track, unnest(facts)
FROM tab_all AS a
JOIN (SELECT track_id::INTEGER AS track_id, host, section, track FROM trace_tracks) USING (track_id)
JOIN tab_facts USING (kind)
WHERE event_id IS NOT NULL
