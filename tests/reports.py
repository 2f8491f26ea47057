"""One report with something for every page and tab, and the means to look at it in a browser.

`conftest.py` hands out the fixtures. The report is made once, whichever workers run the tests.
"""

import csv
import fcntl
import io
import json
import os
import re
from pathlib import Path

import pytest
from browser import chromium, new_page
from hlo import Program
from make_pod import main as simulate
from servers import engine, vllm_mark
from traces import Trace, gpu_job, steady, write

from podlake.cli.main import main
from podlake.pipelines import ingest

TESTS = Path(__file__).resolve().parent
MARKUP = "<img src=x onerror=window.hacked=1>"
FORMULA = '=1+1,"x"</script><script>window.hacked=1</script>'
RUN, HOST = f"run {MARKUP} #?%41{{0}}", f"__proto__{MARKUP}&tab=x"
LONG = [f"experiments-of-the-second-quarter-lr-{rate}-warmup-2000-batch-4096-final-run" for rate in "ab"]
DAYS = range(1, 26)


def marked_up_job():
    """Names that are markup; a kernel whose time is spread over many ops; and more allocations than a chart gets."""
    trace = Trace()
    for step in range(3):
        at = 1000 * step
        trace.step(step, at, at + 1000)
        trace.launch(at + 5, "lone", at + 10, at + 110, tf_op=f"{MARKUP}:MatMul")
        for op in range(16):
            trace.launch(at + 6 + op / 10, FORMULA, at + 110 + 50 * op, at + 160 + 50 * op, tf_op=f"relu{op}:Relu")
    for moment in range(2000):
        used = 900_000 if moment == 1234 else 1000 + moment % 7
        state = {"bytes_allocated": used, "bytes_reserved": 0, "bytes_available": 10**6 - used, "fragmentation": 0.25}
        trace.host.event("main", "MemoryAllocation", moment, moment, allocator_name=MARKUP, addr=moment + 1, **state)
    return trace


def stage(size, length):
    """A host that multiplies matrices of its own size for `length`, and then copies for as long."""
    program, trace = Program(), Trace()
    trace.gpu(compute_cap_major=8, core_count=100, clock_rate=10**6, memory_bandwidth=10**12)
    for name in "ab":
        program.add(name, "parameter", (size, size))
    program.add("dot", "dot", (size, size), "a", "b", op="jit(f)/dot_general").dot.left_contracting.append(1)
    program.add("copy", "copy", (size, size), "dot")
    program.buffer("dot", 4 * size**2)
    program.heap("+dot", "-dot")
    for step in range(3):
        at = 1000 * step
        trace.step(step, at, at + 1000)
        trace.launch(at + 2, f"sgemm_{size}", at + 5, at + 5 + length, hlo_op="dot", program_id=1)
        trace.launch(at + 4, "copy", at + 500, at + 700, hlo_op="copy", program_id=1)
    return program.embed(trace, "jit_f(1)")


def peer(collectives):
    """A host of a healthy job of five steps, whose recording has only the first few collectives.

    It copies its input for as many µs as it has collectives, and has more launches of one kernel than a page lists.
    """
    trace = Trace()
    for step in range(5):
        at = 1000 * step
        trace.step(step, at, at + 1000)
        trace.launch(at, "MemcpyH2D", at, at + collectives)
        for op in range(21):
            trace.launch(at + 2, "sgemm", at + 5 + 45 * op, at + 50 + 45 * op, tf_op=f"dense{step}_{op}:MatMul")
        trace.launch(at + 3, "sgemm_tail", at + 952, at + 960)
        if step < collectives:
            trace.launch(at + 4, "ncclKernel_AllReduce", at + 960, at + 995)
    return trace


def day(number):
    return f"2026_01_{number:02}_00_00_00"


def make_logs(logs):
    stepless = Trace()
    stepless.host.event("main", "once", 0, 10)
    labels = {
        "pod": {"team": "a", "tokens_per_step": 4096, "job_hours": 10, "price_per_device_hour": 2},
        "stages": {"team": "ab"},
        "batch": {"job_hours": 5, "tokens_per_step": 64, f"tokens_per_step@{day(2)}": 256},
        "nightly": {"tokens_per_step": 64},
        "drift": {"team": "b", "job_hours": 50, "price_per_device_hour": 3},
        "quick": {"note": MARKUP},
    }
    files = {
        f"{RUN}/{HOST}.xplane.pb": marked_up_job(),
        f"{RUN}/other.xplane.pb": steady(1000, 3),
        "stages/first.xplane.pb": stage(512, 100),
        "stages/second.xplane.pb": stage(1024, 300),
        "peers/a.xplane.pb": peer(5),
        "peers/b.xplane.pb": peer(4),
        # The clocks say that the first is the later.
        f"drift/plugins/profile/{day(1)}/h.xplane.pb": steady(100, 3).recorded_at(1_767_400_000),
        f"drift/plugins/profile/{day(2)}/h.xplane.pb": steady(150, 3).recorded_at(1_767_300_000),
        f"batch/plugins/profile/{day(1)}/h.xplane.pb": steady(200, 3),
        f"batch/plugins/profile/{day(2)}/h.xplane.pb": steady(400, 3),
        **{f"nightly/plugins/profile/{day(n)}/h.xplane.pb": gpu_job(30 - n) for n in DAYS},
        f"nightly/plugins/profile/{day(28)}/h.xplane.pb": b"junk",
        **{f"{name}/h.xplane.pb": steady(80 + place, 3) for place, name in enumerate(LONG)},
        "quick/h.xplane.pb": steady(75, 3),
        "broken/h.xplane.pb": b"",
        "server/h.pt.trace.json": engine((vllm_mark(2, 90), 800, 5), *[(vllm_mark(running=2), 400, 5)] * 3),
        "stepless/h.xplane.pb": stepless,
        "torch/h.pt.trace.json.gz": (TESTS / "recordings/torch.pt.trace.json.gz").read_bytes(),
    }
    write(logs, files | {f"{run}/labels.json": json.dumps(own).encode() for run, own in labels.items()})
    simulate([str(logs / "pod"), "--layers", "2", "--ops", "8", "--starved-host", "2"])
    faults = "--hosts 7 --starved-host 1 2 3 --late-host 4"
    simulate([str(logs / "three-late"), "--layers", "1", "--ops", "2", "--chips", "1", *faults.split()])
    return logs


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The report's folder."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "report"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "site/index.html").exists():
            real = [TESTS.parent / "examples/profiles" / name for name in ("jax-recompile", "tf-input-bound-map")]
            ingest([make_logs(folder / "logs"), *real], folder / "lake")
            places = ["--lake", str(folder / "lake"), "--out", str(folder / "site")]
            assert main(["report", *places, "--diff", "drift", "quick", "--diff", "batch", "batch"]) == 0
    return folder / "site"


@pytest.fixture(scope="session")
def site_lake(site):
    return site.parent / "lake"


@pytest.fixture(scope="module")
def window():
    """A page with the functions of `report_probe.js`, and its faults. Tests share it, since a new one is costly."""
    with chromium() as browser, new_page(browser, allowed="file:") as (opened, faults):
        opened.add_init_script(path=TESTS / "report_probe.js")
        yield opened, faults


@pytest.fixture
def page(window):
    """A page on which nothing of the report is loaded yet. An error in it fails the test."""
    opened, faults = window
    faults.clear()
    opened.goto("about:blank")
    opened.set_viewport_size({"width": 1360, "height": 900})
    opened.emulate_media(color_scheme="light")
    yield opened
    assert not faults
    assert opened.evaluate("window.hacked") is None


def embedded(file):
    return json.loads(re.search(r'id="data">(.*)</script>', file.read_text())[1])


def page_of(site, run):
    """The page of a run's first capture; of no run, the fleet's."""
    if run is None:
        return site / "index.html"
    fleet = embedded(site / "index.html")
    rows = fleet["tables"]["fleet"]["rows"]
    return site / next(fleet["links"][f"{run_id}/{capture}"] for run_id, name, capture, *_ in rows if name == run)


def settle(page):
    """Waits until the page is drawn, and gives its text."""
    page.evaluate("probe.settled()")
    text = page.inner_text("main")
    assert not re.search(r"\b(undefined|NaN|Infinity)\b|\[object", text), text
    return text


def visit(page, site, run=None, state=""):
    """Opens a run's page, or the fleet's, on some state of its address, and gives its text."""
    page.goto(f"{page_of(site, run).as_uri()}#{state}")
    return settle(page)


def tabs(page):
    """The id of each tab that the page has, and whether it has data."""
    return dict(page.evaluate("probe.tabs()"))


def show(page, tab):
    """Opens a tab by its link, and gives its text."""
    page.locator(f"nav a[href='#tab={tab}'], nav a[href^='#tab={tab}&']").click()
    return settle(page)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def column(within, heading):
    """The texts below a heading of the one table within something, whether or not the column fits the screen."""
    place = within.locator("thead tr > *").all_text_contents().index(heading)
    return within.locator(f"tbody tr:not(.opened) td:nth-child({place + 1})").all_text_contents()


def tile(page, label):
    return page.locator(".tile", has=page.locator(f"span:text-is('{label}')")).locator("strong").inner_text()


def bars(within):
    """The label and the figure of each bar."""
    texts = within.locator(".bars li > :not(.bar)").all_text_contents()
    return list(zip(texts[::2], texts[1::2], strict=True))


def series(within):
    """The data of each series of the first chart within something."""
    read = "box => echarts.getInstanceByDom(box).getOption().series.map((each) => each.data)"
    return within.locator(".chart").first.evaluate(read)


def downloaded(page, within):
    with page.expect_download() as download:
        within.get_by_text("Download CSV").click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
