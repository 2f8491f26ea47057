"""The wheel that Dataflow's workers get runs both graphs to their end, with nothing else of podlake in sight."""

import os
import subprocess
import sys
import sysconfig
import tomllib

import pytest
from conftest import EXAMPLES, ROOT, ask
from fleet import upload

from podlake.pipelines.wheel import build_wheel

RUN_A_GRAPH = """
import sys
from datetime import timedelta

import apache_beam as beam
from apache_beam.io.gcp.pubsub import PubsubMessage
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_stream import TestStream

from podlake.pipelines import graphs
from podlake.pipelines.request import Request

site, graph, bucket, *objects = sys.argv[1:]
request = Request.of(f"gs://{bucket}/logs", f"gs://{bucket}/lake")
if graph == "dataflow":
    pipeline = beam.Pipeline("FnApiRunner", PipelineOptions([]))
    graphs.dataflow(pipeline, request, "0" * 16)
else:
    notes = [{"eventType": "OBJECT_FINALIZE", "bucketId": bucket, "objectId": name} for name in objects]
    messages = TestStream().add_elements([PubsubMessage(b"", each) for each in notes], event_timestamp=0)
    beam.io.ReadFromPubSub = lambda **_: messages.advance_watermark_to_infinity()
    pipeline = beam.Pipeline("BundleBasedDirectRunner", PipelineOptions(["--streaming"]))
    graphs.stream(pipeline, request, "projects/p/subscriptions/s", timedelta(minutes=1))
pipeline.run().wait_until_finish()
files = [getattr(module, "__file__", None) for name, module in sys.modules.items() if name.startswith("podlake.")]
assert all(file.startswith(site) for file in files if file)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-compile", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, build_wheel(str(folder))], check=True)
    return folder / "site"


def test_it_has_every_package_and_asks_only_for_what_a_job_needs(site):
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert sorted(f"podlake.{folder.name}" for folder in (site / "podlake").iterdir()) == sorted(packages)
    (metadata,) = (file.read_text() for file in site.glob("podlake-*.dist-info/METADATA"))
    assert ("numba" in metadata, "ruff" in metadata) == (True, False)


@pytest.mark.parametrize("graph", ["dataflow", "stream"])
@pytest.mark.sampled(2)
def test_a_graph_names_the_straggler_of_a_real_pod(site, bucket, graph):
    files = {f"logs/pod/{file.name}": file.read_bytes() for file in (EXAMPLES / "tf-multiworker-straggler").iterdir()}
    upload(bucket, files)
    # Without `site`, the editable podlake is out of sight and only its dependencies are left.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-P", "-c", RUN_A_GRAPH, site, graph, bucket.name, *files]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, cwd=site, check=True)
    assert ask(f"gs://{bucket.name}/lake", "SELECT host, method FROM stragglers") == [("worker1", "replay")]
