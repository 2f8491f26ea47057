"""Records a profile of running workers, through their profiler servers.

The call is made here and not by TensorFlow's client, which in 2.22 drops the tracer levels, does not say which
workers failed, and needs a folder that all of them can write to.
"""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

import grpc

from podlake.lake import PodlakeError
from podlake.lake.storage.locations import absolute, storage_for
from podlake.schemas.proto import profiler_pb2

_log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"(?:grpc://)?((?:[\w.-]+|\[[0-9a-fA-F:.]+\]):\d{1,5})")
_TPU_NAME = re.compile(r"[a-z][a-z0-9-]*")
_TPU_PROFILER_PORT = 8466
_CONNECT_SECONDS = 5
_COLLECT_SECONDS = 600  # A server answers only once it has gathered its events, which can take minutes.


@dataclass(frozen=True)
class CaptureResult:
    """The outcome of a recording: its folder, the files written there, and the workers that failed."""

    folder: str
    files: list[str]
    failures: dict[str, str]  # Why each of the other addresses gave no profile.


def resolve(targets: Iterable[str], zone: str | None = None, project: str | None = None) -> list[str]:
    """The `host:port` of each worker. A target is one such, several with commas between, or a Cloud TPU's name."""
    addresses = []
    for target in (part for each in targets for part in each.split(",")):
        if found := _ADDRESS.fullmatch(target):
            addresses.append(found[1])
        elif _TPU_NAME.fullmatch(target) and zone and project:
            addresses += _tpu_workers(target, zone, project)
        else:
            raise PodlakeError(f"{target!r} is not HOST:PORT; a Cloud TPU's name needs --zone and --project")
    return list(dict.fromkeys(addresses))


def _tpu_workers(name: str, zone: str, project: str) -> list[str]:
    """The address of the profiler server on each worker of a Cloud TPU."""
    try:
        import tensorflow as tf
    except ImportError as error:
        raise PodlakeError(
            f"finding the TPU {name} needs podlake's `tensorflow` extra; install it, or give the workers' addresses"
        ) from error
    try:
        cluster = tf.distribute.cluster_resolver.TPUClusterResolver(name, zone, project).cluster_spec()
    except Exception as error:  # The resolver passes on whatever Google's clients raise.
        raise PodlakeError(f"cannot find the TPU {name}: {error}") from error
    return [f"{worker.rpartition(':')[0]}:{_TPU_PROFILER_PORT}" for worker in cluster.job_tasks("worker")]


def capture(
    addresses: Iterable[str],
    logdir: str | os.PathLike[str],
    *,
    duration_ms: int = 2000,
    host_level: int = 2,
    device_level: int = 1,
    python_level: int = 0,
    retries: int = 2,
) -> CaptureResult:
    """Record all workers at once into a new folder of `logdir`, laid out as TensorBoard does.

    An attempt is repeated while a worker cannot be reached, or none has any events. The last takes what it can get.
    """
    options = profiler_pb2.Options(
        version=1,
        duration_ms=duration_ms,
        host_tracer_level=host_level,
        device_tracer_level=device_level,
        python_tracer_level=python_level,
        include_dataset_ops=True,
        enable_hlo_proto=True,
    )
    root, workers = f"{absolute(logdir)}/plugins/profile", list(addresses)
    for left in range(retries, 0, -1):
        attempt = _attempt(workers, root, options, needs_all=True)
        if attempt.files:
            return attempt
        address, reason = next(iter(attempt.failures.items()))
        _log.warning("%s: %s; trying again (%d left)", address, reason, left)
    return _attempt(workers, root, options, needs_all=False)


def _attempt(addresses: list[str], root: str, options: profiler_pb2.Options, needs_all: bool) -> CaptureResult:
    """Record the workers once. With `needs_all`, record none if any is unreachable."""
    settings = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    with ExitStack() as stack:
        channels = {address: stack.enter_context(grpc.insecure_channel(address, settings)) for address in addresses}
        # With the connections made first, all recordings start within moments of each other.
        failures = dict.fromkeys(_unreachable(channels), "no profiler server answers")
        session = _new_session(root)
        folder = f"{root}/{session}"
        if failures and needs_all:
            return CaptureResult(folder, [], failures)
        request = profiler_pb2.Request(
            duration_ms=options.duration_ms, options=options, repository_root=root, session_id=session, emit_xspace=True
        )
        pool = stack.enter_context(ThreadPoolExecutor(len(addresses)))
        stack.callback(lambda: [channel.close() for channel in channels.values()])  # Ends the calls on Ctrl-C.
        calls = {a: pool.submit(_record, channels[a], a, request) for a in addresses if a not in failures}
        files = []
        for address, call in calls.items():
            try:
                files.append(call.result())
            except PodlakeError as error:
                failures[address] = str(error)
        return CaptureResult(folder, files, failures)


def _unreachable(channels: dict[str, grpc.Channel]) -> Iterable[str]:
    """The addresses whose channels do not connect in time."""
    deadline = time.monotonic() + _CONNECT_SECONDS
    for address, ready in [(address, grpc.channel_ready_future(channel)) for address, channel in channels.items()]:
        try:
            ready.result(max(deadline - time.monotonic(), 0))
        except grpc.FutureTimeoutError:
            ready.cancel()
            yield address


def _new_session(root: str) -> str:
    """The name of an unused folder below `root`.

    Folders are named by the second, so a capture right after another waits for the next one.
    """
    while True:
        session = datetime.now(UTC).strftime("%Y_%m_%d_%H_%M_%S")
        if not any(storage_for(root).walk(f"{root}/{session}", re.compile(".*"))):
            return session
        time.sleep(0.2)


def _record(channel: grpc.Channel, address: str, shared: profiler_pb2.Request) -> str:
    """Record one worker, and give the URI of its file. Raises `PodlakeError` if it gave no profile."""
    request = profiler_pb2.Request(host_name=re.sub(r"[^\w.-]", "_", address))
    request.MergeFrom(shared)
    call = channel.unary_unary("/tensorflow.ProfilerService/Profile")
    try:
        answer = call(request.SerializeToString(), timeout=request.duration_ms / 1000 + _COLLECT_SECONDS)
    except grpc.RpcError as error:
        raise PodlakeError(f"{error.code().name.lower().replace('_', ' ')}: {error.details()}") from error
    response = profiler_pb2.Response.FromString(answer)
    if response.empty_trace:
        raise PodlakeError("the job did nothing while it was recorded")
    uri = f"{request.repository_root}/{request.session_id}/{request.host_name}.xplane.pb"
    storage = storage_for(uri)
    if response.xspace:
        with storage.create(uri) as file:
            file.write(response.xspace)
    elif storage.stat(uri) is None:
        raise PodlakeError(f"it wrote {uri} on its own disk; record to a bucket or a shared folder")
    return uri
