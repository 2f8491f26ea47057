"""Every tool's rows merge: the answers do not depend on how hosts are split among ingests, or on their order."""

import shutil

import pytest
from conftest import answers, ask
from traces import Trace

from podlake.pipelines import ingest
from podlake.transforms.decode import decode
from podlake.transforms.normalize import normalize
from podlake.transforms.tools import TOOLS

# A view's column that must be twice as large when every host is there twice.
ADDITIVE = {
    "op_stats": "self_us",
    "kernel_stats": "total_us",
    "hlo_op_stats": "flops",
    "op_profile": "total_us",
    "collective_stats": "total_us",
    "input_breakdown": "self_us",
    "tf_data_graph": "blocking_us",
    "memory_summary": "allocations",
    "compile_times": "total_ps",
    "idle_times": "idle_ps",
}


def test_the_sample_fills_the_tools_tables(sample_lake):
    counts = " UNION ALL ".join(f"SELECT '{t.name}', count(*) FROM {t.name}" for tool in TOOLS for t in tool.tables)
    tested_elsewhere = ["podlake_slice_exchanges", "podlake_offload_times", "podlake_profiler_times"]
    tested_elsewhere += [
        "podlake_held_memory",
        "podlake_job_clocks",
        "podlake_recorded_labels",
    ]  # The recorder adds these.
    assert sorted(name for name, count in ask(sample_lake, counts) if not count) == sorted(tested_elsewhere)


@pytest.mark.slow
def test_split_and_reordered_ingests_agree_with_a_whole_one(sample, sample_lake, tmp_path):
    files = sorted(sample.rglob("*.xplane.pb"), reverse=True)
    for part in (files[::2], files[1::2]):
        ingest(part, tmp_path / "lake", labels={"team": "vision"})
    assert {**answers(tmp_path / "lake"), "labels": None} == {**answers(sample_lake), "labels": None}


@pytest.mark.slow
def test_twice_the_hosts_give_twice_the_sums(sample, sample_lake, tmp_path):
    for file in shutil.copytree(sample, tmp_path / "logs").rglob("*.xplane.pb"):
        shutil.copy(file, file.with_name(f"twin-{file.name}"))
    ingest(tmp_path / "logs", tmp_path / "lake")
    sums = "SELECT " + ", ".join(f"(SELECT sum({column}) FROM {view})" for view, column in ADDITIVE.items())
    assert ask(tmp_path / "lake", sums)[0] == pytest.approx([2 * total for total in ask(sample_lake, sums)[0]])


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_an_empty_profile_adds_nothing(tool):
    trace = Trace()
    trace.host.line("main"), trace.gpu().line("Stream #1"), trace.tpu().line("XLA Ops")
    assert not any(map(len, tool.compute(normalize(decode(bytes(trace)))).values()))
