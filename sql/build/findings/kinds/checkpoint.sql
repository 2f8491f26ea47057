-- Steps stop while the model is saved. Its copies to the host count here too.
--
-- @needs _step_losses.checkpoint
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    coalesce(nullif(subject, 'checkpoint'), 'the saving of checkpoints') AS subject,
    'Steps wait for checkpoints' || coalesce(', in ' || culprit, '') || '.' AS evidence,
    [if(setup.awaits_checkpoints, 'awaited', NULL)] AS situations,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'checkpoint'
