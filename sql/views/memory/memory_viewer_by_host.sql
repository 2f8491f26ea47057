-- The `memory_viewer` of each profile. Hosts that run different stages or shapes have different plans.
--
-- padding_fraction: The share of the peak that is padding.
-- @show SELECT run, host, program, peak_bytes, padding_fraction, parameter_bytes, output_bytes, memory_space
--   FROM memory_viewer_by_host ORDER BY run, capture, host, peak_bytes DESC
SELECT *, 1 - unpadded_peak_bytes / nullif(peak_bytes, 0) AS padding_fraction FROM _program_peaks
