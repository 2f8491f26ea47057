-- One row per aligned step and host with a collective: whether it held the others up, by the replay if there is one.
--
-- @needs _pods
SELECT
    e.* REPLACE (
        coalesce(d.device, e.device) AS device,
        if(r.run_id IS NULL, e.is_blamed, coalesce(d.is_blamed, false)) AS is_blamed,
        if(r.run_id IS NULL, e.is_one_device, coalesce(d.is_one_device, false)) AS is_one_device,
        if(r.run_id IS NULL, e.lost_ms, coalesce(d.lost_ms, 0)) AS lost_ms,
        coalesce(d.extra_compute_ms, e.extra_compute_ms) AS extra_compute_ms,
        coalesce(d.extra_input_ms, e.extra_input_ms) AS extra_input_ms,
        coalesce(d.extra_host_ms, e.extra_host_ms) AS extra_host_ms
    ),
    if(r.run_id IS NULL, 'estimate', 'replay') AS method
FROM _wait_estimates AS e
LEFT JOIN _trusted_replays AS r ON (r.run_id, r.capture) = (e.run_id, e.capture)
LEFT JOIN _host_delays AS d ON (d.profile_id, d.aligned_index) = (e.profile_id, e.aligned_index)
