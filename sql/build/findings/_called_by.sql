-- One row per profile and phase of `callers`, in the words of a finding.
--
-- caller: The function with its file and line; NULL if Python was not traced.
SELECT
    profile_id, phase AS part, op, source_line AS caller_line,
    function || coalesce(' (' || source_line || ')', '') AS caller
FROM _callers
