-- Some hosts' transfers take longer than those of their peers, for the same op and bytes.
--
-- @needs _trusted_replays
SELECT
    run_id, capture, if(len(link.hosts) = 1, link.hosts[1], NULL) AS host,
    slow_link_ms AS lost_ms_per_step, slow_link_ms / replayed_ms AS lost_fraction,
    coalesce(link.op_name, link.op) AS op_name,
    if(
        len(link.hosts) = 2, 'the link between ' || array_to_string(link.hosts, ' and '),
        'the links of ' || array_to_string(link.hosts[:8], ', ')
    ) AS subject,
    format(
        'The {} takes {:.1f} times as long {} {}{} as elsewhere{}. Their work is not late.',
        link.kind, link.factor, if(len(link.hosts) = 2, 'between', 'on'),
        if(len(link.hosts) = 2, link.hosts[1] || ' and ' || link.hosts[2], array_to_string(link.hosts[:8], ', ')),
        if(len(link.hosts) > 8, ' and more', ''),
        coalesce(if(link.gb_per_s < 0.1, format(', at {:.3g} MB/s', 1000 * link.gb_per_s), format(', at {:.3g} GB/s', link.gb_per_s)), '')
    ) AS evidence,
    'straggler' AS threshold, lost_fraction AS judged_fraction
FROM _trusted_replays
WHERE lost_ms_per_step > 0
