terraform {
  required_version = ">= 1.7"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.0"
    }
    google-beta = {
      source  = "hashicorp/google-beta"
      version = "~> 7.0"
    }
  }
}

provider "google" {
  project = var.project
  region  = var.region
}

provider "google-beta" {
  project = var.project
  region  = var.region
}

locals {
  dumps_bucket = coalesce(var.dumps_bucket, one(google_storage_bucket.dumps[*].name))
  sources      = trimsuffix("gs://${local.dumps_bucket}/${var.dumps_prefix}", "/")
  lake         = "gs://${google_storage_bucket.lake.name}"
  work         = "gs://${google_storage_bucket.work.name}"
  image        = "${var.region}-docker.pkg.dev/${var.project}/${google_artifact_registry_repository.images.repository_id}/podlake:${var.image_tag}"
}

resource "google_project_service" "used" {
  for_each = toset(["artifactregistry", "bigquery", "cloudbuild", "cloudscheduler", "compute", "dataflow", "iam", "logging", "pubsub", "run", "storage"])

  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_artifact_registry_repository" "images" {
  repository_id = "podlake"
  location      = var.region
  format        = "DOCKER"
  depends_on    = [google_project_service.used]
}

resource "google_storage_bucket" "dumps" {
  count = var.dumps_bucket == null ? 1 : 0

  name                        = "${var.project}-podlake-dumps"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
}

# No lifecycle rule: only `podlake compact` knows which of a lake's files can go.
resource "google_storage_bucket" "lake" {
  name                        = "${var.project}-podlake-lake"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
}

resource "google_storage_bucket" "work" {
  name                        = "${var.project}-podlake-work"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true

  soft_delete_policy {
    retention_duration_seconds = 0
  }

  # A streaming job's staged files must outlive this, so they lie elsewhere.
  lifecycle_rule {
    condition {
      age            = 14
      matches_prefix = ["batch/"]
    }
    action {
      type = "Delete"
    }
  }
}

# What `gcloud dataflow flex-template build` would write.
resource "google_storage_bucket_object" "template" {
  bucket       = google_storage_bucket.work.name
  name         = "templates/podlake-${var.image_tag}.json"
  content_type = "application/json"
  content = jsonencode({
    image    = local.image
    sdkInfo  = { language = "PYTHON" }
    metadata = jsondecode(file("${path.module}/../metadata.json"))
  })
}
