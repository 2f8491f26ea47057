-- The two captures of `_chosen` if both are readable, and otherwise neither.
--
-- @macro base_run, new_run, base_capture, new_capture
SELECT side, run_id, run, capture
FROM _chosen(base_run, new_run, base_capture, new_capture)
QUALIFY count(*) FILTER (is_readable) OVER () = 2
