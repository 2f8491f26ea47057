-- The profiles whose recording began after the job's first steps: by the user's step numbers, or because a region of
-- `torch.compile` only ever runs as a later compilation than its first.
SELECT profile_id FROM _step_times WHERE is_numbered GROUP BY profile_id HAVING arg_min(step, step_index) >= 2
UNION
SELECT profile_id FROM _program_runs SEMI JOIN (FROM _setups WHERE is_torch_compiled) USING (profile_id)
GROUP BY profile_id, program HAVING min(try_cast(variant AS INTEGER)) > 0
