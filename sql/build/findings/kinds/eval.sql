-- Steps stop while the model is evaluated.
--
-- @needs _step_losses.eval
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    coalesce(if(setup.framework = 'pytorch' AND source_line IS NULL, NULL, subject), 'evaluation') AS subject,
    'Steps wait for evaluation' || coalesce(', in ' || culprit, '') || '.' AS evidence,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'eval'
