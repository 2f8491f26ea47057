-- One row per run that `podlake check` would report, with the gravest of its alerts. `capture` is the one that shows it.
--
-- kind: `regression`; `unreadable` or `cannot_judge`, of the newest capture; `finding`, if a sure one is new; or `silent`
--   if profiles have stopped coming.
-- since_capture: The capture where it began.
-- change_fraction: The growth of the time for the same work since the baseline; NULL unless it is a regression.
-- base_capture: A capture at the baseline, to give to `phase_diff` or `model_diff`; NULL likewise.
-- kinds: The kinds of all the run's alerts.
-- message: All of them, in sentences.
-- @show SELECT run, kind, since_capture, change_fraction, message FROM alerts ORDER BY change_fraction DESC, kind, run
SELECT
    run_id, run,
    unnest(arg_min(struct_pack(capture, kind, since_capture, change_fraction, base_capture), (gravity, alert))),
    list(a.kind ORDER BY gravity, alert) AS kinds,
    string_agg(message, ' ' ORDER BY gravity, alert) AS message
FROM _alerts AS a
GROUP BY run_id, run
