table_name: fleet
schema: main
main_dttm_col: day
columns:
- {column_name: run, type: VARCHAR, verbose_name: Run}
- {column_name: capture, type: VARCHAR, verbose_name: Capture}
- {column_name: day, type: DATE, verbose_name: Day, is_dttm: true}
- {column_name: device_type, type: VARCHAR, verbose_name: Device type}
- {column_name: hosts, type: BIGINT, verbose_name: Hosts}
- {column_name: steady_period_ms, type: DOUBLE, verbose_name: Time per step (ms)}
- {column_name: min_flops_utilization, type: DOUBLE, verbose_name: FLOPS used (at least)}
- {column_name: device_idle_fraction, type: DOUBLE, verbose_name: Device idle}
- {column_name: verdict, type: VARCHAR, verbose_name: Verdict}
- {column_name: bottleneck, type: VARCHAR, verbose_name: Worst bottleneck}
- {column_name: lost_fraction, type: DOUBLE, verbose_name: Share lost}
- {column_name: device_seconds, type: DOUBLE, verbose_name: Device seconds}
- {column_name: lost_device_seconds, type: DOUBLE, verbose_name: Lost (device seconds)}
- {column_name: rank, type: BIGINT, verbose_name: Rank}
- {column_name: wasted_devices, type: DOUBLE, verbose_name: Wasted devices}
- {column_name: problems, type: BIGINT, verbose_name: Problems}
metrics:
- {metric_name: runs, verbose_name: Runs, expression: COUNT(DISTINCT run_id), d3format: ',d'}
- {metric_name: recorded, verbose_name: Device seconds, expression: SUM(device_seconds) FILTER (WHERE NOT is_duplicate),
  d3format: ',.1f'}
- {metric_name: lost_share, verbose_name: Share lost, expression: 'SUM(lost_device_seconds) FILTER (WHERE NOT is_duplicate)
    / NULLIF(SUM(device_seconds) FILTER (WHERE NOT is_duplicate AND lost_device_seconds IS NOT NULL), 0)',
  d3format: .1%}
- {metric_name: data_problems, verbose_name: Problems, expression: SUM(problems), d3format: ',d'}
uuid: 32dbeec3-ed5e-5272-a71e-eb4ce37d8af8
database_uuid: 6f2b0581-6e34-5ac5-b1bd-9e910908aa27
version: 1.0.0
