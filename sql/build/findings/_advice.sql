-- The advice for each of some rows that have an `id`, a capture, a `kind`, a `cause` and `situations`.
--
-- It is that of the first situation for which a key fits the capture's `_traits`, followed by every sentence under
-- `also` and that situation that fits too. `finding_kinds` describes the keys.
--
-- @macro findings
WITH keys AS (
    SELECT
        kind, place, entry.value AS text, starts_with(entry.key, 'also ') AS is_further,
        regexp_extract(entry.key, '^(?:also )?(.*?)( in |$)', 1) AS situation,
        string_split(regexp_extract(entry.key, ' in (.*)', 1), ', ') AS conditions,
        [each FOR each IN conditions IF each <> '' AND NOT starts_with(each, 'not ')] AS needed,
        [each[5:] FOR each IN conditions IF starts_with(each, 'not ')] AS barred
    FROM (
        SELECT kind, unnest(map_entries(advice)) AS entry, generate_subscripts(map_keys(advice), 1) AS place
        FROM finding_kinds
    )
),
asked AS (
    SELECT id, traits, is_own, if(is_own, kind, cause) AS kind, list_append(situations, 'any') AS situations
    FROM query_table(findings) JOIN _traits USING (run_id, capture), (VALUES (false), (true)) AS sources(is_own)
),
fitting AS (
    SELECT
        id, kind, situation, is_further, place, text,
        (
            list_position(situations, situation), is_own,
            list_append(list_sort([list_position(traits, each) FOR each IN needed]), 1000), -len(barred), place
        ) AS preference
    FROM asked JOIN keys USING (kind)
    WHERE list_contains(situations, situation) AND list_has_all(traits, needed) AND NOT list_has_any(traits, barred)
)
SELECT id, string_agg(text, ' ' ORDER BY is_further, place) AS advice
FROM (
    SELECT *, first((kind, situation, place) ORDER BY is_further, preference) OVER (PARTITION BY id) AS best FROM fitting
)
WHERE (kind, situation) = (best[1], best[2]) AND (is_further OR place = best[3])
GROUP BY id
