"""What can be checked of `deploy/` without a cloud or a container engine."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import EXAMPLES, PODLAKE, ROOT
from google.cloud import dataflow_v1beta3

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
AS_A_CLASSIC_JOB = {
    "dataflow_flex_template_job": "dataflow_job",
    "container_spec_gcs_path": "template_gcs_path",
    "temp_location": "temp_gcs_location",
}
PLAN = """
mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "a@p.iam.gserviceaccount.com"
      member = "serviceAccount:a@p.iam.gserviceaccount.com"
      name   = "projects/p/serviceAccounts/a@p.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_project_iam_custom_role" {
    defaults = { name = "projects/p/roles/custom" }
  }
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:s@p.iam.gserviceaccount.com" }
  }
}
variables {
  project   = "my-project"
  image_tag = "1"
}
run "least" {
  command = plan
}
run "most" {
  variables {
    streaming    = true
    dumps_bucket = "ours"
    dumps_prefix = "logs"
    loader       = "fetch"
    keep_events  = "90d"
    keep_summaries = "365d"
    notify_secret = "podlake-notify"
    requester_pays = true
    subnetwork   = "regions/us-central1/subnetworks/private"
  }
}
"""


def test_the_image_has_the_pinned_beam_and_names_files_that_exist():
    (pinned,) = re.findall(r"(?m)^apache-beam==(\S+)", (ROOT / "constraints.txt").read_text())
    assert re.findall(r"_sdk:(\S+)", DOCKERFILE) == [pinned]
    assert len(set(re.findall(r"python:?3\.?(\d+)", DOCKERFILE))) == 1
    assert [(ROOT / name).exists() for name in re.findall(r"deploy/\w+\.py", DOCKERFILE)] == [True, True]


def test_the_streaming_job_is_relaunched_by_real_changes_only():
    source = (ROOT / "deploy/terraform/streaming.tf").read_text()
    trigger, job = source.partition('resource "terraform_data"')[2].split('resource "google_dataflow_flex')
    given = dict(re.findall(r"(?m)^  (\w+) += (.*)", job))
    misread = given.keys() & {"temp_location", "staging_location", "machine_type", "max_workers", "num_workers"}
    assert misread == set(re.search(r"ignore_changes += \[(.*)\]", job)[1].split(", "))
    used = {name for key in misread for name in re.findall(r"(?:var|local)\.\w+", given[key])}
    assert {*used, "local.template"} <= set(re.findall(r"(?:var|local)\.\w+", trigger))


def test_the_documented_build_runs_under_the_account_that_terraform_makes():
    docs, terraform = (ROOT / "docs/cloud.md").read_text(), (ROOT / "deploy/terraform/build.tf").read_text()
    assert re.search(r"--service-account \S+/podlake-(\w+)@", docs)[1] in re.findall(r'account\["(\w+)"', terraform)
    assert 'resource "{}" "{}"'.format(*re.search(r"-target=(\w+)\.(\w+)", docs).groups()) in terraform
    assert "CLOUD_LOGGING_ONLY" in (ROOT / "deploy/cloudbuild.yaml").read_text()


@pytest.mark.slow
def test_warming_leaves_nothing_to_compile(tmp_path):
    settings = dict(re.findall(r'(NUMBA_\w+)="?([^"\s]*)', DOCKERFILE)) | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, ROOT / "deploy/warm.py"], env=os.environ | settings, check=True)
    compiled = set((tmp_path / "cache").rglob("*.nbc"))
    sources = [EXAMPLES, *ROOT.parent.glob("shared/profiles/[gjrt]*")]
    subprocess.run([PODLAKE, "ingest", *sources, "--lake", tmp_path / "lake"], env=os.environ | settings, check=True)
    assert compiled == set((tmp_path / "cache").rglob("*.nbc")) != set()


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("terraform") and os.environ.get("TERRAFORM_PLUGINS")),
    reason="needs terraform, and the google provider in the folder $TERRAFORM_PLUGINS",
)
def test_terraform_plans_and_its_requests_fit_dataflows_api(tmp_path):
    def terraform(*words):
        environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
        done = subprocess.run(["terraform", *words], cwd=module, env=environment, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    module = shutil.copytree(ROOT / "deploy", tmp_path / "deploy") / "terraform"
    terraform("fmt", "-check")
    # Only the streaming job needs google-beta. A classic template's job stands in, less the arguments that it lacks.
    for file in module.glob("*.tf"):
        text = re.sub(r'(?ms)^( *)(google-beta =|provider "google-beta") \{.*?^\1\}\n', "", file.read_text())
        text = re.sub(r"(?m)^  (provider|staging_location|launcher_machine_type) += .*\n| staging_location,", "", text)
        for beta, classic in AS_A_CLASSIC_JOB.items():
            text = text.replace(beta, classic)
        file.write_text(text)
    (module / "plan.tftest.hcl").write_text(PLAN)
    terraform("init", "-backend=false", f"-plugin-dir={os.environ['TERRAFORM_PLUGINS']}")
    terraform("validate")
    (state,) = (
        line["test_state"]
        for line in map(json.loads, terraform("test", "-verbose", "-json").splitlines())
        if "test_state" in line
    )
    made = {resource["address"]: resource["values"] for resource in state["root_module"]["resources"]}

    template = dataflow_v1beta3.ContainerSpec.from_json(made["google_storage_bucket_object.template"]["content"])
    body = base64.b64decode(made["google_cloud_scheduler_job.ingest"]["http_target"][0]["body"])
    launch = dataflow_v1beta3.LaunchFlexTemplateRequest.from_json(body).launch_parameter
    assert dict(launch.parameters) == {
        "sources": "gs://ours/logs",
        "lake": "gs://my-project-podlake-lake",
        "loader": "fetch",
        "billing_project": "my-project",
        "sdk_container_image": template.image,
    }
    assert launch.environment.ip_configuration.name == "WORKER_IP_PRIVATE"
    assert launch.environment.launcher_machine_type == "e2-standard-2"
    assert made["google_project_iam_custom_role.machine_types"]["permissions"] == ["compute.machineTypes.get"]
    assert made["google_project_iam_member.scheduler_machine_types"]["role"] == "projects/p/roles/custom"
    kinds = ("project", "storage_bucket", "artifact_registry_repository")
    assert [made[f"google_{kind}_iam_member.builder"]["role"] for kind in kinds] == [
        "roles/logging.logWriter",
        "roles/storage.objectViewer",
        "roles/artifactregistry.writer",
    ]
    (check,) = made["google_cloud_run_v2_job.check[0]"]["template"][0]["template"][0]["containers"]
    assert check["args"] == ["check", "--notify", "--lake", "gs://my-project-podlake-lake"]
    assert check["env"][0]["value_source"][0]["secret_key_ref"][0]["secret"] == "podlake-notify"
    assert made["google_storage_notification.dumps[0]"]["object_name_prefix"] == "logs/"
