-- Work ends sooner than the host dispatches more: the framework's own overhead.
SELECT
    run_id, capture, l.host, lost_ms_per_step, lost_fraction, steps,
    CASE hardware
        WHEN 'CPU' THEN 'The framework spends the time between ops, on dispatching them.'
        WHEN 'TPU' THEN 'The TPU finishes its programs sooner than the host dispatches them.'
        ELSE 'The ' || device || ' finishes its kernels sooner than the host launches them.'
    END AS evidence,
    CASE WHEN hardware = 'GPU' AND NOT setup.is_xla_compiled THEN [
        if(setup.uses_gpu_graphs, 'graphs', NULL), if(setup.is_torch_compiled, 'compiled kernels', NULL),
        if(setup.has_private_gpu_threads, NULL, 'shared threads'), 'kernels'
    ] ELSE [if(setup.is_torch_compiled, 'compiled', NULL)] END AS situations,
    if(hardware = 'CPU', 'cpu_host', 'launch') AS threshold, judged_fraction
FROM _step_losses AS l
WHERE part = 'launch' AND all_steps > 0
    -- Without the device's trace, waiting for the device looks like overhead.
    AND NOT lacks_devices
