-- One row per capture of a server: the time per output token, the tokens in a second, the batches and the host's gap.
--
-- @show SELECT run, token_ms, p99_token_ms, decode_tokens_per_s, prefill_tokens_per_s, mean_requests, gap_ms, steps,
--   capture FROM serving_summary ORDER BY run, capture
SELECT * EXCLUDE (mean_tokens, batches, spread_fraction) FROM _serving_summaries
