podlake_fleet:
  target: local
  outputs:
    local:
      type: duckdb
      path: fleet.duckdb
