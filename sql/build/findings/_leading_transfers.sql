-- One row per capture with collectives: what those serve that block its devices longest. Where a replay names the
-- heaviest transfer, they are the calls of that op.
--
-- is_wide: They mostly carry floats of 32 bits or more.
SELECT
    c.run_id, c.capture, parallelism,
    2 * sum(total_ps) FILTER (element_type IN ('f32', 'f64')) > sum(total_ps) AS is_wide
FROM _like_calls AS c
LEFT JOIN (SELECT run_id, capture, transfer AS t FROM _trusted_replays) AS r USING (run_id, capture)
WHERE t IS NULL OR (c.op, c.kind, c.payload_bytes) IS NOT DISTINCT FROM (t.op, t.kind, t.payload_bytes)
GROUP BY c.run_id, c.capture, parallelism
QUALIFY row_number() OVER (
    PARTITION BY c.run_id, c.capture ORDER BY sum(exposed_ps) DESC, parallelism
) = 1
