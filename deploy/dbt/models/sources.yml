version: 2

sources:
  - name: podlake
    description: The live rows of podlake's main views, as plain Parquet.
    config:
      meta:
        external_location: "{{ env_var('PODLAKE_LAKE') }}/current/{name}/*.parquet"
    tables:
      - name: fleet
      - name: bottlenecks
        columns:
          - name: run_id
            data_tests:
              - relationships:
                  arguments: { to: "source('podlake', 'fleet')", field: run_id }
