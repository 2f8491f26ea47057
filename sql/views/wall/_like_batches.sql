-- Matches the batches of servers, in pairs of `_paces`, which a table holds as the structs `base` and `new`.
--
-- @macro pairs
-- matches: For each group of the new capture's batches that the base has too, the time of its steps in both. They are
--   alike if they have one phase, tokens within 5% and context within 10%. A prefill's time is scaled to its tokens.
-- batch_ratio: The new time of all those steps against the base's; NULL without any.
-- batch_noise: The change of that ratio which chance could explain; NULL if no batch recurs in either capture.
SELECT
    * EXCLUDE (twins, base_ms, new_ms),
    new_ms / base_ms AS batch_ratio,
    if(coalesce(base.spread_fraction, new.spread_fraction) IS NULL OR base_ms IS NULL, NULL, least(
        (SELECT noise FROM thresholds) * least(base.spread_fraction, new.spread_fraction)
            * sqrt(list_sum([m.base_ms ** 2 * (1 / m.steps + 1 / m.base_steps) FOR m IN matches])) / base_ms
            + list_sum([if(new_ms > base_ms, m.new_hiccup_ms, m.base_hiccup_ms) FOR m IN matches]) / base_ms,
        (SELECT most_noise FROM thresholds)
    )) AS batch_noise
FROM (
    SELECT
        *,
        [
            {own: n, others: list_filter(base.batches, lambda b: b.phase = n.phase
                AND coalesce(abs(ln(n.tokens / b.tokens)) <= 0.05, b.tokens IS NOT DISTINCT FROM n.tokens)
                AND coalesce(abs(ln(n.context_tokens / b.context_tokens)) <= 0.1, true))}
            FOR n IN new.batches
        ] AS twins,
        [
            {
                phase: t.own.phase, steps: t.own.steps, base_steps: list_sum([b.steps FOR b IN t.others]),
                new_ms: t.own.steps * t.own.ms, new_hiccup_ms: t.own.steps * t.own.hiccup_ms,
                base_ms: t.own.steps / list_sum([b.steps FOR b IN t.others]) * list_sum([
                    b.steps * b.ms * if(b.phase = 'decode', 1, coalesce(t.own.tokens / b.tokens, 1)) FOR b IN t.others
                ]),
                base_hiccup_ms: t.own.steps * list_avg([b.hiccup_ms FOR b IN t.others])
            }
            FOR t IN twins IF len(t.others) > 0
        ] AS matches,
        list_sum([m.base_ms FOR m IN matches]) AS base_ms,
        list_sum([m.new_ms FOR m IN matches]) AS new_ms
    FROM query_table(pairs)
)
