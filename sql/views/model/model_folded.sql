-- `model_profile` with repeated layers summed: where the names in one scope differ only in their last number, as
-- `block_0` and `block_1` do, they are one row, `block_*`.
--
-- layers: Number of scopes of `model_profile` that it sums.
-- largest_layer: The one of those with the most time; NULL if it sums only one.
-- largest_layer_fraction: That one's share of their time.
-- @show SELECT run, repeat('· ', depth - 1) || name AS scope, nullif(layers, 1) AS layers, total_ms_per_step, fraction,
--   largest_layer, largest_layer_fraction,
--   nullif(forward_ms_per_step, 0) AS forward_ms_per_step,
--   nullif(backward_ms_per_step, 0) AS backward_ms_per_step, nullif(backward_fraction, 0) AS backward_fraction,
--   nullif(recompute_ms_per_step, 0) AS recompute_ms_per_step,
--   nullif(collective_ms_per_step, 0) AS collective_ms_per_step, flops_utilization,
--   if(flops_utilization IS NULL, min_flops_utilization, NULL) AS min_flops_utilization,
--   parse_filename(user_line) AS user_line, capture FROM model_folded WHERE fraction >= 0.005
--   ORDER BY run, capture, position
WITH own AS MATERIALIZED (FROM _scope_costs),
levels AS (
    SELECT
        run_id, capture, scope, depth, names[depth] AS name, names[:depth] AS path,
        [regexp_replace(each, '[_.]?\d+$', '') FOR each IN names[:depth]] AS stems
    FROM (
        SELECT *, string_split(scope, '/') AS names, unnest(range(1, len(names) + 1)) AS depth
        FROM (SELECT DISTINCT run_id, capture, scope FROM own)
    )
),
alike AS (
    SELECT
        run_id, capture, stems, count(DISTINCT path) AS layers,
        if(min(name) = max(name), min(name), regexp_replace(max(name), '\d+$', '*')) AS folded_name
    FROM levels
    GROUP BY ALL
),
named AS MATERIALIZED (
    SELECT
        run_id, capture, scope, layers, array_to_string(path, '/') AS layer,
        string_agg(folded_name, '/') OVER (PARTITION BY run_id, capture, scope ORDER BY depth) AS folded,
        depth = max(depth) OVER (PARTITION BY run_id, capture, scope) AS is_own
    FROM levels
    JOIN alike USING (run_id, capture, stems)
),
costs AS (
    SELECT own.* REPLACE (folded AS scope) FROM own JOIN named USING (run_id, capture, scope) WHERE is_own
),
members AS (
    SELECT run_id, capture, folded, layer, max(layers) AS layers, sum(fraction) AS share
    FROM named JOIN own USING (run_id, capture, scope)
    GROUP BY ALL
),
groups AS (
    SELECT
        run_id, capture, folded AS scope, max(layers) AS layers,
        if(count(*) > 1, first(layer ORDER BY round(share, 12) DESC, layer), NULL) AS largest_layer,
        if(count(*) > 1, max(share) / nullif(sum(share), 0), NULL) AS largest_layer_fraction
    FROM members
    GROUP BY run_id, capture, folded
)
SELECT
    tree.* EXCLUDE (min_flops_utilization, backward_fraction), layers, min_flops_utilization, backward_fraction,
    largest_layer, largest_layer_fraction
FROM _scope_tree('costs') AS tree
JOIN groups USING (run_id, capture, scope)
