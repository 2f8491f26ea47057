"""The estimate of the profiler's own cost, on traces whose events can be counted."""

import numpy as np
import pytest
from conftest import ask, write
from kineto import Kineto, inputs
from test_pytorch import rows

from podlake.pipelines import ingest, whatif
from podlake.transforms.decode import decode_dump
from podlake.transforms.normalize import normalize
from podlake.transforms.tools.wall_times.profiler_cost import host_slowness
from podlake.transforms.vocabulary import profiler_costs as known

COSTS = known.COSTS["pytorch"]
OP, SHAPES, CALL = COSTS.op / 1e6, COSTS.shapes / 1e6, COSTS.call / 1e6
STEP = 2000


def calls(trace, at, count, slowness=1):
    """Calls into C, one in each microsecond, that last as long as on a host of some slowness."""
    for number in range(count):
        trace.call("<built-in function len>", at + number, at + number + slowness * known.C_CALL_PS / 1e6)


def job(at, count=100, slowness=1, busy=1000, waits=False, work="<built-in function report>"):
    """Three steps of 2 ms, in which a kernel runs from the start for `busy`, and `report` takes the rest."""
    trace = Kineto()
    for number in range(3):
        began = STEP * number
        trace.step(number, began, began + STEP).work("aten::mm", began, began + 3, began + busy)
        trace.call("train.py(7): report", began + busy + 2, began + STEP).call(work, began + busy + 2, began + STEP)
        calls(trace, began + at, count, slowness)
        if waits:
            trace.driver("cudaStreamSynchronize", began + busy - 50, began + busy + 1)
    return trace


def costs(trace, phase):
    """The likely and the most microseconds of a phase in the middle step."""
    found = rows(trace, "podlake_profiler_times", "step_index", "phase", "profiler_ps", "most_profiler_ps")
    return next(((likely / 1e6, most / 1e6) for *key, likely, most in found if key == [1, phase]), (0, 0))


def about(likely, most):
    """Apart from the handful of other events in a step."""
    return pytest.approx(likely, abs=8), pytest.approx(most, abs=25)


def test_calls_cost_the_phase_that_they_lie_in():
    assert costs(job(at=1200), "host") == about(100 * CALL, 200 * CALL)


def test_calls_behind_a_kernel_cost_the_next_wait_for_the_host():
    assert costs(job(at=200), "host") == about(100 * CALL, 200 * CALL)


def test_they_cost_nothing_if_the_host_then_waits_for_the_kernel():
    assert costs(job(at=200, waits=True), "host") == about(0, 0)


def test_a_long_run_of_bytecode_widens_only_the_upper_bound():
    trace = job(at=200, waits=True, work="train.py(8): <listcomp>")
    assert costs(trace, "host") == about(0, 1000 * known.BYTECODE_SHARE)


def test_no_more_is_owed_than_the_device_waited():
    assert costs(job(at=200, count=1000, busy=1900), "host") == (98, 98)


@pytest.mark.parametrize(("slowness", "likely", "most"), [(0.4, 0.4, 0.8), (1.6, 1.6, 3.2), (6, 2, 6)])
def test_costs_follow_the_hosts_speed_and_an_odd_yardstick_only_widens_the_bound(slowness, likely, most):
    trace, fewer = (job(at=1200, count=count, slowness=slowness, waits=True) for count in (90, 40))
    assert host_slowness(normalize(decode_dump(bytes(trace))).timeline) == pytest.approx(slowness, rel=0.02)
    more = np.subtract(costs(trace, "host"), costs(fewer, "host"))
    assert more == pytest.approx([50 * likely * CALL, 50 * most * CALL], rel=0.02)


@pytest.mark.parametrize("shapes", [None, inputs((2, 2))])
def test_on_a_cpu_every_op_counts_and_its_shapes_too(shapes):
    trace = Kineto(deviceProperties=[])
    for number in range(3):
        trace.step(number, 4000 * number, 4000 * number + 4000)
        for op in range(400):
            trace.op("aten::add", 4000 * number + 10 * op + 1, 4000 * number + 10 * op + 6, shapes)
    half = 200 * (OP + SHAPES * bool(shapes))
    assert [costs(trace, "compute"), costs(trace, "launch")] == [about(half, 2 * half)] * 2


def test_a_clock_of_whole_microseconds_is_no_yardstick():
    assert host_slowness(normalize(decode_dump(bytes(job(at=1200, slowness=0)))).timeline) is None


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiler")
    jobs = {"sure": 100, "doubtful": 400, "artefact": 650, "few": 3}
    write(folder / "logs", {f"{run}/a.pt.trace.json": job(1200, count) for run, count in jobs.items()})
    ingest(folder / "logs", folder / "lake")
    return folder / "lake"


def test_the_overview_gives_the_step_without_the_profiler_or_null(lake):
    found = dict(ask(lake, "SELECT run, unprofiled_period_ms FROM overview"))
    assert (found["sure"], found["few"]) == (pytest.approx(2 - CALL / 10, abs=0.01), None)


def test_a_finding_leaves_the_profilers_share_out_and_says_if_the_rest_is_in_doubt(lake):
    query = "SELECT run, kind, lost_ms_per_step, confidence, evidence FROM bottlenecks ORDER BY run"
    doubtful, few, sure = ask(lake, query)
    assert doubtful[:4] == ("doubtful", "host", pytest.approx(1 - 0.4 * CALL, abs=0.01), "low")
    assert few[:4] == ("few", "host", pytest.approx(1, abs=0.01), "high")
    assert sure[:4] == ("sure", "host", pytest.approx(1 - 0.1 * CALL, abs=0.01), "high")
    assert ["is left out" in each[4] for each in (doubtful, few, sure)] == [True, False, True]
    assert ["time the job without it" in each[4] for each in (doubtful, few, sure)] == [True, False, False]
    assert whatif("sure", lake, without="host").predicted_ms == pytest.approx(2 - sure[2])
