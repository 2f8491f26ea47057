"""The ingest on Dataflow. The job lists, reads and commits by itself, so nothing has to wait for it."""

from __future__ import annotations

import logging
import re
import tempfile
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from apache_beam.options import pipeline_options as flags

from podlake.lake import PodlakeError
from podlake.lake.layout import new_id
from podlake.lake.log import leases
from podlake.lake.storage.locations import is_remote, storage_for
from podlake.pipelines import graphs, job_notes
from podlake.pipelines.request import NO_DUMPS, Request
from podlake.pipelines.runner import is_runner, new_pipeline
from podlake.pipelines.summary import Summary, summarise
from podlake.pipelines.wheel import build_wheel

_log = logging.getLogger(__name__)
_ANY_NAME = re.compile(".*", re.DOTALL)
_SUBSCRIPTION = re.compile(r"projects/[^/]+/subscriptions/[^/]+")


def is_chosen(beam_args: Sequence[str]) -> bool:
    """Whether Beam's flags choose the Dataflow runner."""
    return is_runner(flags.PipelineOptions(list(beam_args)), "dataflow")


def only_describes(beam_args: Sequence[str]) -> bool:
    """Whether the flags ask for a job's description, as a template's launcher does, and not for a job."""
    options = flags.PipelineOptions(list(beam_args))
    return bool(
        options.view_as(flags.GoogleCloudOptions).template_location or options.view_as(flags.TestOptions).dry_run
    )


def run(request: Request) -> Summary:
    """Start a batch job, wait for its end, and give its summary."""
    if only_describes(request.beam_args):
        raise PodlakeError("a dry run or a template starts no job to wait for; call `submit` instead")
    result, ingest_id = start(request)
    _log.info("waiting for the Dataflow job %s; it goes on if this is interrupted", result.job_id())
    try:
        result.wait_until_finish()
    except Exception as error:
        if not result.is_in_terminal_state():
            raise PodlakeError(f"lost sight of the Dataflow job {result.job_id()}, which goes on") from error
        job_notes.end(request.lake, ingest_id)
        cause = str(error).strip().splitlines()[-1]
        raise PodlakeError(f"the Dataflow job {result.job_id()} ended as {result.state}: {cause}") from error
    counts = job_notes.listing_counts(request.lake, ingest_id)
    if not (counts.new or counts.unchanged or counts.removed):
        raise PodlakeError(NO_DUMPS)
    return summarise(request.lake, counts, ingest_id)


def start(request: Request) -> tuple[Any, str]:
    """Start a batch job without waiting. Gives Beam's result, and the id that the job's records will bear."""
    ingest_id = f"{new_id():016x}"
    pipeline = _pipeline(request, streaming=False)
    graphs.dataflow(pipeline, request, ingest_id)
    return _launch(pipeline), ingest_id


def stream(request: Request, subscription: str, every: timedelta) -> Any:
    """Start a streaming job on a Pub/Sub subscription, and give Beam's result."""
    if not _SUBSCRIPTION.fullmatch(subscription):
        raise PodlakeError(f"{subscription!r} is no subscription; write projects/PROJECT/subscriptions/NAME")
    if request.recompute:
        raise PodlakeError("a stream sees only new files; use --recompute in a batch ingest")
    pipeline = _pipeline(request, streaming=True)
    graphs.stream(pipeline, request, subscription, every)
    return _launch(pipeline)


def _pipeline(request: Request, streaming: bool) -> Any:
    """An empty pipeline for Dataflow. Raises `PodlakeError` if the request could not run there."""
    options = flags.PipelineOptions(request.beam_args, save_main_session=False)
    if not is_runner(options, "dataflow"):
        raise PodlakeError("this needs --runner DataflowRunner; to follow new files on one machine, use --watch")
    if local := [uri for uri in (*request.sources, request.lake.uri) if not is_remote(uri)]:
        raise PodlakeError(f"{local[0]}: Dataflow's workers can reach only gs:// sources and lakes")
    cloud = options.view_as(flags.GoogleCloudOptions)
    if missing := [name for name in ("project", "region", "temp_location") if not getattr(cloud, name)]:
        raise PodlakeError(f"Dataflow needs {' and '.join(f'--{name}' for name in missing)}")
    try:
        import apache_beam.runners.dataflow.internal.apiclient  # noqa: F401
    except ImportError as error:
        raise PodlakeError("Dataflow's client is not installed; install podlake with its extra `gcp`") from error
    if not options.view_as(flags.TestOptions).dry_run:
        _check_access(request)
    options.view_as(flags.StandardOptions).streaming = streaming
    # One process for each machine, so that one budget covers all its memory. Its children use the other cores.
    options.view_as(flags.DebugOptions).add_experiment("no_use_multiple_sdk_containers")
    return new_pipeline(options)


def _check_access(request: Request) -> None:
    """Raise unless the sources can be listed and the lake written.

    A worker would find the same only after minutes, and say it in a traceback.
    """
    for source in request.sources:
        next(storage_for(source).walk(source, _ANY_NAME), None)  # One page of the listing.
    with leases.held(request.lake.create(), "launch"):
        pass


def _launch(pipeline: Any) -> Any:
    """Submit a pipeline and give Beam's result. Workers without an image of their own get podlake as a wheel."""
    from google.api_core.exceptions import GoogleAPICallError

    setup = pipeline.options.view_as(flags.SetupOptions)
    with tempfile.TemporaryDirectory() as folder:
        if not pipeline.options.view_as(flags.WorkerOptions).sdk_container_image:
            setup.extra_packages = [build_wheel(folder), *(setup.extra_packages or [])]
        try:
            return pipeline.run()
        except GoogleAPICallError as error:
            raise PodlakeError(f"Dataflow refused the job: {' '.join(str(error).split())}") from error
