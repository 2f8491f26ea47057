locals {
  template         = "${local.work}/${google_storage_bucket_object.template.name}"
  ip_configuration = var.subnetwork == null ? "WORKER_IP_PUBLIC" : "WORKER_IP_PRIVATE"
  parameters = merge(
    { sources = local.sources, lake = local.lake, sdk_container_image = local.image },
    var.loader == null ? {} : { loader = var.loader },
    var.requester_pays ? { billing_project = var.project } : {},
  )
}

# Dataflow refuses a job whose name is in use, so a slow ingest is never joined by the next.
resource "google_cloud_scheduler_job" "ingest" {
  name      = "podlake-ingest"
  schedule  = var.ingest_schedule
  time_zone = "Etc/UTC"

  http_target {
    http_method = "POST"
    uri         = "https://dataflow.googleapis.com/v1b3/projects/${var.project}/locations/${var.region}/flexTemplates:launch"
    headers     = { "Content-Type" = "application/json" }
    body = base64encode(jsonencode({
      launchParameter = {
        jobName              = "podlake-ingest"
        containerSpecGcsPath = local.template
        parameters           = local.parameters
        environment = {
          serviceAccountEmail = local.worker.email
          tempLocation        = "${local.work}/batch/temp"
          stagingLocation     = "${local.work}/batch/staging"
          machineType         = var.machine_type
          launcherMachineType = var.launcher_machine_type
          maxWorkers          = var.max_workers
          subnetwork          = var.subnetwork
          ipConfiguration     = local.ip_configuration
        }
      }
    }))

    oauth_token {
      service_account_email = local.scheduler.email
    }
  }
}

resource "google_cloud_run_v2_job" "compact" {
  name                = "podlake-compact"
  location            = var.region
  deletion_protection = false

  template {
    template {
      service_account = local.compactor.email
      timeout         = "14400s"
      max_retries     = 1

      containers {
        image   = local.image
        command = ["podlake"]
        args = concat(
          ["compact", "--lake", local.lake],
          var.keep_events == null ? [] : ["--keep-events", var.keep_events],
          var.keep_summaries == null ? [] : ["--keep-summaries", var.keep_summaries],
        )

        resources {
          limits = { cpu = "2", memory = "4Gi" }
        }
      }
    }
  }
}

resource "google_cloud_scheduler_job" "compact" {
  name      = "podlake-compact"
  schedule  = var.compact_schedule
  time_zone = "Etc/UTC"

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/projects/${var.project}/locations/${var.region}/jobs/${google_cloud_run_v2_job.compact.name}:run"

    oauth_token {
      service_account_email = local.scheduler.email
    }
  }
}
