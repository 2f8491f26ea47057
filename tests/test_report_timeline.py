"""The Timeline, Model and Programs tabs and the Summary's answer, in the browser."""

import re
import shlex
import shutil
from datetime import timedelta

import pytest
from conftest import ROOT, ask
from playwright.sync_api import expect
from pods import even, job
from reports import MARKUP, card, column, page_of, show
from traces import Trace, steady, write

from podlake.cli.main import main
from podlake.pipelines import compact, ingest
from podlake.report.site import write_report
from podlake.report.timeline import tab

ODD = f"-it's {MARKUP}"


def crowded():
    """No steps; 4,000 events of 2 µs, and between them 500 of 1 µs that follow each other, and a rare one."""
    trace = Trace()
    for index in range(4000):
        trace.host.event("main", MARKUP, 3 * index, 3 * index + 2)
    for index in range(500):
        trace.host.event("other", "brief", index, index + 1)
    trace.host.event("other", "rare", 100, 100.5)
    return trace


def recurring():
    """Two epochs of the steps 0 to 2. Step 1 of the second is the slow one."""
    trace, at = Trace(), 0
    for index, length in enumerate([100, 100, 100, 100, 900, 100]):
        trace.step(index % 3, at, at + length).host.event("main", "dense/MatMul:MatMul", at, at + length)
        at += length
    return trace


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """In `pod`, h7 of 12 hosts waits 200 µs for input in each step, and in step 4 three times as long."""
    folder = tmp_path_factory.mktemp("timeline")
    steps = [even(12, h7={"input": 600 if step == 4 else 200}) for step in range(7)]
    files = {
        **{f"pod/h{host}.xplane.pb": trace for host, trace in enumerate(job(steps))},
        f"{ODD}/h.xplane.pb": crowded(),
        "recurring/h.xplane.pb": recurring(),
        "old/h.xplane.pb": steady().recorded_at(1000),
        **{f"twice/plugins/profile/2026_01_0{day}_00_00_00/h.xplane.pb": steady(100 * day) for day in (1, 2)},
    }
    ingest([write(folder / "logs", files), ROOT / "examples/loops"], folder / "lake")
    compact(folder / "lake", keep_events=timedelta(days=36 * 365))
    return folder / "lake"


@pytest.fixture(scope="module")
def site(lake):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tab, "CAPTURES", 7)  # One for each run.
        write_report(lake, lake.parent / "site")
    return lake.parent / "site"


@pytest.fixture
def visit(page, site):
    """Gives a function that opens a tab of a run's first capture."""

    def run(name, tab):
        page.goto(page_of(site, name).as_uri())
        show(page, tab)
        return page

    return run


def picked(page):
    """The name, the place and the facts of the chosen event."""
    box = page.locator(".picked")
    facts = zip(box.locator("dt").all_inner_texts(), box.locator("dd").all_inner_texts(), strict=True)
    return box.locator("h2").inner_text(), box.locator(".note").inner_text(), dict(facts)


def find(page, text):
    page.get_by_label("Find events").fill(text)
    page.get_by_label("Next match").click()
    return picked(page)


def run_command(page, folder, monkeypatch, capsys):
    """Run the first `podlake trace` that the page suggests, and give what it prints."""
    words = shlex.split(page.locator("code", has_text="podlake trace").first.inner_text())
    monkeypatch.chdir(folder)
    assert main(words[1:]) == 0
    return capsys.readouterr().out


def test_a_finding_leads_to_its_step_with_the_hosts_aligned_and_the_path_marked(visit):
    page = visit("pod", "summary")
    expect(page.locator(".findings li").first).to_contain_text("Step once fixed: 110 µs")
    page.get_by_role("link", name="See step").first.click()
    menu = page.get_by_label("Step", exact=True)
    expect(menu.locator("option")).to_have_text([re.compile("typical, 310 µs"), "4: slowest, 710 µs"])
    expect(page.locator("main")).to_contain_text("The page has 4 of 12 hosts")
    menu.select_option(index=1)

    name, place, facts = find(page, "input on")
    assert (name.partition(":")[0], place, facts["Duration"]) == ("Input on h7", "Critical path · h7 · CPU", "600 µs")
    # The hosts' recordings start 7 µs apart, but all compute from the step's start, except the late one.
    starts = {}
    page.get_by_label("Find events").fill("MatMul")
    for _ in range(4):
        page.get_by_label("Next match").click()
        _, place, facts = picked(page)
        starts[place.split(" · ")[0]] = facts["Start"]
    assert starts == {"h0": "0", "h1": "0", "h11": "0", "h7": "600 µs"}


def test_zooming_panning_and_picking_are_in_the_address(visit):
    page = visit("pod", "timeline")
    canvas = page.locator(".timeline canvas")

    def picture():
        return canvas.evaluate("canvas => canvas.toDataURL()")

    def span():
        address = page.evaluate("import('podlake/address').then((module) => module.addressWith())")
        return [int(each) for each in re.search(r"span=(\d+)-(\d+)", address).groups()]

    canvas.click(position={"x": 300, "y": 30})
    assert picked(page)[0].startswith("Input on h7")
    whole = picture()
    page.keyboard.press("Enter")
    assert span() == [0, 240_000]
    zoomed = picture()
    page.keyboard.press("d")
    assert span() == [48_000, 288_000]
    page.go_back()
    assert picture() == zoomed != whole
    page.reload()
    assert picked(page)[0].startswith("Input on h7")
    assert span() == [0, 240_000]

    canvas.hover(position={"x": 600, "y": 100})
    page.mouse.down()
    canvas.hover(position={"x": 500, "y": 100})
    page.mouse.up()
    assert 20_000 < span()[0] == span()[1] - 240_000
    page.keyboard.press("ArrowDown")
    assert picked(page)[1] == "h7 · CPU · Steps"
    page.get_by_label("Reset the zoom").click()
    assert "span" not in page.url


def test_the_host_menu_narrows_it_or_gives_the_command(visit, tmp_path, monkeypatch, capsys):
    page = visit("pod", "timeline")
    page.get_by_label("Host").select_option("h1")
    page.wait_for_selector("[data-shows='timeline h1']")
    page.get_by_label("Find events").fill("CollectiveReduce")
    expect(page.locator(".tools")).to_contain_text("1 event found")
    page.get_by_label("Host").select_option("h5")
    expect(page.locator(".empty")).to_contain_text("h5 is not among the hosts drawn")
    assert "Wrote 12 events" in run_command(page, tmp_path, monkeypatch, capsys)


def test_brief_events_are_merged_and_counted(visit, tmp_path, monkeypatch, capsys):
    page = visit(ODD, "timeline")
    expect(page.locator("main")).to_contain_text("501 events of up to 1 µs are merged")
    name, _, facts = find(page, "brief")
    assert (name, facts["Longest event"]) == ("24 brief events", "brief")
    expect(page.locator(".tools")).to_contain_text("500 events found, 500 of them merged")
    assert find(page, "img")[0] == MARKUP
    assert find(page, "rare")[2]["Longest event"] == "brief"
    expect(page.locator(".tools")).to_contain_text("1 event found, 1 of them merged")
    expect(page.locator(".picked li").first).to_have_text(re.compile("^1 . rare$"))
    assert "Wrote 4,501 events" in run_command(page, tmp_path, monkeypatch, capsys)


def test_a_step_that_is_left_out_is_not_passed_off_as_another(visit, tmp_path, monkeypatch, capsys):
    page = visit("pod", "timeline")
    expect(page.locator("main")).to_contain_text("This report has 2 of the 7 steps")
    page.evaluate("location.hash = 'tab=timeline&step=5'")
    expect(page.locator(".empty")).to_have_text("Step 5 is not in this report, which has 2 of the 7 steps.")
    assert (page.locator("canvas").count(), page.get_by_label("Step", exact=True).input_value()) == (0, "")
    assert "Wrote 49 events" in run_command(page, tmp_path, monkeypatch, capsys)  # Four a host, and the wait of h7.


def test_a_slow_step_whose_number_recurs_opens_itself_however_narrow_the_page(visit):
    page = visit("recurring", "summary")
    card(page, "Slow steps").get_by_role("link").first.click()
    assert page.get_by_label("Step", exact=True).input_value() == "1 (time 2): slowest, 900 µs"
    page.locator(".timeline").evaluate("stage => stage.style.width = '60px'")
    expect(page.locator(".timeline canvas")).to_have_css("width", "58px")


def test_the_fold_keeps_a_wait_before_idle_threads_and_the_profilers_marks(visit):
    fold = """async () => {
        const { telling } = await import("podlake/timeline/lines");
        const row = (track, start, end, self) =>
            ({ track, id: track, slices: [{ start, end, facts: { self_ms: (self ?? end - start) / 1e6 } }] });
        const nested = Array.from({ length: 12 }, () => row("main", 0, 40, 1));
        const sections = ["a", "b", "c"].flatMap((host) => [
            { label: `${host} · Profiler`, rows: [row("Spans", 0, 100)] },
            { label: `${host} · CPU`, rows: [...nested, row("idle", -500, 500), row(`wait ${host}`, 10, 95)] },
        ]);
        return [...telling({ sections, span: [0, 100] }, 100)].map(({ track }) => track);
    }"""
    assert set(visit("pod", "summary").evaluate(fold)) == {"main", "wait a", "wait b", "wait c"}


def test_it_says_why_events_are_missing(visit, lake, tmp_path, capsys):
    expect(visit("old", "timeline").locator(".empty")).to_contain_text("dropped the raw events of h on")
    assert main(["trace", "old", "--lake", str(lake), "--out", str(tmp_path / "t.json")]) == 2
    assert "dropped them" in capsys.readouterr().err
    expect(visit("twice", "timeline").locator("main")).to_contain_text(f"podlake serve --lake={lake}")


def test_a_lost_file_of_events_costs_the_report_only_its_timelines(lake, tmp_path, caplog):
    copy = shutil.copytree(lake, tmp_path / "lake")
    shutil.rmtree(copy / "data/host_events")
    assert write_report(copy, tmp_path / "site", run="twice").captures == 2
    assert "some timelines are left out" in caplog.text
    assert [file.read_text().endswith("= null;\n") for file in tmp_path.glob("site/captures/*/timeline.js")] == [
        True
    ] * 2


def test_the_summary_leads_with_wall_time_and_links_to_the_stall(visit, lake):
    page = visit("jax-checkpoint", "summary")
    phases = ask(lake, "SELECT period_fraction FROM wall_time ORDER BY 1 DESC LIMIT 2", "jax-checkpoint")
    names = ("Compute", "Checkpoints")
    for name, (share,) in zip(names, phases, strict=True):
        expect(page.locator(".answer .legend")).to_contain_text(f"{name}{share:.1%}")
    page.get_by_role("link", name="See step 17").click()
    assert find(page, "savez_compressed")[1].startswith("worker0 · CPU")

    show(page, "programs")
    ((program, median),) = ask(lake, "SELECT program, p50_ms FROM program_stats WHERE rank = 1", "jax-checkpoint")
    assert [column(card(page, "Programs"), at)[0] for at in ("Program", "p50")] == [program, f"{median:.3g} ms"]


def test_the_model_opens_by_layer_and_by_pass(visit, lake):
    page = visit("torch-wide-block", "model")
    layers = card(page, "Layers")
    expect(layers.locator(".icicle b")).to_contain_text(["Whole model", "Sequential_0", "Block_*", "Linear_*"])
    page.get_by_label("Repeated layers apart").check()
    page.get_by_label("Pass").select_option("Backward")
    query = "SELECT name, backward_ms_per_step FROM model_profile WHERE depth <= 2 ORDER BY 2 DESC LIMIT 2"
    (outer, whole), (widest, time) = ask(lake, query, "torch-wide-block")
    cells = [layers.locator(".icicle a", has_text=name) for name in (outer, widest)]
    expect(cells[1]).to_contain_text(f"{time:.3g} ms")
    assert cells[1].bounding_box()["width"] / cells[0].bounding_box()["width"] == pytest.approx(time / whole, abs=0.01)

    listed = column(layers, "Layer")
    cells[1].click()
    expect(layers.locator(".around")).to_have_count(2)
    assert column(layers, "Layer") == [name for name in listed if widest in name]
    page.go_back()
    expect(layers.locator(".around")).to_have_count(0)


@pytest.mark.slow
def test_a_recorded_step_bears_the_jobs_number(tmp_path):
    trace = Trace()
    core = trace.tpu(0)
    for index in range(3):
        core.event("Steps", f"train {40 + index}", 100 * index, 100 * index + 100)
        core.op("dot", 100 * index, 100 * index + 90, "convolution")
    ingest(write(tmp_path / "logs", {"run/h.xplane.pb": trace}), tmp_path / "lake")
    write_report(tmp_path / "lake", tmp_path / "site")
    (script,) = (tmp_path / "site").rglob("captures/*/timeline.js")
    assert '{"name":"step 41","long_name":"train 41"}' in script.read_text()
