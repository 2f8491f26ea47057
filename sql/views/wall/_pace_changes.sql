-- Adds the noise to pairs of `_paces`, which a table holds as the structs `base` and `new`.
--
-- @macro pairs
-- noise_ms: The change of the step time that chance could explain; NULL if a capture has only one step. It goes by the
--   steadier capture and by one hiccup of the slower, so a stall that recurs does not widen it, and it has a ceiling.
-- unit: `batches` between servers; `tokens` or `examples`, if both captures are labelled with how many a step has.
-- equal_work_ms: The time that the new capture takes for as many as a step of the base has; without a unit, a step's.
--   NULL for servers that have no batch alike.
-- equal_work_noise_ms: The change of that which chance could explain.
SELECT
    * EXCLUDE (noises, batch_ratio, batch_noise),
    noises[1] AS noise_ms,
    if(unit = 'batches', batch_noise * base.steady_period_ms, noises[2]) AS equal_work_noise_ms
FROM (
    SELECT
        p.*,
        CASE
            WHEN base.served_tokens + new.served_tokens > 0 THEN 'batches'
            WHEN base.tokens_per_step + new.tokens_per_step > 0 THEN 'tokens'
            WHEN base.examples_per_step + new.examples_per_step > 0 THEN 'examples'
            WHEN len(base.batches) > 0 AND len(new.batches) > 0 THEN 'batches'
        END AS unit,
        coalesce(base.tokens_per_step / new.tokens_per_step, base.examples_per_step / new.examples_per_step, 1)
            AS work_ratio,
        if(unit = 'batches', base.steady_period_ms * batch_ratio, new.steady_period_ms * work_ratio) AS equal_work_ms,
        [
            if(
                base.spread_ms IS NULL OR new.spread_ms IS NULL,
                NULL,
                least(
                    t.noise * least(base.spread_ms, new.spread_ms * scale)
                        * sqrt(1 / base.steady_steps + 1 / new.steady_steps)
                        + if(new.steady_period_ms * scale > base.steady_period_ms, new.hiccup_ms * scale, base.hiccup_ms),
                    t.most_noise * base.steady_period_ms
                )
            )
            FOR scale IN [1, work_ratio]
        ] AS noises
    FROM _like_batches(pairs) AS p
    CROSS JOIN thresholds AS t
)
