-- One row per profile and phase of `callers`, in the words of a finding.
--
-- caller: The function after its file and line; NULL if Python was not traced.
-- phrase: The same as a sentence names it.
SELECT
    profile_id, phase AS part, op, source_line AS caller_line,
    nullif(concat_ws(' ', source_line, function), '') AS caller,
    function || coalesce(' (' || source_line || ')', '') AS phrase
FROM _callers
