variable "project" {
  description = "The Google Cloud project."
  type        = string
}

variable "region" {
  description = "Where the buckets and jobs are."
  type        = string
  default     = "us-central1"
}

variable "image_tag" {
  description = "The tag of the podlake image in the repository that this module makes. Give each build a new one."
  type        = string
}

variable "dumps_bucket" {
  description = "An existing bucket that the profilers write to. Without one, this module makes it."
  type        = string
  default     = null
}

variable "dumps_prefix" {
  description = "The folder of that bucket to ingest, without slashes at its ends. By default, all of it."
  type        = string
  default     = ""

  validation {
    condition     = trim(var.dumps_prefix, "/") == var.dumps_prefix && !strcontains(var.dumps_prefix, ",")
    error_message = "The prefix must have no slash at either end, and no comma."
  }
}

variable "ingest_schedule" {
  description = "When the batch job runs, as cron in UTC."
  type        = string
  default     = "0 * * * *"
}

variable "compact_schedule" {
  description = "When the lake is compacted, as cron in UTC."
  type        = string
  default     = "30 */6 * * *"
}

variable "keep_events" {
  description = "How long raw events stay, such as 90d. By default, for ever."
  type        = string
  default     = null
}

variable "keep_summaries" {
  description = "How long captures stay at all, such as 365d. By default, for ever."
  type        = string
  default     = null
}

variable "notify_secret" {
  description = "The id of a secret of this project in Secret Manager that holds Apprise URLs. With it, alerts are sent there."
  type        = string
  default     = null
}

variable "check_schedule" {
  description = "When alerts are looked for, as cron in UTC."
  type        = string
  default     = "40 * * * *"
}

variable "loader" {
  description = "An RE2 pattern for the names of host events that count as waits for input."
  type        = string
  default     = null
}

variable "streaming" {
  description = "Also ingest each dump as it lands. This keeps a worker running."
  type        = bool
  default     = false
}

variable "machine_type" {
  description = "The workers' machine. It needs up to six times the largest dump in memory."
  type        = string
  default     = "n2-highmem-4"
}

variable "launcher_machine_type" {
  description = "The machine that builds a job's graph. Dataflow's own default is an N1, which newer regions lack."
  type        = string
  default     = "e2-standard-2"
}

variable "requester_pays" {
  description = "The dumps' bucket is requester-pays, and this project pays."
  type        = bool
  default     = false
}

variable "max_workers" {
  description = "The most workers that a job scales to."
  type        = number
  default     = 16
}

variable "subnetwork" {
  description = "A subnetwork with Private Google Access, as regions/REGION/subnetworks/NAME. Workers then get no public address. By default they use the network `default`."
  type        = string
  default     = null
}

variable "bigquery_dataset" {
  description = "A data set to make, with an external table for each view in the lake's current/. Set it after the first ingest."
  type        = string
  default     = null
}
