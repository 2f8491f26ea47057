-- Turns rows with a `phase` and its `ms` into one row for each value of their other columns, with a column per phase.
--
-- @macro rows
PIVOT query_table(rows)
ON phase IN (
    'compute', 'collective', 'device_to_device', 'offload', 'output', 'input', 'checkpoint', 'eval', 'gc', 'compile',
    'eager', 'sync', 'launch' AS kernel_launch, 'host', 'other'
)
USING coalesce(sum(ms), 0) AS ms
