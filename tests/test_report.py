import csv
import io
import json
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from browser import chromium, new_page
from conftest import EXAMPLES, ROOT, SHARED, ask
from playwright.sync_api import Page, expect
from traces import Trace, steady, write

from podlake.cli.main import main
from podlake.pipelines import ingest
from podlake.report import bundle, sections
from podlake.report.site import write_report

MARKUP = "<img src=x onerror=window.hacked=1>"
FORMULA = '=1+1,"x"</script><script>window.hacked=1</script>'
RUN, HOST = f"run {MARKUP} #?%41{{0}}", f"__proto__{MARKUP}&tab=x"
TABS = "summary pod input tf-data ops kernels op-profile roofline memory memory-viewer environment".split()  # noqa: SIM905


def make_pod(folder, *options):
    command = [sys.executable, ROOT / "examples/make_pod.py", folder, "--layers", "2", "--ops", "8", *options]
    subprocess.run(command, check=True)


def gpu_job():
    trace = Trace()
    for step in range(3):
        trace.step(step, 1000 * step, 1000 * step + 1000)
        trace.launch(1000 * step + 5, FORMULA, 1000 * step + 10, 1000 * step + 900, tf_op=f"{MARKUP}:MatMul")
        trace.launch(1000 * step + 7, "small", 1000 * step + 900, 1000 * step + 905, tf_op="relu:Relu")
    for moment in range(2000):  # More than a chart is given, with one spike.
        used = 900_000 if moment == 1234 else 1000 + moment % 7
        state = {"bytes_allocated": used, "bytes_reserved": 0, "bytes_available": 10**6 - used, "fragmentation": 0.25}
        trace.host.event("main", "MemoryAllocation", moment, moment, allocator_name=MARKUP, addr=moment + 1, **state)
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    files = {
        f"{RUN}/{HOST}.xplane.pb": gpu_job(),
        f"{RUN}/other.xplane.pb": gpu_job(),
        "drift/plugins/profile/2026_01_01_00_00_00/h.xplane.pb": steady(100, 3),
        "drift/plugins/profile/2026_01_02_00_00_00/h.xplane.pb": steady(150, 3),
        "quick/h.xplane.pb": steady(75, 3),
        "broken/h.xplane.pb": b"",
    }
    stepless = Trace()
    stepless.host.event("main", "once", 0, 10)
    make_pod(write(folder / "logs", files | {"stepless/h.xplane.pb": stepless}) / "pod", "--starved-host", "2")
    real = [EXAMPLES / "jax-recompile", EXAMPLES / "tf-input-bound-map"]
    ingest([folder / "logs", *real], folder / "lake", labels={"team": MARKUP})
    return folder / "lake"


@pytest.fixture(scope="module")
def site(lake):
    assert main(["report", "--lake", str(lake), "--out", str(lake.parent / "site"), "--diff", "drift", "quick"]) == 0
    return lake.parent / "site"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with new_page(browser, allowed="file:") as (opened, faults):
        yield opened
        assert not faults
        assert opened.evaluate("window.hacked") is None


def embedded(file):
    return json.loads(re.search(r'id="data">(.*)</script>', file.read_text())[1])


def page_of(site, run):
    fleet = embedded(site / "index.html")
    rows = fleet["tables"]["fleet"]["rows"]
    return site / next(fleet["links"][f"{run_id}/{capture}"] for run_id, name, capture, *_ in rows if name == run)


def show(page, tab):
    """Opens a tab, and waits until each of its charts has put colour on its canvas."""
    page.evaluate("tab => document.querySelector(`nav a[href^='#tab=${tab}']`).click()", tab)
    page.wait_for_selector(f"[data-shows^='{tab}']", state="attached")
    page.wait_for_function("""() => [...document.querySelectorAll('.chart')].every((box) => {
        const canvas = box.querySelector('canvas');
        return canvas?.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    })""")
    text = page.inner_text("main")
    assert not re.search(r"\b(undefined|NaN|Infinity)\b|\[object", text), text
    return text


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def column(table, position):
    return table.locator(f"tbody td:nth-child({position + 1})").all_inner_texts()


def test_the_fleet_leads_with_its_largest_loss_and_sorts_and_filters(page, site, lake):
    page.goto((site / "index.html").as_uri())
    ranked = [run for (run,) in ask(lake, "SELECT run FROM fleet WHERE is_latest ORDER BY rank")]
    expect(page.locator(".answer a")).to_have_text(ranked[0])
    assert [name[:10] for name in column(card(page, "Runs"), 1)][:-1] == [name[:10] for name in ranked]
    expect(card(page, "Data problems")).to_contain_text("broken")

    runs = card(page, "Runs")
    runs.get_by_role("button", name="Time per step").click()
    assert column(runs, 5)[-5:-1] == ["1 ms", "150 µs", "75 µs", "–"]  # noqa: RUF001
    runs.get_by_label("Every capture").check()
    runs.get_by_role("searchbox").fill("DRIFT")
    assert sorted(column(runs, 6)) == ["100 µs", "150 µs"]
    runs.get_by_role("link").first.click()
    page.locator("summary").click()
    page.get_by_role("link", name="2026_01_01_00_00_00").click()
    expect(page.locator(".tile").first).to_contain_text("100 µs")


@pytest.mark.parametrize(
    ("run", "unused", "words"),
    [
        ("pod", "kernels memory memory-viewer", "lost to waiting for host2"),
        ("jax-recompile", "tf-data kernels memory", "lost to compiling"),
        ("tf-input-bound-map", "kernels op-profile roofline memory memory-viewer", "lost to waiting for input"),
        (RUN, "tf-data op-profile roofline memory-viewer", MARKUP),
        ("stepless", "pod tf-data ops kernels op-profile roofline memory memory-viewer", "No steps were found"),
    ],
    ids=["tpu", "jax", "tensorflow", "gpu", "stepless"],
)
def test_every_tool_draws_or_says_why_not(page, site, run, unused, words):
    page.goto(page_of(site, run).as_uri())
    assert page.title() == f"{run} · podlake"
    assert words in show(page, "summary")
    silent = []
    for tab in TABS:
        show(page, tab)
        assert page.locator("img").count() == 0
        if page.locator("nav a.unused[aria-current=true]").count():
            expect(page.locator("main .empty")).to_have_text(re.compile(r"\w+ .*\."))
            silent.append(tab)
    assert silent == unused.split()


def test_the_pod_viewer_and_the_host_selector(page, site):
    page.goto(page_of(site, "pod").as_uri())
    show(page, "pod")
    assert column(page.locator(".answer"), 1) == ["host2"]
    step = card(page, "One step, core by core")
    step.get_by_role("slider").fill("3")
    expect(step).to_contain_text("Step 103")
    heat = card(page, "Hosts by step").locator(".chart")
    heat.click(position={"x": heat.bounding_box()["width"] - 40, "y": 15})
    expect(step).to_contain_text("Step 109")

    assert "On host2, which has the slowest pipeline" in show(page, "tf-data")
    expect(page.locator(".node.bottleneck b")).to_have_text("Map")
    page.get_by_label("Host").select_option("host1")
    expect(page.locator("main")).to_contain_text("On host1.")
    show(page, "pod")
    assert column(step, 1) == ["host1"] * 4


def test_idle_time_the_op_tree_and_the_critical_path(page, site, lake):
    page.goto(page_of(site, "tf-input-bound-map").as_uri())
    assert "IDLE" not in show(page, "ops")
    page.get_by_label("Include idle time").check()
    expect(card(page, "On the host")).to_contain_text("IDLE")
    show(page, "tf-data")
    critical = ask(lake, "SELECT iterator FROM tf_data_graph WHERE is_critical", "tf-input-bound-map")
    assert sorted((name,) for name in page.locator(".node:not(.plain) b").all_inner_texts()) == sorted(critical)
    page.get_by_label("Calls").select_option(index=1)
    expect(page.locator(".node").last).to_contain_text("1 call")

    page.goto(page_of(site, "pod").as_uri())
    show(page, "op-profile")
    page.locator(".tree button", has_text="loop fusion").click()
    page.get_by_title("fusion.1", exact=True).click()
    expect(page.locator(".detail")).to_contain_text("%fusion.1 = ")


def test_names_stay_text_in_tooltips_and_spreadsheets(page, site):
    page.goto(page_of(site, RUN).as_uri())
    page.get_by_label("Host").select_option(HOST)
    page.wait_for_selector("[data-shows^='summary __proto__']")
    show(page, "kernels")
    expect(page.locator(".bars li").first).to_contain_text(FORMULA)
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [(row["kernel_name"], row["total_us"]) for row in rows] == [(f"'{FORMULA}", "2670"), ("small", "15")]


def test_a_thinned_timeline_keeps_its_peak(page, site):
    page.goto(page_of(site, RUN).as_uri())
    show(page, "memory")
    curve = page.evaluate("echarts.getInstanceByDom(document.querySelector('.chart')).getOption().series[0].data")
    assert len(curve) < 2000
    assert max(curve, key=lambda point: point[1]) == [1.234, 900_000]


def test_asked_diffs_and_regressions_get_pages(page, site):
    for position, verdict, change in [
        (0, "A step is 50.0% faster: from 150 µs to 75 µs.", "faster"),
        (1, "A step is 50.0% slower: from 100 µs to 150 µs.", "slower"),
    ]:
        page.goto((site / "index.html").as_uri())
        card(page, "Comparisons").get_by_role("link").nth(position).click()
        expect(page.locator(".verdict")).to_have_text(verdict)
        expect(card(page, "Ops").locator("tbody tr")).to_have_text(re.compile(f"dense/MatMul{change}"))
    page.locator("h1 a").first.click()
    expect(page.locator(".tile").first).to_contain_text("100 µs")


def test_the_modules_import_in_no_cycle() -> None:
    sources = bundle.modules({})
    imports = {name: re.findall(r'(?m)^(?:import|export|\}) (?:.*from )?"(.+)";$', sources[name]) for name in sources}
    assert "podlake/tabs/pod" in imports["podlake/tabs"]
    assert set(TopologicalSorter(imports).static_order()) == set(sources)


def test_the_generated_module_has_the_exports_that_its_types_declare(page: Page, site: Path) -> None:
    page.goto((site / "index.html").as_uri())
    declared = re.findall(r"(?m)^export const (\w+)", bundle.asset("scripts/generated.d.ts"))
    assert page.evaluate("import('podlake/generated').then(Object.keys)") == sorted(declared)


def test_a_stack_trace_names_its_module(page: Page, site: Path) -> None:
    page.goto((site / "index.html").as_uri())
    stack = page.evaluate("import('podlake/format').then((format) => format.digits()).catch((error) => error.stack)")
    assert re.search(r"\(podlake/format\.js:\d+", stack), stack


def test_a_report_in_a_bucket_is_replaced_and_says_what_was_cut(lake, bucket, monkeypatch):
    bucket.blob("site/index.html").upload_from_string("old")
    monkeypatch.setattr(sections, "CAPTURE", [sections.Section("op_stats", "rank", limit=1)])
    monkeypatch.setattr(sections, "HOST", [])
    write_report(lake, f"gs://{bucket.name}/site", run="quick")
    index = bucket.get_blob("site/index.html")
    assert (index.content_type, "quick" in index.download_as_text()) == ("text/html", True)
    (capture,) = bucket.list_blobs(prefix="site/captures/", delimiter="/")
    assert re.search(r'"rows":\[\[[^\]]*\]\],"total":2\}', capture.download_as_text())


@pytest.mark.parametrize(
    ("runs", "message"), [(["quack", "pod"], "did you mean 'quick'"), (["pod", "broken"], "no file")]
)
def test_a_diff_that_cannot_be_made_writes_nothing(lake, tmp_path, capsys, runs, message):
    assert main(["report", "--lake", str(lake), "--out", str(tmp_path), "--diff", *runs]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_page_that_cannot_be_written_stops_the_index(lake, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sections, "CAPTURE", [])
    monkeypatch.setattr(sections, "HOST", [])
    (tmp_path / "captures").touch()
    assert main(["report", "--lake", str(lake), "--out", str(tmp_path), "--run", "quick"]) == 2
    assert "captures" in capsys.readouterr().err
    assert not (tmp_path / "index.html").exists()


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
def test_every_tab_of_every_shared_profile_and_of_256_hosts(page, tmp_path):
    make_pod(tmp_path / "pod", "--hosts", "256", "--starved-host", "200")
    ingest([SHARED / "profiles", tmp_path / "pod"], tmp_path / "lake")
    write_report(tmp_path / "lake", tmp_path / "site")
    assert page_of(tmp_path / "site", "pod").stat().st_size < 3e6
    files = sorted(tmp_path.glob("site/captures/*.html"))
    assert len(files) > 30
    for file in files:
        page.goto(file.as_uri())
        for tab in TABS:
            show(page, tab)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (page.title(), tab)
