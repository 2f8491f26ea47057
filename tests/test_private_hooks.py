"""What podlake uses of Beam, Numba and NumPy though they do not promise it. Pass these before raising a bound."""

import importlib
import pickle
import subprocess
import sys
import tomllib
from importlib import metadata

import numba
import numpy as np
import pytest
from apache_beam.internal.cloudpickle import cloudpickle
from conftest import EXAMPLES, ROOT
from packaging.requirements import Requirement
from packaging.version import Version

from podlake.pipelines.runner import split_beam_args
from podlake.transforms.execute import budget
from podlake.transforms.numeric import jit


@pytest.mark.parametrize("package", ["apache-beam", "numba"])
def test_no_release_after_the_tested_one_is_allowed(package):
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    allowed, tested = next(need.specifier for need in needs if need.name == package), Version(metadata.version(package))
    assert tested in allowed
    assert Version(f"{tested.major}.{tested.minor + 1}") not in allowed


def test_beams_option_classes_tell_their_flags():
    words = ["logs", "--runner", "DataflowRunner", "--streaming", "more", "--nonsense"]
    assert split_beam_args(words) == (["--runner", "DataflowRunner", "--streaming"], ["logs", "more", "--nonsense"])


def test_beams_cloudpickle_writes_what_plain_pickle_reads():
    assert pickle.loads(cloudpickle.dumps(lambda number: number + 1))(1) == 2


def test_dataflows_client_is_where_we_look_for_it():
    assert importlib.import_module("apache_beam.runners.dataflow.internal.apiclient").DataflowApplicationClient


def test_a_kernel_runs_without_numbas_allocator_and_announces_its_compilation(monkeypatch):
    def first(values):
        return values[0]

    def allocating(values):
        return np.zeros(len(values))[0]

    announced, first.__module__ = [], "podlake.transforms.numeric.jit"
    monkeypatch.setattr(jit, "_announce", lambda: announced.append(True))
    monkeypatch.setattr("numba.core.dispatcher.Dispatcher.enable_caching", lambda _: None)
    assert (jit.kernel(first)(np.array([7])), announced) == (7, [True])
    with pytest.raises((numba.NumbaError, RuntimeError), match=r"zeros|NRT"):
        jit.kernel(allocating)(np.array([7]))


def test_a_local_ingest_loads_neither_beams_cloud_clients_nor_numbas_compiler(example_lake, tmp_path):
    """The fixture has compiled the kernels."""
    script = "import sys, podlake.cli.main as m; assert not m.main(); print(*filter(sys.modules.get, sys.modules))"
    command = [sys.executable, "-c", script, "ingest", EXAMPLES / "jax-recompile", "--lake", tmp_path]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(ended.stdout.split())
    assert {"apache_beam", "numba"} <= loaded
    assert loaded & {"google.cloud.storage", "google.api_core", "numba.np.linalg"} == set()
    assert len(ended.stderr.splitlines()) == 1


def test_numpys_huge_pages_are_off_only_while_small_dumps_are_read():
    asked = np._core.multiarray._get_madvise_hugepage
    before = asked()
    with budget.suitable_pages([]):
        assert not asked()
    assert asked() == before


def test_a_kernel_is_compiled_again_if_its_cache_names_a_class_that_is_gone(tmp_path):
    source = """
import typing, numpy
from podlake.transforms.numeric.jit import kernel
class NAME(typing.NamedTuple):
    values: numpy.ndarray
@kernel
def first(columns):
    return columns.values[0]
assert first(NAME(numpy.array([7]))) == 7
"""
    for name in ("Before", "Afterwards"):
        (tmp_path / "upgraded.py").write_text(source.replace("NAME", name))
        subprocess.run([sys.executable, "-c", "import upgraded"], cwd=tmp_path, check=True)
