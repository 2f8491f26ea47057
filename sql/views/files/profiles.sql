-- One row per file: a host's profile, and the environment that it ran in.
--
-- started_at: When the recording began, in UTC, if the file says.
-- capture_position: Counts the run's captures in time, from 1; NULL if no file of the capture could be read.
-- process_rank: The process's global rank in a distributed PyTorch job.
-- span_ms: Length of the recording.
-- @show SELECT run, host, status, events, span_ms, device_type, devices, capture FROM profiles
--   ORDER BY run, capture, host
SELECT
    run_id, run, capture, host, profile_id, uri, status, hardware, device_type, devices, recorded_host,
    make_timestamp(start_time_ns // 1000) AS started_at,
    start_time_ns,
    span_ps / 1e9 AS span_ms,
    events, size_bytes, run_uri, ingested_at, analysis_version, loader_patterns, events_dropped_at,
    position AS capture_position,
    rank AS process_rank, world_size
FROM _profiles
LEFT JOIN _history USING (run_id, run, capture)
