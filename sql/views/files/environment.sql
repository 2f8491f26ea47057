-- One row per fact that a profile records about its host and software, such as `jax_version`.
--
-- name: The fact's name.
-- value: Its value, as text, with `***` for any secret.
-- @show SELECT run, host, name, value FROM environment ORDER BY run, capture, host, name
SELECT DISTINCT
    s.run_id, s.run, s.capture, s.host, profile_id, name,
    coalesce(text_value, int_value::VARCHAR, uint_value::VARCHAR, double_value::VARCHAR) AS value
FROM _plane_stats AS s
JOIN _planes USING (profile_id, plane_id)
WHERE device IS NULL AND bytes_value IS NULL
