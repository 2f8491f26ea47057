"""Dataflow as far as it can be had without the cloud: its graph run here, and its API as a mock on loopback."""

import json
import re
import runpy
import sys

import pytest
from apache_beam.metrics import MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms import environments
from conftest import ROOT, ask
from fleet import FLEET, POD, POD_VERDICT, VERDICT, clean_holdings, holdings, upload
from google.cloud import dataflow_v1beta3
from proxy import as_json, refusal, serving

from podlake.cli.main import main
from podlake.lake import Lake
from podlake.lake.log import leases
from podlake.pipelines import submit
from podlake.schemas import log
from podlake.transforms.execute import isolation

IMAGE = ["--sdk_container_image=example.invalid/podlake:1", "--sdk_location=container"]
SUBSCRIPTION = "projects/my-project/subscriptions/dumps"


@pytest.fixture
def flags(bucket, tmp_path, monkeypatch):
    """Beam wants credentials even for an emulator. These are never refreshed, so it asks nobody."""
    fake = dict.fromkeys(("client_id", "client_secret", "refresh_token", "token"), "x")
    (tmp_path / "adc.json").write_text(json.dumps(fake | {"type": "authorized_user", "expiry": "2999-01-01T00:00:00Z"}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "adc.json"))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "my-project")
    monkeypatch.setattr(
        "apache_beam.runners.portability.stager.Stager._create_stage_submission_env_dependencies", lambda _: []
    )
    with serving(lambda *_: refusal(403, "no dataflow.jobs.create")) as port:
        yield [
            *("--runner=DataflowRunner", "--project=my-project", "--region=us-central1", "--job_name=podlake"),
            *(f"--temp_location=gs://{bucket.name}/tmp", "--no_auth", f"--dataflow_endpoint=http://localhost:{port}"),
        ]
    isolation.stop_idle()


def run_here(graph):
    for environment in graph.components.environments.values():
        environment.CopyFrom(environments.EmbeddedPythonEnvironment.default().to_runner_api(None))
    return FnApiRunner().run_via_runner_api(graph, PipelineOptions([]))


def staged_graph(bucket):
    (blob,) = (blob for blob in bucket.list_blobs(prefix="tmp") if blob.name.endswith("pipeline.pb"))
    return beam_runner_api_pb2.Pipeline.FromString(blob.download_as_bytes())


def test_the_graph_of_a_dry_run_lists_ingests_and_commits_by_itself(bucket, flags):
    logs, lake = f"gs://{bucket.name}/logs", f"gs://{bucket.name}/lake"
    graph = submit(logs, lake, beam_args=[*flags, *IMAGE, "--dry_run=true"]).job.proto_pipeline
    assert list(bucket.list_blobs()) == []
    steps = graph.components.transforms.values()
    assert [step.unique_name for step in steps if "reshuffle" in step.spec.urn] == ["Spread"]

    upload(bucket, FLEET, "logs/")
    counters = run_here(graph).metrics().query(MetricsFilter().with_namespace("podlake"))["counters"]
    size = sum(len(bytes(content)) for name, content in FLEET.items() if name.endswith(".pb"))
    assert {counter.key.metric.name: counter.result for counter in counters} == {
        "files": 4, "bytes": size, "events": 11, "partial": 0, "rejected": 1
    }  # fmt: skip
    assert holdings(lake) == clean_holdings(FLEET)
    assert run_here(graph).metrics().query(MetricsFilter().with_namespace("podlake"))["counters"] == []
    upload(bucket, POD, "logs/")
    run_here(graph)
    assert ask(lake, VERDICT) == POD_VERDICT
    assert leases.listed(Lake.at(lake)) == []


@pytest.mark.slow
def test_the_command_submits_waits_and_explains(bucket, flags, capsys):
    jobs = []

    def dataflow(method, path, headers, body):
        if method == "POST":
            assert path.startswith("/v1b3/projects/my-project/locations/us-central1/jobs")
            jobs.append(json.loads(body))
            run_here(staged_graph(bucket))
        return as_json({"id": "j1", "currentState": "JOB_STATE_DONE"})

    logs, lake = upload(bucket, FLEET | {"blue/labels.json": b"{"}, "logs/"), f"gs://{bucket.name}/lake"
    with serving(dataflow) as port:
        assert main(["ingest", logs, "--lake", lake, *flags, f"--dataflow_endpoint=http://localhost:{port}"]) == 0
    out, err = capsys.readouterr()
    assert re.search(r"c\.xplane\.pb\n  empty_file: .*Read 4 files of 2 runs.*3 ok, 1 rejected", out, re.DOTALL)
    assert "blue/labels.json: ignored" in err
    assert holdings(lake) == clean_holdings(FLEET)
    (environment,) = (job["environment"] for job in jobs)
    assert "no_use_multiple_sdk_containers" in environment["experiments"]
    assert [package for package in environment["workerPools"][0]["packages"] if package["name"].endswith(".whl")]


def test_a_failed_job_gets_one_line(bucket, flags, capsys):
    logs, lake = upload(bucket, FLEET, "logs/"), f"gs://{bucket.name}/lake"
    with serving(lambda *_: as_json({"id": "j1", "currentState": "JOB_STATE_FAILED"})) as port:
        assert (
            main(["ingest", logs, "--lake", lake, *flags, *IMAGE, f"--dataflow_endpoint=http://localhost:{port}"]) == 2
        )
    assert "podlake: the Dataflow job j1 ended as FAILED" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["LOGS"], "Dataflow refused the job: 403"),
        (["gs://absent/logs"], "gs://absent/logs/: no such bucket"),
        (["."], "can reach only gs://"),
        (["LOGS", "--region="], "needs --region"),
        (["LOGS", "--watch"], "use --subscription"),
        (["LOGS", "--subscription=dumps"], "projects/PROJECT/subscriptions/NAME"),
        (["LOGS", f"--subscription={SUBSCRIPTION}", "--runner=FnApiRunner"], "needs --runner DataflowRunner"),
    ],
)
def test_mistakes_get_one_line(bucket, flags, capsys, words, cause):
    words = [word.replace("LOGS", f"gs://{bucket.name}/logs") for word in words]
    assert main(["ingest", "--lake", f"gs://{bucket.name}/lake", *flags, *IMAGE, *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.slow
def test_the_templates_launcher_takes_every_parameter_and_starts_no_job(bucket, flags, monkeypatch, streaming):
    root = upload(bucket, FLEET, "logs/")
    given = {
        "sources": f"{root}/red,{root}/blue",
        "lake": f"gs://{bucket.name}/lake",
        "run_labels": "site=eu,tier=1",
        "loader": "fetch|next",
        "recompute": "false" if streaming else "true",
        "subscription": SUBSCRIPTION if streaming else "",
        "every": "2m" if streaming else "",
        "billing_project": "ours",
    }
    monkeypatch.setenv("PODLAKE_BILLING_PROJECT", "")
    metadata = dataflow_v1beta3.TemplateMetadata.from_json((ROOT / "deploy/metadata.json").read_text())
    assert [parameter.name for parameter in metadata.parameters] == list(given)
    for parameter in metadata.parameters:
        assert not given[parameter.name] or all(re.fullmatch(rule, given[parameter.name]) for rule in parameter.regexes)
    launcher = [*flags, *IMAGE, f"--template_location=gs://{bucket.name}/job.json", '--labels={"a": "b"}']
    monkeypatch.setattr(sys, "argv", ["template.py", *launcher, *(f"--{k}={v}" for k, v in given.items() if v)])
    runpy.run_path(str(ROOT / "deploy/template.py"), run_name="__main__")

    job = dataflow_v1beta3.Job.from_json(bucket.blob("job.json").download_as_bytes(), ignore_unknown_fields=True)
    assert job.type_.name == ("JOB_TYPE_STREAMING" if streaming else "JOB_TYPE_BATCH")
    graph = staged_graph(bucket)
    if streaming:
        assert SUBSCRIPTION.encode() in graph.SerializeToString()
    else:
        run_here(graph)
        assert len(holdings(given["lake"])["labels"]) == 5
        assert Lake.at(given["lake"]).records(log.PROFILES)["loader_patterns"].to_pylist() == [["fetch|next"]] * 4
