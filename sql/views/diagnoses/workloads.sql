-- One row per capture: whether it trains or infers, and how it is spread over its devices. Advice goes by this.
--
-- @show SELECT run, capture, workload, engine, parallelism FROM workloads ORDER BY run, capture
FROM _workloads
