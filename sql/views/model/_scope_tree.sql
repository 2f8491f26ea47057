-- Sums rows of `_scope_costs` into a tree: one row for each scope, and for each scope around one.
--
-- @macro costs
-- scope: The names of the layer and of those around it, joined by `/`. Ops in none are under a name in brackets.
-- parent: The scope around it; NULL at the top.
-- name: The last of its names.
-- depth: The number of its names.
-- position: Its place when the tree is listed, with the largest child first.
-- total_ms_per_step: Op time per step and device, children included; NULL without steps. Without devices it is per
--   host, and summed over threads.
-- self_ms_per_step: The part in no child.
-- fraction: Its share of the op time per step, children included; without steps, of all op time.
-- forward_ms_per_step: The part of the total in the forward pass.
-- backward_ms_per_step: The part in the backward pass.
-- recompute_ms_per_step: The part that repeats the forward pass to save memory.
-- optimizer_ms_per_step: The part that updates the weights.
-- other_ms_per_step: The rest.
-- collective_ms_per_step: The part of the total in collectives, whatever their pass.
-- flops_per_step: Floating-point operations per step and device; at least so many if `costed_fraction` is below 1.
-- gflops_per_s: Its FLOPs over its op time in steps; without steps, over all of it. NULL unless nearly all are known.
-- total_us: Its op time in the whole recording, summed over devices. At depth 1, this adds up to `op_stats`.
-- self_us: The part in no child.
-- user_line: The line of the user's code that has the most time in it.
-- backward_fraction: The share of its own total that is in the backward pass; NULL without steps.
WITH spread AS (
    SELECT *, names[:depth] AS path, depth = len(names) AS is_own
    FROM (SELECT *, string_split(scope, '/') AS names, unnest(range(1, len(names) + 1)) AS depth FROM query_table(costs))
),
by_line AS (
    SELECT
        run_id, run, capture, placement, path, user_line,
        sum(self_us) AS line_us,
        sum(fraction) AS fraction,
        sum(self_us * is_own::INTEGER) AS own_us,
        sum(ms_per_step) AS total_ms_per_step,
        sum(ms_per_step * is_own::INTEGER) AS self_ms_per_step,
        sum(if(pass = 'forward', 1, 0) * ms_per_step) AS forward_ms_per_step,
        sum(if(pass = 'backward', 1, 0) * ms_per_step) AS backward_ms_per_step,
        sum(if(pass = 'recompute', 1, 0) * ms_per_step) AS recompute_ms_per_step,
        sum(if(pass = 'optimizer', 1, 0) * ms_per_step) AS optimizer_ms_per_step,
        sum(if(pass = 'other', 1, 0) * ms_per_step) AS other_ms_per_step,
        sum(COLUMNS('^(collective_ms_per_step|flops.*|rated_us|compute_us|costed_us|at_peak_us)$'))
    FROM spread
    GROUP BY ALL
),
nodes AS (
    SELECT
        run_id, run, capture, placement, path,
        sum(COLUMNS('_per_step$|^(line|own|rated|compute|costed|at_peak)_us$|^flops$|^fraction$')),
        arg_max(user_line, (round(by_line.fraction, 12), user_line)) AS top_line
    FROM by_line
    GROUP BY run_id, run, capture, placement, path
),
-- A node is listed by the sizes of the scopes on the way to it.
orders AS (
    SELECT run_id, capture, own AS path, list((-round(fraction, 12), path[-1]) ORDER BY len(path)) AS listing
    FROM (SELECT run_id, capture, path AS own, unnest([path[:n] FOR n IN range(1, len(path) + 1)]) AS prefix FROM nodes)
    JOIN (SELECT run_id, capture, path, path AS prefix, fraction FROM nodes) USING (run_id, capture, prefix)
    GROUP BY run_id, capture, own
),
rated_nodes AS (
    SELECT
        *, at_peak_us / nullif(rated_us, 0) AS flops_utilization, costed_us / nullif(compute_us, 0) AS costed_fraction
    FROM nodes
)
SELECT
    run_id, run, capture, placement,
    array_to_string(path, '/') AS scope,
    nullif(array_to_string(path[:-2], '/'), '') AS parent,
    path[-1] AS name,
    len(path) AS depth,
    row_number() OVER (PARTITION BY run_id, run, capture ORDER BY listing) AS position,
    fraction,
    COLUMNS('_per_step$'),
    if(is_costed, flops / nullif(rated_us, 0) / 1e3, NULL) AS gflops_per_s,
    flops_utilization,
    costed_fraction,
    line_us AS total_us,
    own_us AS self_us,
    top_line AS user_line,
    min_flops_utilization,
    backward_ms_per_step / nullif(total_ms_per_step, 0) AS backward_fraction
FROM _covered('rated_nodes')
JOIN orders USING (run_id, capture, path)
