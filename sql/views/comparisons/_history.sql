-- Orders the captures of each run that have a readable profile: by the times in their folders' names, which is how
-- people list them, or else by their clocks.
--
-- position: Counts the run's captures in time, from 1.
SELECT
    run_id, run, capture,
    row_number() OVER (PARTITION BY run_id, run ORDER BY coalesce(named_at, started_at) NULLS FIRST, capture) AS position
FROM _dated_captures
WHERE is_readable
