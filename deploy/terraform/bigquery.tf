# External tables over the lake's `current/`. They have not been run against BigQuery.
# BigQuery takes each table's columns from its files, so set `bigquery_dataset` only after the first ingest.
locals {
  current_views = [
    "bottlenecks", "fleet", "fleet_costs", "fleet_losses", "labels", "op_stats", "overview", "overview_by_host",
    "problems", "profiles", "steps", "stragglers", "throughput", "trends", "wall_time",
  ]
}

resource "google_bigquery_dataset" "current" {
  count = var.bigquery_dataset == null ? 0 : 1

  dataset_id  = var.bigquery_dataset
  location    = var.region
  description = "The live rows of podlake's main views."
  depends_on  = [google_project_service.used]
}

resource "google_bigquery_table" "current" {
  for_each = toset(var.bigquery_dataset == null ? [] : local.current_views)

  dataset_id          = google_bigquery_dataset.current[0].dataset_id
  table_id            = each.key
  deletion_protection = false # The rows are the lake's.

  external_data_configuration {
    autodetect    = true
    source_format = "PARQUET"
    source_uris   = ["${local.lake}/current/${each.key}/*.parquet"]
  }
}
