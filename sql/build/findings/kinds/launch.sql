-- Work ends sooner than the host dispatches more: the framework's own overhead.
--
-- @needs _step_losses.launch
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps, op_name,
    coalesce(source_line, launchers[1].user_line) AS source_line,
    coalesce(subject, array_to_string([each.name FOR each IN launchers], ', '), 'the calls of each step') AS subject,
    CASE hardware
        WHEN 'CPU' THEN 'The framework spends the time between ops, on dispatching them.'
        WHEN 'TPU' THEN 'The TPU finishes its programs sooner than the host dispatches them.'
        ELSE 'The ' || device || ' finishes its kernels sooner than the host launches them.'
    END || coalesce(format(
        ' {} has {:,} of them, of {:.3g} µs on average, and {:.0f}% take under 10 µs. Most come from {}.',
        if(all_steps > 0, 'A step', 'The recording'), round(kernels_per_step)::BIGINT, mean_us, 100 * short_fraction,
        array_to_string([format('{} ({:.0f}%)', each.name, 100 * each.kernels / all_kernels) FOR each IN launchers], ', ')
    ), '') || coalesce(' The host spends the most time in calls of ' || culprit || '.', '') AS evidence,
    [situation] || CASE WHEN hardware = 'GPU' AND NOT setup.is_xla_compiled THEN [
        if(setup.uses_gpu_graphs, 'graphs', NULL), if(setup.is_torch_compiled, 'compiled kernels', NULL),
        if(setup.has_private_gpu_threads, NULL, 'shared threads'), 'kernels'
    ] ELSE [if(setup.is_torch_compiled, 'compiled', NULL)] END AS situations,
    if(all_steps = 0 AND all_kernels < 100, 'low', NULL) AS confidence,
    if(hardware = 'CPU', 'cpu_host', 'launch') AS threshold, judged_fraction
FROM _step_losses AS l
LEFT JOIN _launches USING (profile_id)
WHERE part = 'launch' AND (all_steps > 0 OR hardware <> 'CPU')
    -- Without the device's trace, waiting for the device looks like overhead.
    AND NOT lacks_devices
