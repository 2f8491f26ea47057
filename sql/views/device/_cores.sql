-- One row per capture, scope and kind of core: the peak rates of one such core, and the time of them all.
--
-- scope: What is summed: one `profile_id`, or empty for the whole capture.
SELECT
    d.run_id, d.capture, coalesce(profile_id, '') AS scope, kind AS core,
    sum(coalesce(launched_span_ps, span_ps)) / 1e6 AS span_us,
    avg(COLUMNS('^peak_'))
FROM _rated_devices AS d
JOIN _device_times USING (profile_id, device)
GROUP BY d.run_id, d.capture, kind, ROLLUP (profile_id)
