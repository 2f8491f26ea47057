-- One row per capture of a server, phase and kernel. It needs no layers, which a graph or a compiled model hides.
--
-- @show SELECT run, phase, name, fraction, self_us, calls, is_expert, capture FROM serving_kernels
--   ORDER BY run, capture, phase, rank
FROM _serving_kernels
