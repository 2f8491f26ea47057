# With a secret that holds Apprise URLs, `podlake check --notify` runs on a schedule. The URLs never pass through Terraform.
locals {
  checks  = var.notify_secret == null ? 0 : 1
  checker = one(google_service_account.checker[*])
}

resource "google_service_account" "checker" {
  count        = local.checks
  account_id   = "podlake-checker"
  display_name = "podlake checker"
  depends_on   = [google_project_service.used]
}

resource "google_storage_bucket_iam_member" "checker_reads" {
  count  = local.checks
  bucket = google_storage_bucket.lake.name
  role   = "roles/storage.objectViewer"
  member = local.checker.member
}

# It notes in the lake what it has sent, and can neither replace nor delete anything.
resource "google_storage_bucket_iam_member" "checker_notes" {
  count  = local.checks
  bucket = google_storage_bucket.lake.name
  role   = "roles/storage.objectCreator"
  member = local.checker.member
}

resource "google_secret_manager_secret_iam_member" "checker" {
  count     = local.checks
  secret_id = var.notify_secret
  role      = "roles/secretmanager.secretAccessor"
  member    = local.checker.member
}

resource "google_cloud_run_v2_job" "check" {
  count               = local.checks
  name                = "podlake-check"
  location            = var.region
  deletion_protection = false
  depends_on          = [google_secret_manager_secret_iam_member.checker]

  template {
    template {
      service_account = local.checker.email
      timeout         = "1800s"
      # An open alert fails the execution, and a second try would not close it.
      max_retries = 0

      containers {
        image   = local.image
        command = ["podlake"]
        args    = ["check", "--notify", "--lake", local.lake]

        env {
          name = "PODLAKE_NOTIFY"
          value_source {
            secret_key_ref {
              secret  = var.notify_secret
              version = "latest"
            }
          }
        }

        resources {
          limits = { cpu = "2", memory = "4Gi" }
        }
      }
    }
  }
}

resource "google_cloud_run_v2_job_iam_member" "scheduler_checks" {
  count    = local.checks
  name     = google_cloud_run_v2_job.check[0].name
  location = var.region
  role     = "roles/run.invoker"
  member   = local.scheduler.member
}

resource "google_cloud_scheduler_job" "check" {
  count     = local.checks
  name      = "podlake-check"
  schedule  = var.check_schedule
  time_zone = "Etc/UTC"

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/projects/${var.project}/locations/${var.region}/jobs/${google_cloud_run_v2_job.check[0].name}:run"

    oauth_token {
      service_account_email = local.scheduler.email
    }
  }
}
