name: podlake_fleet
config-version: 2
profile: podlake_fleet
flags:
  send_anonymous_usage_stats: false
