"""What is unknown is NULL or "at least", in SQL, the terminal and the report. It is never zero."""

import pytest
from conftest import ask
from kineto import Kineto, ddp_job, inputs
from loops import run
from reports import bars, card, column, tile, visit
from traces import Trace, write

from podlake.cli.main import main
from podlake.pipelines import ingest

SIZE = 4096
PRODUCT = inputs((SIZE, SIZE), (SIZE, SIZE), kind="c10::BFloat16")
AT_PEAK_US = 2 * SIZE**3 / 312e6
TOTALS = ("overview", "roofline WHERE level = 'capture'", "op_profile WHERE level = 'root'")


def job(product_us, rest_us, *, earlier_us=0, streams=1):
    """Three steps with a product, which has costs, and then an op that has none. The GPU is never idle."""
    trace, length = Kineto(), product_us + rest_us
    if earlier_us:
        trace.kernel("launched_before", -earlier_us, 0, correlation=1)
    for step in range(3):
        at = length * step
        trace.step(step, at, at + length).event("python_function", "nn.Module: Net_0", at, at + 50)
        for stream in range(streams):
            trace.op("aten::mm", at + 4 * stream, at + 4 * stream + 3, PRODUCT)
            trace.launch(at + 4 * stream + 1, "ampere_bf16_s16816gemm", at + 9, at + 9 + product_us, stream=7 + stream)
        if rest_us:
            trace.work("aten::add", at + 20, at + 9 + product_us, at + 9 + length, kernel="elementwise_kernel")
    return trace


def without_addresses():
    return job(1000, 0).memory(30, 2**30, {"Total Allocated": 2**30}).memory(40, -(2**30), {"Total Allocated": 0})


def stepless():
    trace = Trace()
    trace.host.event("main", "work", 0, 5_000_000)
    return trace


def prefetched():
    """A loop whose pipeline has a slow call, on a thread that no step waits for."""
    trace = run().trace
    trace.host.event("other", "Iterator::Root", 0, 90, id=1)
    trace.host.event("other", "Iterator::Root::ParallelMapV2", 1, 89, id=2, parent_id=1)
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unknown")
    jobs = {
        "costed": job(1000, 0),
        "partly": job(1000, 2000, earlier_us=4000),
        "barely": job(1000, 500_000),
        "overlapped": job(1000, 0, streams=2),
        "lossy": ddp_job(),
        "unpaired": without_addresses(),
    }
    files = {f"{name}/h.pt.trace.json": trace for name, trace in jobs.items()}
    files |= {"stepless/h.xplane.pb": stepless(), "prefetched/h.xplane.pb": prefetched()}
    ingest(write(folder / "logs", files | {"stepless/labels.json": b'{"team": "blind"}'}), folder / "lake")
    return folder / "lake"


@pytest.fixture(scope="module")
def pages(lake):
    assert main(["report", "--lake", str(lake), "--out", str(lake.parent / "site")]) == 0
    return lake.parent / "site"


def test_a_total_with_unknown_costs_has_no_rate_or_verdict(lake):
    drawn = "coalesce(bound_by, coalesce(flops_per_byte, efficiency, gflops_per_s, hbm_utilization)::VARCHAR)"
    found = f"SELECT level, count({drawn}) FROM roofline GROUP BY ALL ORDER BY ALL"
    assert ask(lake, found, "partly") == [("capture", 0), ("op", 1), ("program", 0), ("step", 0)]
    assert ask(lake, found, "costed") == [("capture", 1), ("op", 1), ("program", 1), ("step", 3)]
    assert ask(lake, "SELECT wasted_fraction FROM op_profile WHERE level = 'root'", "partly") == [(None,)]


@pytest.mark.parametrize("view", [*TOTALS, "fleet", "trends", "model_passes", "model_folded WHERE scope = 'Net_0'"])
def test_partly_known_flops_give_only_a_lower_bound(lake, view):
    query = f"SELECT flops_utilization, min_flops_utilization FROM {view}"
    assert ask(lake, query, "costed") == [(pytest.approx(AT_PEAK_US / 1000, rel=0.01),) * 2]
    assert ask(lake, query, "partly") == [(None, pytest.approx(AT_PEAK_US / 3000, rel=0.01))]
    assert ask(lake, query, "barely") == [(None, None)]


def test_a_capture_has_one_utilisation_even_if_its_streams_overlap(lake):
    found = [ask(lake, f"SELECT flops_utilization FROM {view}", "overlapped") for view in TOTALS]
    assert found == [[(pytest.approx(2 * AT_PEAK_US / 1000),)]] * 3


def test_one_known_peak_does_not_say_what_bounds_an_op(analyse):
    trace = Trace()
    trace.tpu().op("dot", 0, 100, "convolution", flops=10**6, bytes_accessed=10**8)
    query = analyse(trace, labels={"peak_tflops": "40"})
    assert query("SELECT flops_utilization, bound_by, efficiency FROM hlo_op_stats") == [(0.00025, None, None)]


def test_a_framework_op_with_an_instruction_of_unknown_cost_has_no_rates(analyse):
    trace, name = Trace(), "jit(f)/attend:"
    trace.tpu().op("dot", 0, 10, "convolution", tf_op=name, flops=10**6, bytes_accessed=10**3)
    trace.tpu().op("splash", 10, 100, "custom-call", tf_op=name, flops=0, bytes_accessed=0)
    rates = "SELECT flops, gflops_per_s, flops_per_byte FROM op_stats WHERE op_type <> 'IDLE'"
    assert analyse(trace)(rates) == [(1e6, None, None)]


def test_a_capture_of_which_nothing_can_be_told_has_no_known_loss(lake):
    losses = "SELECT verdict, wasted_devices, lost_device_seconds FROM fleet"
    assert ask(lake, losses, "stepless") == [("cannot_tell", None, None)]
    assert ask(lake, losses, "costed") == [("healthy", 0, 0)]
    grouped = "SELECT lost_device_seconds, lost_fraction, unjudged_captures FROM fleet_losses WHERE kind = 'all'"
    assert ask(lake, f"{grouped} AND value = 'blind'") == [(None, None, 1)]
    judged = "SELECT sum(lost_device_seconds), sum(lost_device_seconds) / sum(device_seconds), 1 FROM fleet"
    assert ask(lake, f"{grouped} AND dimension = 'fleet'") == ask(lake, f"{judged} WHERE run <> 'stepless'")


def test_the_terminal_says_at_least(lake, capsys):
    main(["show", "--run", "partly", "--lake", str(lake)])
    assert "The ops use at least 14.7% of the peak" in " ".join(capsys.readouterr().out.split())


def test_the_report_says_at_least_or_unknown(page, pages):
    for tab in ("summary", "roofline"):
        text = visit(page, pages, "partly", f"tab={tab}")
        assert tile(page, "FLOPS used") == "≥ 14.7%"
    assert "FLOP/byte; the ridge" not in text
    assert "costs are known for 33.3% of the compute time" in text
    visit(page, pages, "partly", "tab=model")
    assert [column(card(page, title), "FLOPS used") for title in ("Layers", "Passes")] == [["≥ 14.7%"]] * 2
    assert "FLOPS used" not in visit(page, pages, "barely", "tab=roofline")
    visit(page, pages, "barely", "tab=op-profile")
    assert page.locator(".tree button.row .rate").first.inner_text() == "–"  # noqa: RUF001


def test_the_fleet_page_leaves_out_what_it_cannot_judge(page, pages, lake, tmp_path):
    assert "without 1 capture whose loss is unknown" in visit(page, pages, state="by=label:team")
    assert dict(bars(card(page, "Time lost")))["blind"] == "cannot tell"
    main(["report", "--lake", str(lake), "--run", "stepless", "--out", str(tmp_path / "site")])
    assert "No time is lost" not in visit(page, tmp_path / "site")
    assert tile(page, "Time lost") == "unknown"


def test_a_peak_without_known_holders_is_not_empty(page, pages):
    text = visit(page, pages, "unpaired", "tab=memory")
    assert tile(page, "Peak in use") == "1.07 GB"
    assert "What is live at the peak is unknown" in text


def test_slow_calls_that_no_step_waits_for_are_still_slow(page, pages):
    text = visit(page, pages, "prefetched", "tab=tf-data")
    assert "ParallelMapV2 holds up the slow calls (1 of 1)" in text
    assert "was slow" not in text
