-- Transfers, and copies between devices, that no compute hides.
--
-- @needs _step_losses.communication or _trusted_replays
WITH exchanges AS (
    SELECT profile_id, op_name, source_line
    FROM (
        SELECT profile_id, op_name, source_line, op_class, self_ps FROM _hlo_times
        UNION ALL SELECT profile_id, op_name, NULL, op_class, self_ps FROM _op_times
    )
    WHERE op_class IN ('collective', 'copy_device')
    QUALIFY row_number() OVER (PARTITION BY profile_id ORDER BY self_ps DESC, op_name, source_line) = 1
),
estimates AS (
    SELECT
        run_id, capture, lost_ms_per_step, lost_fraction, judged_fraction, steps, x.op_name, x.source_line,
        is_between_slices, is_compared
    FROM _step_losses
    LEFT JOIN exchanges AS x USING (profile_id)
    LEFT JOIN (
        SELECT profile_id, 2 * any_value(stall_ps) > sum(collective_ps) AS is_between_slices
        FROM _step_times
        JOIN (SELECT profile_id, sum(stall_ps) AS stall_ps FROM _slice_exchanges GROUP BY ALL) USING (profile_id)
        GROUP BY ALL
    ) USING (profile_id)
    WHERE part = 'communication'
),
losses AS (
    SELECT
        run_id, capture, e.steps, transfer AS t,
        coalesce(communication_ms, e.lost_ms_per_step) AS lost_ms_per_step,
        coalesce(communication_ms / replayed_ms, e.lost_fraction) AS lost_fraction,
        coalesce(communication_ms / replayed_ms, judged_fraction) AS judged_fraction,
        coalesce(transfer.op_name, e.op_name, transfer.op) AS op_name,
        if(transfer.op_name <> e.op_name, NULL, source_line) AS source_line,
        coalesce(transfer.network = 'between_slices', is_between_slices) AS is_between_slices,
        is_compared AND NOT coalesce(lacks_peers, false) AS is_whole
    FROM estimates AS e
    FULL JOIN _trusted_replays USING (run_id, capture)
)
SELECT
    run_id, capture, lost_ms_per_step, lost_fraction, steps, op_name, source_line,
    transfers AS subject,
    [
        if(is_between_slices, 'between_slices', NULL),
        if(limited_by = 'slow_link', 'slow link', NULL),
        if(coalesce(limited_by = 'small_messages', t.payload_bytes < 2 ** 18), 'small ' || parallelism, NULL), parallelism,
        if(coalesce(limited_by = 'small_messages', t.payload_bytes < 2 ** 18), 'small', NULL),
        if(t.kind IN ('send', 'recv', 'send-recv', 'collective-permute'), 'point_to_point', t.kind)
    ] AS situations,
    concat(
        'No compute hides the transfers between ', if(is_between_slices, 'slices', 'devices'), ', led by ' || op_name,
        ': ' || nullif(concat_ws(
            ' ', nullif(t.kind, 'other'), if(t.kind = 'other', '', 'of ') || CASE
                WHEN t.payload_bytes >= 999.5e6 THEN format('{:.3g} GB', t.payload_bytes / 1e9)
                WHEN t.payload_bytes >= 999.5e3 THEN format('{:.3g} MB', t.payload_bytes / 1e6)
                WHEN t.payload_bytes >= 999.5 THEN format('{:.3g} kB', t.payload_bytes / 1e3)
                ELSE t.payload_bytes || ' B'
            END,
            'among ' || t.group_size || ' devices', 'of the group ' || t.process_group,
            if(t.gb_per_s < 0.1, format('at {:.3g} MB/s', 1000 * t.gb_per_s), format('at {:.3g} GB/s', t.gb_per_s))
        ), ''),
        '.', reason, if(is_whole, '', ' Any other hosts were not recorded, so this may include waits for them.')
    ) AS evidence,
    'communication' AS threshold, judged_fraction
FROM losses
LEFT JOIN _leading_transfers USING (run_id, capture)
LEFT JOIN _leading_groups USING (run_id, capture, op_name)
