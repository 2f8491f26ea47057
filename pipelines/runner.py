"""Chooses a Beam runner, and runs the ingest on it."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions

from podlake.lake import PodlakeError
from podlake.pipelines import graphs
from podlake.pipelines.request import Request
from podlake.transforms.discover.dumps import Dump
from podlake.transforms.execute import budget, isolation
from podlake.transforms.numeric.threads import usable_cores

# Beam's own default, the DirectRunner, first tries to download and start the Prism runner.
LOCAL_RUNNER = "FnApiRunner"

# A small file's time goes to Python, which threads cannot share. Enough of them pay for starting processes.
_SMALL_BYTES = 2**21
_MANY_FILES_PER_CORE = 50

# Dask gives out whole partitions, and each makes a batch: enough of them to share, but not a file for each profile.
_DASK_PARTITIONS = 256
_DASK_PARTITION_FILES = 64


def split_beam_args(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Beam's flags with their values, and everything else. Beam itself only warns of a misspelt flag."""
    if any(word.startswith("--dask_") for word in arguments):
        _dask_module()
    parser = argparse.ArgumentParser("podlake ingest", add_help=False, allow_abbrev=False, conflict_handler="resolve")
    parser.add_value_provider_argument = parser.add_argument  # type: ignore[attr-defined]
    for options in PipelineOptions.__subclasses__():
        if "_add_argparse_args" in vars(options):
            options._add_argparse_args(parser)
    others = parser.parse_known_args(arguments)[1]
    flags = list(arguments)
    # Take out each word that Beam left over, at its last occurrence: a flag's value can be the same word.
    for other in reversed(others):
        del flags[len(flags) - 1 - flags[::-1].index(other)]
    return flags, others


def is_runner(options: Any, name: str) -> bool:
    """Whether the options choose the runner `name`, such as "dask".

    Beam takes a runner's name in any case, with or without its module and the word Runner.
    """
    chosen = options.view_as(StandardOptions).runner or ""
    return chosen.rpartition(".")[2].lower().removesuffix("runner") == name


def new_pipeline(options: Any, runner: Any = None) -> Any:
    """An empty Beam pipeline. Options that Beam refuses raise `PodlakeError`."""
    try:
        return beam.Pipeline(runner, options)
    except ValueError as error:
        raise PodlakeError(" ".join(str(error).split())) from error


def write_dumps(request: Request, dumps: list[Dump], ingest_id: str, isolate: bool) -> None:
    """Run the pipeline that reads some dumps into the lake, and wait for its commit.

    On this machine files are read in this process, unless `isolate` or they are many and small.
    A cluster's workers always isolate them.
    """
    options = PipelineOptions(request.beam_args)
    standard = options.view_as(StandardOptions)
    standard.runner = standard.runner or LOCAL_RUNNER
    is_local = is_runner(options, "fnapi") and options.view_as(DirectOptions).direct_num_workers == 1
    runner = None
    if is_runner(options, "dask"):
        runner = _dask_module().DaskRunner()
        dumps = _balance_partitions(dumps, options.view_as(_dask_module().DaskOptions))
    pipeline = new_pipeline(options, runner)
    cores, small = usable_cores(), sum(dump.size < _SMALL_BYTES for dump in dumps)
    is_many = cores > 1 and small > _MANY_FILES_PER_CORE * cores
    graphs.batch(pipeline, request, dumps, ingest_id, isolate=isolate or is_many or not is_local, is_local=is_local)
    result = None
    try:
        with budget.suitable_pages(dumps):
            result = pipeline.run()
            state = result.wait_until_finish()
    except Exception as error:
        if runner and isinstance(error, OSError | ImportError):
            raise PodlakeError(f"Dask: {error}") from error
        raise _podlake_cause(error) or error from None
    finally:
        isolation.stop_idle()
        if runner and result:
            result.client.close()
    if state != "DONE":
        raise PodlakeError(f"the pipeline ended as {state}; nothing was committed")


def _dask_module() -> Any:
    """Import and give the module of Beam's Dask runner.

    Beam knows this runner's name and flags only once it is imported.
    """
    try:
        importlib.import_module("distributed")
        return importlib.import_module("apache_beam.runners.dask.dask_runner")
    except ImportError as error:
        raise PodlakeError("Dask is not installed; install podlake with its extra `dask`") from error


def _balance_partitions(dumps: list[Dump], options: Any) -> list[Dump]:
    """The dumps in an order that gives each of Dask's partitions its share of the large files."""
    if not options.address and not options.scheduler_file:
        raise PodlakeError("name the Dask cluster with --dask_client_address or --dask_scheduler_file")
    if not options.npartitions and not options.partition_size:
        options.partition_size = min(1 + len(dumps) // _DASK_PARTITIONS, _DASK_PARTITION_FILES)
    partitions = options.npartitions or -(-len(dumps) // options.partition_size)
    return [dump for partition in range(partitions) for dump in dumps[partition::partitions]]


def _podlake_cause(error: BaseException | None) -> PodlakeError | None:
    """The innermost `PodlakeError` among an error and its causes, or None.

    Beam rewords or wraps what a DoFn raises. The original is the one that reads well.
    """
    found = None
    while error is not None:
        found = error if isinstance(error, PodlakeError) else found
        error = error.__cause__ or error.__context__
    return found
