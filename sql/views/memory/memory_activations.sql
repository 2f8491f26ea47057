-- One row per device, layer and shape of the activations at the peak. For an XLA program they are from its plan.
--
-- device: The allocator, as in `memory_summary`; for a plan, the first device that runs it.
-- layer: The layer with `*` for its numbers, so that a model's blocks add up; without layers, the op.
-- shape: Their type and shape. In PyTorch, that of an input of the same size nearby; NULL if there is none.
-- tensors: How many there are.
-- bytes: Their size together.
-- fraction: Their share of the device's activations.
-- @show SELECT run, host, device, layer, shape, tensors, bytes, fraction FROM memory_activations
--   ORDER BY run, capture, host, device, bytes DESC
WITH held AS (
    SELECT
        run_id, run, capture, host, profile_id, allocator AS device, scope, op_name,
        coalesce(data_type, '') || shape AS shape, occurrences, allocation_bytes::DOUBLE * occurrences AS bytes
    FROM _memory_holders
    WHERE category = 'activations' AND profile_id NOT IN (SELECT profile_id FROM _planned_uses WHERE category = 'activations')
    UNION ALL BY NAME
    SELECT run_id, run, capture, host, profile_id, device, scope, shape, occurrences, bytes
    FROM _planned_uses
    WHERE category = 'activations'
)
SELECT
    *,
    bytes / nullif(sum(bytes) OVER (PARTITION BY run_id, run, capture, profile_id, device), 0) AS fraction
FROM (
    SELECT
        run_id, run, capture, host, profile_id, device,
        coalesce(regexp_replace(scope, '([_.])\d+\b', '\1*', 'g'), op_name) AS layer, shape,
        sum(occurrences)::BIGINT AS tensors, try_cast(sum(h.bytes) AS BIGINT) AS bytes
    FROM held AS h
    GROUP BY ALL
)
