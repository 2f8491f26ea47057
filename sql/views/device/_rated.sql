-- Adds rates and their share of the peaks to rows of costs. `costs` names a table with a capture, a `scope`, a `core`,
-- `is_async_half`, the cost columns and `total_us`.
--
-- @macro costs
-- gflops_per_s: `flops` over `total_us`: the rate of one core. An asynchronous start or done has no rates.
-- model_gflops_per_s: `model_flops` over `total_us`.
-- gb_per_s: `bytes_accessed` over `total_us`, in 10^9 bytes.
-- hbm_gb_per_s: `hbm_bytes` over `total_us`.
-- flops_per_byte: Operational intensity.
-- flops_per_hbm_byte: Operational intensity against the main memory alone.
-- flops_utilization: The FLOP rate against a core's peak. That goes by the type that is multiplied. Where
--   streams overlap, a whole capture's is below that of `overview`, as its time here is the sum of its ops'.
-- hbm_utilization: The main memory's bandwidth against its peak.
-- on_chip_read_utilization: Read bandwidth against its peak, of common or vector memory, whichever is higher.
-- on_chip_write_utilization: The same for writes.
-- bound_by: What is nearest its peak: `compute`, `hbm`, `on_chip_read` or `on_chip_write`; NULL without costs.
-- efficiency: That utilisation.
-- peak_gflops_per_s: A core's peak for the types that are multiplied.
-- peak_hbm_gb_per_s: The peak bandwidth of its main memory.
-- ridge_flops_per_byte: The intensity from which the peak FLOP rate can be reached.
-- attainable_gflops_per_s: The FLOP rate if what bounds it ran at its peak.
-- costed_fraction: Share of the compute time whose FLOPs are known, and which the rates cover.
SELECT
    c.* EXCLUDE (working_us, is_async_half, flops_as_16bit, with_flops_us, with_or_without_flops_us, peak_ratio),
    flops / working_us / 1e3 AS gflops_per_s,
    model_flops / working_us / 1e3 AS model_gflops_per_s,
    bytes_accessed / working_us / 1e3 AS gb_per_s,
    hbm_bytes / working_us / 1e3 AS hbm_gb_per_s,
    flops / nullif(bytes_accessed, 0) AS flops_per_byte,
    flops / nullif(hbm_bytes, 0) AS flops_per_hbm_byte,
    flops / working_us / (peak_tflops * peak_ratio) / 1e6 AS flops_utilization,
    hbm_bytes / working_us / peak_hbm_gb_per_s / 1e3 AS hbm_utilization,
    greatest(cmem_read_bytes / peak_cmem_read_gb_per_s, vmem_read_bytes / peak_vmem_read_gb_per_s)
        / working_us / 1e3 AS on_chip_read_utilization,
    greatest(cmem_write_bytes / peak_cmem_write_gb_per_s, vmem_write_bytes / peak_vmem_write_gb_per_s)
        / working_us / 1e3 AS on_chip_write_utilization,
    greatest(flops_utilization, hbm_utilization, on_chip_read_utilization, on_chip_write_utilization) AS efficiency,
    CASE nullif(efficiency, 0)
        WHEN flops_utilization THEN 'compute'
        WHEN hbm_utilization THEN 'hbm'
        WHEN on_chip_read_utilization THEN 'on_chip_read'
        WHEN on_chip_write_utilization THEN 'on_chip_write'
    END AS bound_by,
    peak_tflops * peak_ratio * 1e3 AS peak_gflops_per_s,
    peak_hbm_gb_per_s,
    peak_gflops_per_s / peak_hbm_gb_per_s AS ridge_flops_per_byte,
    gflops_per_s / nullif(efficiency, 0) AS attainable_gflops_per_s,
    coalesce(with_flops_us, 0) / nullif(with_or_without_flops_us, 0) AS costed_fraction
FROM (
    -- An asynchronous op works between its start and its done, so their own time says nothing about its rate.
    SELECT
        *,
        if(is_async_half, NULL, nullif(total_us, 0)) AS working_us,
        coalesce(flops / nullif(flops_as_16bit, 0), 1) AS peak_ratio
    FROM query_table(costs)
) AS c
LEFT JOIN _cores USING (run_id, capture, scope, core)
