-- Steps stop while the model is evaluated.
SELECT
    run_id, capture, host, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    if(starts_with(op_name, 'aten::'), 'evaluation', coalesce(subject, 'evaluation')) AS subject,
    'Steps wait for evaluation' || coalesce(', in ' || culprit, '') || '.' AS evidence,
    'stall' AS threshold, judged_fraction
FROM _step_losses
WHERE part = 'eval'
