-- Device time and time lost: one row per group of captures and kind of finding, and one of kind `all` for each group.
-- `run` and `capture` name the capture that lost the most.
-- A capture that only repeats another counts once.
--
-- dimension: What the group has in common: `fleet` for all captures, `device_type`, `day`, or `label:KEY`.
-- value: The device type, day or label value; NULL for the fleet.
-- kind: The kind of finding, or `all`.
-- captures: Number of captures with such a finding; for `all`, in the group.
-- device_seconds: The recorded device time of the whole group.
-- lost_device_seconds: The part of it that is lost to this kind.
-- lost_fraction: Its share.
-- @show SELECT dimension, value, coalesce(title, kind) AS finding, lost_device_seconds, lost_fraction, device_seconds,
--   captures, run AS worst_run FROM fleet_losses LEFT JOIN finding_kinds USING (kind)
--   ORDER BY dimension <> 'fleet', dimension, value, lost_device_seconds DESC
WITH found AS (
    SELECT run_id, capture, list({kind: kind, share: coalesce(lost_fraction, 0)}) AS kinds, sum(lost_fraction) AS total
    FROM bottlenecks
    GROUP BY ALL
),
grouped AS (
    SELECT
        run_id, run, capture, device_seconds AS seconds,
        list_append(kinds, {kind: 'all', share: least(coalesce(total, 0), 1)}) AS kinds,
        unnest(
            [
                {dimension: 'fleet', value: NULL},
                {dimension: 'device_type', value: device_type},
                {dimension: 'day', value: day::VARCHAR}
            ] || [{dimension: 'label:' || label.key, value: label.value} FOR label IN map_entries(labels)],
            recursive := true
        )
    FROM _captures
    ANTI JOIN _duplicate_captures USING (run_id, capture)
    LEFT JOIN found USING (run_id, capture)
),
losses AS (
    SELECT *, sum(seconds) OVER (PARTITION BY dimension, value) AS device_seconds FROM grouped
)
SELECT
    unnest(arg_max(struct_pack(run_id, run, capture), (round(seconds * share, 12), run, capture))),
    dimension, value, kind,
    count(*) AS captures,
    device_seconds,
    sum(seconds * share) AS lost_device_seconds,
    lost_device_seconds / nullif(device_seconds, 0) AS lost_fraction
FROM (SELECT * EXCLUDE (kinds), unnest(kinds, recursive := true) FROM losses)
GROUP BY dimension, value, kind, device_seconds
