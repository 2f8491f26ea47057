-- Withholds a FLOP utilisation that unknown costs leave open. `rows` names a table with `costed_fraction`, and with a
-- `flops_utilization` that counts only the known FLOPs.
--
-- @macro rows
-- flops_utilization: The FLOPs done in the row's time, against what the peak for their types allows in that time. NULL
--   unless the costs of nearly all its compute are known; see `costed_fraction`.
-- min_flops_utilization: What `flops_utilization` is at least, by the known FLOPs alone. NULL if too few are known.
-- costed_fraction: Share of the compute time whose FLOPs are known. Below 1, sums of FLOPs and bytes are lower bounds.
-- is_costed: Nearly all FLOPs are known.
SELECT
    r.* REPLACE (if(coalesce(costed_fraction, 1) >= t.costed, r.flops_utilization, NULL) AS flops_utilization),
    coalesce(costed_fraction, 1) >= t.costed AS is_costed,
    -- A bound that rounds to 0.0% would read as no work.
    if(is_costed OR (costed_fraction >= t.barely_costed AND r.flops_utilization >= 0.001), r.flops_utilization, NULL)
        AS min_flops_utilization
FROM query_table(rows) AS r
CROSS JOIN thresholds AS t
