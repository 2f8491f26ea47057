-- Adds rates and their share of the peaks to rows of costs. `costs` names a table with a capture, a `scope`, a `core`,
-- `is_async_half`, `is_whole`, the cost columns and `total_us`. A row that lacks the FLOPs or the bytes of some of its
-- ops has none of the rates that need them.
--
-- @macro costs
-- gflops_per_s: `flops` over `total_us`: the rate of one core. A whole capture's rates are over its cores' elapsed
--   time, which is less where streams overlap. An asynchronous start or done has none, nor has a total with
--   unknown costs.
-- model_gflops_per_s: `model_flops` over `total_us`.
-- gb_per_s: `bytes_accessed` over `total_us`, in 10^9 bytes.
-- hbm_gb_per_s: `hbm_bytes` over `total_us`.
-- flops_per_byte: Operational intensity.
-- flops_per_hbm_byte: Operational intensity against the main memory alone.
-- hbm_utilization: The main memory's bandwidth against its peak.
-- on_chip_read_utilization: Read bandwidth against its peak, of common or vector memory, whichever is higher.
-- on_chip_write_utilization: The same for writes.
-- bound_by: What is nearest its peak: `compute`, `hbm`, `on_chip_read` or `on_chip_write`; NULL unless the
--   FLOPs, the bytes and both peaks are known.
-- efficiency: That utilisation.
-- peak_gflops_per_s: A core's peak for the types that are multiplied.
-- peak_hbm_gb_per_s: The peak bandwidth of its main memory.
-- ridge_flops_per_byte: The intensity from which the peak FLOP rate can be reached.
-- attainable_gflops_per_s: The FLOP rate if what bounds it ran at its peak.
WITH known_rates AS (
    SELECT
        c.*,
        cores.* EXCLUDE (run_id, capture, scope, core),
        -- An asynchronous op works between its start and its done, so their own time says nothing about its rate.
        nullif(CASE WHEN is_async_half THEN 0 WHEN is_whole THEN coalesce(span_us, total_us) ELSE total_us END, 0)
            AS working_us,
        peak_tflops * coalesce(flops / nullif(flops_as_16bit, 0), 1) * 1e3 AS peak_gflops_per_s,
        flops / working_us / peak_gflops_per_s / 1e3 AS flops_utilization,
        coalesce(with_flops_us, 0) / nullif(with_or_without_flops_us, 0) AS costed_fraction,
        coalesce(coalesce(with_bytes_us, 0) / nullif(with_or_without_bytes_us, 0), 1)
            >= (SELECT costed FROM thresholds) AS has_bytes
    FROM query_table(costs) AS c
    LEFT JOIN _cores AS cores USING (run_id, capture, scope, core)
)
SELECT
    COLUMNS(lambda c: NOT regexp_matches(c, '^(peak|with)_|^(span|working|computing|moving)_us$') AND c NOT IN (
        'is_async_half', 'is_whole', 'is_costed', 'has_bytes', 'flops_as_16bit', 'flops_utilization',
        'min_flops_utilization', 'costed_fraction'
    )),
    flops / computing_us / 1e3 AS gflops_per_s,
    model_flops / computing_us / 1e3 AS model_gflops_per_s,
    bytes_accessed / moving_us / 1e3 AS gb_per_s,
    hbm_bytes / moving_us / 1e3 AS hbm_gb_per_s,
    if(is_costed AND has_bytes, flops / nullif(bytes_accessed, 0), NULL) AS flops_per_byte,
    if(is_costed AND has_bytes, flops / nullif(hbm_bytes, 0), NULL) AS flops_per_hbm_byte,
    flops_utilization,
    hbm_bytes / moving_us / peak_hbm_gb_per_s / 1e3 AS hbm_utilization,
    greatest(cmem_read_bytes / peak_cmem_read_gb_per_s, vmem_read_bytes / peak_vmem_read_gb_per_s)
        / moving_us / 1e3 AS on_chip_read_utilization,
    greatest(cmem_write_bytes / peak_cmem_write_gb_per_s, vmem_write_bytes / peak_vmem_write_gb_per_s)
        / moving_us / 1e3 AS on_chip_write_utilization,
    CASE WHEN flops_utilization IS NOT NULL AND hbm_utilization IS NOT NULL THEN
        greatest(flops_utilization, hbm_utilization, on_chip_read_utilization, on_chip_write_utilization)
    END AS efficiency,
    CASE nullif(efficiency, 0)
        WHEN flops_utilization THEN 'compute'
        WHEN hbm_utilization THEN 'hbm'
        WHEN on_chip_read_utilization THEN 'on_chip_read'
        WHEN on_chip_write_utilization THEN 'on_chip_write'
    END AS bound_by,
    peak_gflops_per_s,
    peak_hbm_gb_per_s,
    peak_gflops_per_s / peak_hbm_gb_per_s AS ridge_flops_per_byte,
    gflops_per_s / nullif(efficiency, 0) AS attainable_gflops_per_s,
    costed_fraction,
    min_flops_utilization
FROM (
    SELECT *, if(is_costed, working_us, NULL) AS computing_us, if(has_bytes, working_us, NULL) AS moving_us
    FROM _covered('known_rates')
)
