-- Device time and time lost: one row per group of captures and kind of finding, and one of kind `all` for each group.
-- `run` and `capture` name the capture that lost the most.
-- A capture that only repeats another counts once, and a finding of `low` confidence not at all.
--
-- dimension: What the group has in common: `fleet` for all captures, `device_type`, `day`, or `label:KEY`.
-- value: The device type, day or label value; NULL for the fleet, and for the captures whose day is unknown.
-- kind: The kind of finding, or `all`.
-- captures: Number of captures with such a finding; for `all`, in the group.
-- device_seconds: The recorded device time of the whole group.
-- lost_device_seconds: The part of it that is lost to this kind, at least; NULL if no capture could be judged.
-- lost_fraction: Its share of `judged_device_seconds`.
-- judged_device_seconds: The device time of the group's captures that could have shown a loss.
-- unjudged_captures: Number of the group's other captures, whose loss is unknown.
-- @show SELECT dimension, value, coalesce(title, kind) AS finding, lost_device_seconds, lost_fraction, device_seconds,
--   captures, nullif(unjudged_captures, 0) AS unjudged_captures, run AS worst_run
--   FROM fleet_losses LEFT JOIN finding_kinds USING (kind)
--   ORDER BY dimension <> 'fleet', dimension, value, lost_device_seconds DESC
WITH found AS (
    SELECT run_id, capture, list({kind: kind, share: lost_fraction}) AS kinds
    FROM bottlenecks
    WHERE confidence <> 'low'
    GROUP BY ALL
),
grouped AS (
    SELECT
        run_id, run, capture, device_seconds AS seconds, lost_device_seconds IS NOT NULL AS is_judged,
        list_append(
            [{kind: each.kind, lost: device_seconds * coalesce(each.share, if(is_judged, 0, NULL))} FOR each IN kinds],
            {kind: 'all', lost: lost_device_seconds}
        ) AS kinds,
        unnest(
            [
                {dimension: 'fleet', value: NULL},
                {dimension: 'device_type', value: device_type},
                {dimension: 'day', value: day::VARCHAR}
            ] || [{dimension: 'label:' || label.key, value: label.value} FOR label IN map_entries(labels)],
            recursive := true
        )
    FROM fleet
    LEFT JOIN found USING (run_id, capture)
    WHERE NOT is_duplicate
),
losses AS (
    SELECT
        *,
        sum(seconds) OVER own AS device_seconds,
        sum(if(is_judged, seconds, 0)) OVER own AS judged_device_seconds,
        count(*) FILTER (NOT is_judged) OVER own AS unjudged_captures
    FROM grouped
    WINDOW own AS (PARTITION BY dimension, value)
)
SELECT
    unnest(arg_max(struct_pack(run_id, run, capture), (round(coalesce(lost, -1), 12), run, capture))),
    dimension, value, kind,
    count(*) AS captures,
    device_seconds,
    sum(lost) AS lost_device_seconds,
    lost_device_seconds / nullif(judged_device_seconds, 0) AS lost_fraction,
    judged_device_seconds, unjudged_captures
FROM (SELECT * EXCLUDE (kinds), unnest(kinds, recursive := true) FROM losses)
GROUP BY dimension, value, kind, device_seconds, judged_device_seconds, unjudged_captures
