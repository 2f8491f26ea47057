slice_name: Captures
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [rank, run, capture, device_type, hosts, steady_period_ms, device_idle_fraction, min_flops_utilization, verdict,
    bottleneck, lost_fraction, wasted_devices, problems]
  order_by_cols: ['["rank", true]']
  row_limit: 1000
  include_search: true
  allow_render_html: false
  show_cell_bars: false
  column_config:
    steady_period_ms: {d3NumberFormat: ',.3~r', d3SmallNumberFormat: ',.3~r'}
    device_idle_fraction: {d3NumberFormat: .1%, d3SmallNumberFormat: .1%}
    min_flops_utilization: {d3NumberFormat: .1%, d3SmallNumberFormat: .1%}
    lost_fraction: {d3NumberFormat: .1%, d3SmallNumberFormat: .1%}
    wasted_devices: {d3NumberFormat: ',.3~r', d3SmallNumberFormat: ',.3~r'}
uuid: 22b359a2-c5a3-56dd-80b5-66eb6f80f196
dataset_uuid: 32dbeec3-ed5e-5272-a71e-eb4ce37d8af8
version: 1.0.0
