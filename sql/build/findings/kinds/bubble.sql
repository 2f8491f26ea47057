-- A pipeline's stages would wait for each other even if none were slow and transfers took no time.
--
-- @needs _trusted_replays
SELECT
    run_id, capture, bubble_ms AS lost_ms_per_step, bubble_ms / replayed_ms AS lost_fraction,
    format(
        'Each stage works for {} ms of a step, and waits for {} ms while the pipeline fills and drains.',
        round(work_ms, if(work_ms < 10, 3, 1)), round(bubble_ms, if(work_ms < 10, 3, 1))
    ) AS evidence,
    'the pipeline''s schedule' AS subject,
    -- The wait for a stage that was not recorded would pass for the bubble.
    if(lacks_peers, 'medium', NULL) AS confidence,
    'bubble' AS threshold, lost_fraction AS judged_fraction
FROM _trusted_replays
WHERE lost_ms_per_step > 0
