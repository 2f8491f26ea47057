-- One row per host, steady step and part of its wall time, in the parts that `overview` has.
--
-- part: A column of `overview`.
-- ms: The step's time in it.
UNPIVOT (FROM _periods WHERE is_steady AND counts AND step_index IS NOT NULL)
ON device_compute_ms, host_compute_ms, collective_ms, device_to_device_ms, offload_ms, output_ms, input_ms,
    checkpoint_ms, eval_ms, gc_ms, compile_ms, eager_ms, sync_ms, kernel_launch_ms, other_ms
INTO NAME part VALUE ms
