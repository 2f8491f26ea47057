-- Who waits for whom: one row per host and host that it waited for in collectives, in the steps after the warm-up.
-- Times are means over the host's steps and devices that have a collective. They include what compute hides.
--
-- @show SELECT run, host, awaited_host, waiting_ms_per_step, transfer_ms_per_step, calls, capture FROM host_waits
--   ORDER BY run, capture, round(waiting_ms_per_step, 9) DESC, host, awaited_host
FROM _host_waits
