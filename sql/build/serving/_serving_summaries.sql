-- The rows of `serving_summary`, with what `_pace_changes` matches.
--
-- @needs _serving_times
WITH steps AS MATERIALIZED (FROM _serving_steps WHERE NOT is_warmup),
-- Each running request waits once for each step. Where their number is unknown, a step counts once.
waits AS (
    SELECT run_id, capture, ms, requests, sum(requests) OVER (own ORDER BY ms) / sum(requests) OVER own AS share
    FROM (
        SELECT
            run_id, capture, unnest([wall_ms, wall_ms + stall_ms]) AS ms,
            unnest([coalesce(decode_requests, 1) - stalled_requests, stalled_requests]) AS requests
        FROM steps
        WHERE phase IN ('decode', 'mixed')
    )
    WHERE requests > 0
    WINDOW own AS (PARTITION BY run_id, capture)
),
latencies AS (
    SELECT
        run_id, capture, weighted_avg(ms, requests) AS token_ms, min(ms) FILTER (share >= 0.5) AS p50_token_ms,
        min(ms) FILTER (share >= 0.9) AS p90_token_ms, min(ms) FILTER (share >= 0.99) AS p99_token_ms
    FROM waits
    GROUP BY ALL
),
-- Like batches differ by about 2% in their tokens and 5% in their context. The 200 groups with the most time are kept.
groups AS (
    SELECT
        run_id, capture,
        {
            phase: phase, steps: count(*), tokens: avg(tokens), context_tokens: avg(context_tokens), ms: avg(wall_ms),
            hiccup_ms: coalesce((max(wall_ms) - max(wall_ms, 2)[2]) / count(*), 0)
        } AS batch,
        if(count(*) > 1, 1.4826 * mad(wall_ms) / median(wall_ms), NULL) AS spread,
        row_number() OVER (PARTITION BY run_id, capture ORDER BY round(sum(wall_ms), 9) DESC, min(step), min(host)) AS place
    FROM steps
    WHERE wall_ms > 0 AND phase IS NOT NULL
    GROUP BY run_id, capture, phase, round(ln(tokens + 1) / 0.02), round(ln(context_tokens + 1) / 0.05)
    QUALIFY place <= 200
),
alike AS (
    SELECT
        run_id, capture, list(batch ORDER BY place) AS batches,
        weighted_avg(spread, batch.steps - 1) AS spread_fraction
    FROM groups
    GROUP BY ALL
),
sums AS (
    SELECT
        run_id, run, capture, count(*) AS steps,
        1e3 * sum(tokens - decode_tokens) / nullif(sum(wall_ms) FILTER (tokens > decode_tokens), 0) AS prefill_tokens_per_s,
        1e3 * sum(decode_tokens) / nullif(sum(wall_ms) FILTER (decode_tokens > 0), 0) AS decode_tokens_per_s,
        avg(requests) AS mean_requests, max(requests) AS max_requests, avg(s.gap_ms) AS gap_ms,
        sum(s.gap_ms) / nullif(sum(wall_ms) FILTER (s.gap_ms IS NOT NULL), 0) AS gap_fraction,
        if(count(tokens) = count(*), sum(tokens) / count(DISTINCT step), NULL) AS mean_tokens
    FROM steps AS s
    GROUP BY run_id, run, capture
)
FROM sums LEFT JOIN latencies USING (run_id, capture) LEFT JOIN alike USING (run_id, capture)
