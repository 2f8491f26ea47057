"""`podlake serve`: its pages, its guards, and the timeline's way from any event to its causes."""

import contextlib
import json
import socket
import threading
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from browser import chromium, new_page
from conftest import ingest_without_beam
from playwright.sync_api import expect
from pods import even, job
from reports import MARKUP, embedded
from traces import Trace, steady, write

from podlake.cli import serve
from podlake.cli.main import main
from podlake.lake import Lake
from podlake.lake.log import catalog
from podlake.pipelines import ingest
from podlake.report import pages, preparing, sections
from podlake.report.server.app import make_app
from podlake.report.server.keeping import Kept
from podlake.report.server.live_site import LiveSite
from podlake.report.site import write_report
from podlake.sql import tuning
from podlake.sql.connection import open_lake
from podlake.transforms.vocabulary.single_events import own_lines

STEPS, LAUNCHES = 30, 100
HOST = f"h:{MARKUP}"
# DuckDB gives ten of these the hash of another.
OPS = [f"functional_21/tf_op_layer_Mul_{n}/ArithmeticOptimizer/ReplaceMulWithSquare_Mul_{n}" for n in range(10, 100)]


def training():
    """Steps of 1 ms, each with 100 launches from `train.py:12` and a wait for them. One kernel in step 15 is unique."""
    trace = Trace()
    for step in range(STEPS):
        at = 1000 * step
        trace.step(step, at, at + 1000)
        trace.host.event("main", "$train.py:12 update", at + 1, at + 600)
        trace.host.event("main", "$pjit.py:250 cache_miss", at + 2, at + 590)
        for op in range(LAUNCHES):
            name = f"needle {MARKUP}" if (step, op) == (15, 50) else "last" if op == LAUNCHES - 1 else "gemm"
            start = at + 20 + 8 * op
            trace.launch(at + 10 + 5 * op, name, start, start + 0.5, hf_token="hf_" + "a" * 34, grid="1,1,1")
        trace.host.event("main", "cuStreamSynchronize", at + 700, at + 820)
    return trace


def namesakes():
    """One kernel for each of `OPS`, in their order."""
    trace = Trace()
    for place, op in enumerate(OPS):
        trace.launch(100 * place, "square", 100 * place + 5, 100 * place + 10, tf_op=f"{op}:Square")
    return trace


@contextlib.contextmanager
def serving(lake):
    """Serves a lake on a free port of loopback, and gives its address."""
    server = uvicorn.Server(uvicorn.Config(make_app(Lake.at(lake), serve.VOCABULARY), log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """In `pod`, h7 of 10 hosts waits 200 µs for input in each step."""
    folder = tmp_path_factory.mktemp("serve")
    hosts = job([even(10, h7={"input": 200})] * 3)
    files = {f"pod/h{host}.xplane.pb": trace for host, trace in enumerate(hosts)}
    files["namesakes/h.xplane.pb"] = namesakes()
    ingest_without_beam(write(folder / "logs", files | {f"train/{HOST}.xplane.pb": training()}), folder / "lake")
    return folder / "lake"


@pytest.fixture(scope="module")
def address(lake):
    with serving(lake) as address:
        yield address


def get(url, method="GET", **headers):
    """The status and the body of a response."""
    request = urllib.request.Request(url, headers=headers, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def script_data(url):
    return json.loads(get(url)[1].partition(b" = ")[2].rstrip(b";\n"))


def name_of(lake, run):
    (row,) = catalog.catalog(Lake.at(lake), run)[:1].to_pylist()
    return f"captures/{pages.file_name(row['run_id'], row['capture'])}"


@pytest.fixture(scope="module")
def ask(lake, address):
    """Gives a function that asks a route of a run's timeline."""

    def run(name, route, **values):
        status, body = get(f"{address}/{name_of(lake, name)}/{route}?{urllib.parse.urlencode(values)}")
        assert status == 200, body
        return json.loads(body)

    return run


def drawn(window):
    """The count of events in each slice of a window that is no summary."""
    (scene,), kinds = window["timeline"]["scenes"], window["timeline"]["kinds"]
    slices = zip(scene["slices"][4::7], scene["slices"][5::7], strict=True)
    return [events for kind, events in slices if "is_summary" not in kinds[kind]]


def test_a_window_merges_what_is_brief_and_a_narrow_one_has_single_events(ask):
    whole = ask("train", "window", step="all", text="NEEDLE")
    assert (sum(drawn(whole)), max(drawn(whole)) > 1) == (STEPS * (2 * LAUNCHES + 4), True)
    (scene,), kinds = whole["timeline"]["scenes"], whole["timeline"]["kinds"]
    members = [pair for each in scene["members"] for pair in zip(each[::2], each[1::2], strict=True)]
    assert [events for kind, events in members if "needle" in kinds[kind]["name"]] == [1]
    assert ask("train", "window", step="15")["home"] == [15_000_000, 16_000_000]
    # The step, two frames, 20 launches and 11 kernels.
    assert drawn(ask("train", "window", **{"from": 15_008_000, "to": 15_108_000})) == [1] * 34


def test_ops_whose_names_are_nearly_alike_keep_them(ask):
    timeline = ask("namesakes", "window")["timeline"]
    kinds = [timeline["kinds"][kind] for kind in timeline["scenes"][0]["slices"][4::7]]
    assert [kind["op_name"] for kind in kinds if kind["name"] == "square"] == OPS
    assert [kind["name"] for kind in kinds if "is_summary" in kind] == OPS


def test_a_search_covers_the_capture_and_goes_round(ask):
    def starts(**values):
        return [match["start"] // 1000 for match in ask("train", "find", text="LAST", **values)]

    assert (ask("train", "count", text="LAST"), ask("train", "count", text="'; --%")) == (STEPS, 0)
    assert starts(**{"from": 28_000_000})[:3] == [28_812, 29_812, 812]
    assert starts(back="", **{"from": 2_000_000})[:3] == [1_812, 812, 29_812]


def test_a_kernel_leads_to_its_line_and_back_and_a_wait_to_the_last_kernel(ask):
    (match,) = ask("train", "find", text="needle", **{"from": 0})
    kernel = ask("train", "event", event=match["id"])
    assert [(each["name"], each["link"], each["line"]) for each in kernel["origins"]] == [
        ("cuLaunchKernel", "gpu_launch", None),
        ("$pjit.py:250 cache_miss", None, None),
        ("$train.py:12 update", None, "train.py:12"),
        ("train", None, None),
    ]
    assert (kernel["origins"][0]["start"], dict(kernel["stats"])["hf_token"]) == (15_260_000, "***")
    launch, _, caller = (ask("train", "event", event=each["id"]) for each in kernel["origins"][:3])
    assert ([each["id"] for each in launch["effects"]], caller["all_effects"]) == ([match["id"]], LAUNCHES)

    wait = ask("train", "find", text="Synchronize", **{"from": 15_000_000})[0]
    awaited = ask("train", "event", event=wait["id"])["awaited"]
    assert (awaited["name"], awaited["start"]) == ("last", 15_812_000)


def test_a_pod_is_searched_whole_and_a_collective_leads_to_the_late_host(ask):
    def hosts(**values):
        return {host for host, _ in ask("pod", "window", step="1", **values)["timeline"]["scenes"][0]["hosts"]}

    assert (len(hosts()), "h7" in hosts(), "h5" in hosts()) == (4, True, False)
    found = ask("pod", "find", text="CollectiveReduce", **{"from": 0})
    assert (ask("pod", "count", text="CollectiveReduce"), len(found)) == (30, 30)
    # Many start at one time.
    assert (
        ask("pod", "find", text="CollectiveReduce", event=found[3]["id"], **{"from": found[3]["start"]})[0] == found[4]
    )
    call = next(match["id"] for match in found[10:] if match["id"].startswith("h5:"))
    assert "h5" in hosts(event=call)
    told = ask("pod", "event", step="1", event=call)
    assert (told["waiting_us"], told["awaited"]["id"][:3]) == (200, "h7:")
    assert told["awaited"]["start"] == told["start"] + 200_000


def test_only_its_own_pages_may_ask_and_only_for_what_it_has(lake, address):
    window = f"{address}/{name_of(lake, 'train')}/window"
    assert get(window, Host="localhost:9")[0] == 200  # The far end of a tunnel.
    assert get(window, Host="elsewhere.invalid")[0] == 400
    assert get(window, **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"})[0] == 403
    assert get(window, "POST")[0] == 405
    for values in ("from=x&to=1", "from=2&to=1", "from=1", f"from=1&to={2**70}", "event=h:x"):
        assert get(f"{window}?{values}")[0] == 400
    for path in ("assets/..%2Fsite.py", "assets/scripts/tabs.js", "captures/0.html", "runs/0.js", "captures/0/find"):
        assert get(f"{address}/{path}")[0] == 404
    assert get(f"{window}?host=nobody")[0] == get(window.replace("window", "event?event=nobody:1"))[0] == 404


def test_the_command_says_what_is_wrong(lake, address, tmp_path, capsys):
    assert main(["serve", "--lake", str(tmp_path)]) == 2
    assert main(["serve", "--lake", str(lake), "--port", address.rpartition(":")[2]]) == 2
    assert "choose another with --port" in capsys.readouterr().err
    with pytest.raises(SystemExit):  # There is no lake, so nothing could listen.
        main(["serve", "--lake", str(tmp_path), "--host", "elsewhere.invalid"])
    assert "ssh -L" in capsys.readouterr().err


def test_a_kernel_is_followed_to_its_line_in_a_browser_and_the_link_shows_it(lake, address):
    with chromium() as browser, new_page(browser, allowed=address) as (page, faults):
        page.set_default_timeout(120_000)
        expect.set_options(timeout=60_000)
        try:
            page.goto(address)
            expect(page.locator(".card", has_text="Top ops across the fleet")).to_contain_text("Self time")
            page.goto(f"{address}/{name_of(lake, 'train')}.html#tab=timeline&step=all")
            page.get_by_label("Find events").fill("needle")
            page.get_by_label("Next match").click()
            expect(page.locator(".picked")).to_contain_text("Launched from your code in train.py:12")
            expect(page.locator("main")).not_to_contain_text("are merged")
            page.get_by_role("link", name="cuLaunchKernel").click()
            expect(page.locator(".picked h2")).to_have_text("cuLaunchKernel")
            link = page.evaluate("location.href")
            page.goto("about:blank")
            page.goto(link)
            page.get_by_role("link", name="needle").click()
            expect(page.locator(".picked h2")).to_have_text(f"needle {MARKUP}")
            page.locator("nav a[href*=kernels]").click()  # Its tables come only now.
            expect(page.locator("main table").first).to_contain_text("gemm")
        finally:
            expect.set_options(timeout=None)
        assert (faults, page.evaluate("window.hacked")) == ([], None)


# Stands in for Perfetto's page, which a test must not load.
PERFETTO = """window.open = (origin) => ({ postMessage(message) {
    if (message === "PING") dispatchEvent(new MessageEvent("message", { origin, data: "PONG" }));
    else window.handed = [...new Uint8Array(message.perfetto.buffer)];
} })"""


@pytest.mark.slow
def test_a_window_goes_to_perfetto_as_the_printed_command_writes_it(lake, address, tmp_path):
    out = tmp_path / "own.pftrace"
    assert main(["trace", "train", "--lake", str(lake), "--from", "15.2", "--to", "15.3", "--out", str(out)]) == 0
    with chromium() as browser, new_page(browser, allowed=(address, "blob:")) as (page, faults):
        page.add_init_script(PERFETTO)
        page.goto(f"{address}/{name_of(lake, 'train')}.html#tab=timeline&step=15")
        for label, time in (("From", "15.2"), ("To", "15.3")):
            page.get_by_label(label, exact=True).fill(time)
            page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("--from=15.2 --to=15.3")
        page.get_by_text("Open in Perfetto").click()
        assert bytes(page.wait_for_function("window.handed").json_value()) == out.read_bytes()
        with page.expect_download() as download:
            page.get_by_text("Download trace").click()
        assert (download.value.path().read_bytes(), faults) == (out.read_bytes(), [])


@pytest.mark.slow
@pytest.mark.parametrize("is_remote", [False, True])
def test_the_pages_are_the_static_ones_and_a_new_ingest_shows_on_reload(tmp_path, request, is_remote):
    lake = f"gs://{request.getfixturevalue('bucket').name}/lake" if is_remote else tmp_path / "lake"
    ingest_without_beam(write(tmp_path / "logs", {"job/plugins/profile/1/h.xplane.pb": steady(100, 4)}), lake)
    with serving(lake) as address:
        assert get(f"{address}/")[1].count(b"captures/") == 1
        ingest_without_beam(write(tmp_path / "logs", {"job/plugins/profile/2/h.xplane.pb": steady(200, 4)}), lake)
        report = write_report(lake, tmp_path / "site")
        assert (report.captures, report.diffs) == (2, 1)
        for file in [tmp_path / "site/index.html", *(tmp_path / "site").glob("*/*.html")]:
            (tmp_path / "served").write_bytes(get(f"{address}/{file.relative_to(tmp_path / 'site')}")[1])
            served, written = embedded(tmp_path / "served"), embedded(file)
            for later in set(served.pop("tableFiles", {}).values()):
                served["tables"] |= script_data(f"{address}/captures/{later}")
            if "diffs" in served:
                served["tables"] |= script_data(f"{address}/fleet.js")
                named, served["diffs"] = served["diffs"], script_data(f"{address}/diffs.js")
                assert named[0].items() <= served["diffs"][0].items()
            for each in (served, written):
                each.pop("hostFiles", None), each["tables"].pop("timeline_steps", None)
            assert [name for name, rows in served["tables"].items() if rows != written["tables"][name]] == []
            assert served == written
        (script,) = (tmp_path / "site/runs").iterdir()
        assert get(f"{address}/runs/{script.name}")[1] == script.read_bytes()
        assert sum(drawn(json.loads(get(f"{address}/{name_of(lake, 'job')}/window")[1]))) == 8


def test_a_page_outlasts_the_commits_of_other_runs_but_none_of_its_own(tmp_path):
    lake, logs = tmp_path / "lake", tmp_path / "logs"
    ingest_without_beam(write(logs, {"own/h.xplane.pb": steady(100, 4)}), lake)
    site, name = LiveSite(Lake.at(lake)), name_of(lake, "own").removeprefix("captures/")
    first = site.last.capture_page(name)
    ingest_without_beam(write(logs, {"other/h.xplane.pb": steady(200, 4)}), lake)
    assert site.refresh().capture_page(name) is first
    ingest(logs / "own", lake, labels={"team": "vision"})
    assert "vision" in site.refresh().capture_page(name)


def test_a_section_has_no_rows_without_the_table_that_it_needs(example_lake):
    opened = open_lake(example_lake, views=pages.views())
    tuning.suit(opened.database, opened.profiles)
    shown = [section for section in (*sections.CAPTURE, *sections.HOST) if section.needs]
    preparing.share(opened, shown)
    assert {section.needs for section in shown} <= {view.name for view in opened.views}
    for section in shown:
        query = f"SELECT run_id, capture FROM ({section.select}) ANTI JOIN {section.needs} USING (run_id, capture)"
        assert opened.database.execute(query).fetchall() == [], section.name


def test_what_is_kept_is_made_once_and_the_least_recent_goes_first():
    kept, made, gate = Kept(2), [], threading.Event()

    def use(key):
        return kept.get(key, lambda: (gate.wait() and made.append(key)) or key.upper())

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(use, "aaaa")
        gate.set()
        assert list(results) == ["A"] * 4
    assert ([*map(use, "bacab")], made) == (list("BACAB"), list("abcb"))
    with pytest.raises(ZeroDivisionError):
        kept.get("d", lambda: 1 / 0)
    assert use("d") == "D"


def test_only_the_users_frames_have_a_line():
    assert own_lines(
        ["train.py(3): main", "torch/nn/modules/module.py(1743): _call_impl", "nets/a.py(9): forward"]
    ) == [
        "train.py:3",
        None,
        "nets/a.py:9",
    ]
    stack = ["$train.py:3 main", "$pjit.py:250 cache_miss", "$unheard_of.py:1 helper", "$train.py:9 loss", "dot"]
    assert own_lines(stack) == ["train.py:3", None, None, "train.py:9", None]
