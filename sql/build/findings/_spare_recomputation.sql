-- One row per capture whose devices recompute much of the forward pass although their memory has ample room.
--
-- saved: Microseconds of recomputation, on all devices.
-- share: Its share of their op time.
-- op_name: The scope that recomputes the most. `source_line` is its.
-- peak_fraction: The most that any device's memory has held, against its capacity.
WITH peaks AS (
    SELECT run_id, capture, max(greatest(peak_bytes, lifetime_peak_bytes) / nullif(capacity_bytes, 0)) AS peak_fraction
    FROM _memory_peaks
    WHERE NOT regexp_matches(allocator, '(?i)host|cpu')
    GROUP BY ALL
),
scopes AS (
    SELECT
        run_id, capture, scope, user_line, sum(self_ps) / 1e6 AS all_us,
        sum(self_ps) FILTER (pass = 'recompute') / 1e6 AS recomputed_us
    FROM _scope_times
    WHERE placement = 'device'
    GROUP BY ALL
)
SELECT
    run_id, capture, peak_fraction, sum(recomputed_us) AS saved, saved / nullif(sum(all_us), 0) AS share,
    unnest(arg_max({op_name: scope, source_line: user_line}, (coalesce(recomputed_us, 0), scope, user_line)))
FROM scopes
JOIN peaks USING (run_id, capture)
WHERE peak_fraction <= getvariable('memory_ample')
GROUP BY run_id, capture, peak_fraction
HAVING share >= getvariable('recomputed')
