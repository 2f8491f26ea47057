-- One row per host that held the others up. A capture of one host has none.
--
-- @show SELECT run, host, cause, pattern, share_of_steps, lost_ms_per_step, lost_fraction, alone_ms_per_step,
--   device, method, capture FROM stragglers ORDER BY run, capture, rank
SELECT * EXCLUDE (judged_fraction) FROM _stragglers WHERE judged_fraction >= (SELECT straggler FROM thresholds)
