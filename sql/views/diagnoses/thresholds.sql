-- One row of the limits that decide which findings and changes show. To change one in a connection,
-- `UPDATE thresholds SET ...`.
--
-- @table editable
-- input: Share of step time from which waiting for input is a finding, and a capture is `input_bound`.
-- straggler: Share of step time that late hosts must cost together for any to be listed; the same for slow links.
-- compile: Share of step time from which compiling is a finding.
-- communication: The same for collectives and copies between devices that no compute hides.
-- output: The same for copies to the host, and for offloading.
-- launch: The same for a device's wait for its work to be dispatched.
-- host: The same for other work on the host, for eager ops, and for a device's idle time that nothing explains.
-- cpu_host: The same for dispatching on a host without devices, where busy cores cause some in any run.
-- eager: The same for dispatching eager ops, if most op time is eager.
-- ops: Share of step time that a change to some ops must promise to be a finding.
-- memory_full: Share of an allocator's capacity from which its peak is a finding.
-- memory_tight: Share of the capacity from which fragmentation matters.
-- fragmentation: Fragmentation at the peak from which it is a finding then.
-- noise: Number of standard errors that a change must exceed.
-- regression: Growth of the step time from which a capture is flagged in `trends`.
-- op_change: Share of the step time that an op must gain or lose to count as changed.
-- stall: Share of wall time from which checkpoints, evaluation or garbage collection are a finding.
-- unexplained: The same for time in no named code, on a host without devices.
-- outlier: How many times longer than the median a step must be to be in `outlier_steps`.
-- most_noise: The largest share of the step time that can count as noise.
-- bubble: Share of step time from which a pipeline's bubble is a finding.
-- costed: Share of a total's time that must have known costs for it to have rates, an intensity and a `bound_by`.
-- barely_costed: The same for it to have a `min_flops_utilization`.
-- memory_growth: Share of its peak that an allocator must gain in each step for that to be a finding.
SELECT COLUMNS(*)::DOUBLE FROM (
    SELECT
        0.05 AS input,
        0.05 AS straggler,
        0.03 AS compile,
        0.15 AS communication,
        0.05 AS output,
        0.1 AS launch,
        0.1 AS host,
        0.3 AS cpu_host,
        0.02 AS eager,
        0.1 AS ops,
        0.9 AS memory_full,
        0.7 AS memory_tight,
        0.5 AS fragmentation,
        3 AS noise,
        0.05 AS regression,
        0.005 AS op_change,
        0.05 AS stall,
        0.2 AS unexplained,
        1.5 AS outlier,
        0.2 AS most_noise,
        0.1 AS bubble,
        0.99 AS costed,
        0.05 AS barely_costed,
        0.001 AS memory_growth
)
