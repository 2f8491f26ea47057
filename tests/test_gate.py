"""A diff says what it compared, and the gate never passes what it could not compare."""

import json

import pytest
from conftest import SHARED, ask
from ranks import data_parallel, lake_of, traces
from reports import embedded, settle
from traces import Trace, steady

from podlake.cli.main import main

DAY = "plugins/profile/2026_03_0{}_10_00_00/{}.xplane.pb"
FORMATS = ("table", "json", "markdown")


def name(rank, second):
    """What PyTorch's handler calls a trace."""
    return f"r{rank}.{(1_767_000_000 + second) * 10**9}.pt.trace.json"


def torch(world, ranks=None, second=0):
    """The traces of some ranks of a PyTorch job."""
    files = list(traces([data_parallel(*[(1000, 1000)] * world)] * 6).values())
    clock = b'{"baseTimeNanoseconds": %d, ' % ((1_767_000_000 + second) * 10**9)
    return {name(rank, second + 2): clock + files[rank][1:] for rank in ranks or range(world)}


def hosts(*names):
    return {f"{name}.xplane.pb": steady(steps=4) for name in names}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    two_days = {DAY.format(day, "w"): steady(steps=4) for day in (1, 2)}
    runs = {
        "emptied": two_days | {DAY.format(3, "w"): b""},
        "junk": two_days | {DAY.format(3, "w"): b"junk"},
        "idle": two_days | {DAY.format(3, "w"): Trace()},
        "mended": {DAY.format(1, "w"): steady(steps=4), DAY.format(2, "w"): b"", DAY.format(3, "w"): steady(steps=4)},
        "numbered": {f"plugins/profile/try{n}/w.xplane.pb": b"" if n == 10 else steady(steps=4) for n in (10, 8, 9)},
        "spans": {name(0, 200): b""} | torch(1) | torch(1, second=100),
        "spans-mended": torch(1) | torch(1, second=100) | {name(0, 50): b""},
        "never": {"w.xplane.pb": b""},
        "four": torch(4),
        "two": torch(2),
        "cut": {file: content[:-300] for file, content in torch(2).items()},
        "three-of-four": torch(4, (0, 1, 3)),
        "first-two": torch(4, (0, 1)),
        "first-two-again": torch(4, (0, 1), second=100),
        "last-two": torch(4, (2, 3)),
        "abc": hosts(*"abc"),
        "xyz": hosts(*"xyz"),
        "ab": hosts(*"ab"),
        "c-empty": hosts(*"ab") | {"c.xplane.pb": b""},
        "c-idle": hosts(*"ab") | {"c.xplane.pb": Trace().recorded_at(1000)},
        "small": hosts(*"ab") | {"labels.json": b'{"job_devices": 2}'},
    }
    return lake_of(tmp_path_factory.mktemp("gate"), runs)


@pytest.fixture
def diff(lake, capsys):
    def run(words, lake=lake):
        capsys.readouterr()
        status, (out, err) = main(["diff", "--lake", str(lake), *words.split()]), capsys.readouterr()
        return status, " ".join(out.split()).replace("\\", ""), err

    return run


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        ("emptied emptied", "no file of the new capture, 2026_03_03_10_00_00 of emptied, could be read: w.xplane.pb"),
        ("junk mended", "no file of the base capture, 2026_03_03_10_00_00 of junk"),
        ("mended mended --base-capture 2026_03_02_10_00_00", "no file of the base capture"),
        ("numbered numbered", "no file of the new capture, try10"),
        ("spans spans", f"could be read: {name(0, 200)}"),
        ("abc never", "no file of the new capture"),
        ("idle idle", "2026_03_03_10_00_00 of idle"),
        ("abc abc", "no capture before"),
        ("two cut", f"is partial: {name(0, 2)}: the JSON ends early"),
        ("cut two", "the base capture, cut, is partial"),
        ("abc c-empty", "is partial: c.xplane.pb"),
        ("four three-of-four", "the new capture, three-of-four, lost hosts: it has no steps of rank 2,"),
        ("three-of-four four", "the base capture, three-of-four, lost hosts"),
        ("first-two last-two", "no steps of ranks 0, 1,"),
        ("abc ab", "lost hosts: it has steps of 2, and the other of 3, with c"),
        ("abc c-idle", "lost hosts: it has steps of 2, and the other of 3, with c"),
        ("ab xyz", "the base capture, ab, lost hosts"),
    ],
)
@pytest.mark.sampled(6)
def test_the_gate_names_why_it_cannot_judge(diff, runs, cause):
    for form in FORMATS:
        status, out, err = diff(f"{runs} --fail-above 5 --format {form}")
        assert (status, err.count("\n")) == (2, 1)
        assert cause in out
        assert cause in err
        assert "passes" not in out
        assert form != "json" or json.loads(out)["failed"]


@pytest.mark.parametrize(
    "runs",
    [
        "first-two first-two-again",
        "four two",
        "abc xyz",
        "abc small",
        "mended mended",
        "spans-mended spans-mended",
        "emptied emptied --new-capture 2026_03_02_10_00_00",
    ],
)
@pytest.mark.sampled(4)
def test_whole_jobs_and_the_same_few_ranks_are_judged(diff, runs):
    status, out, _ = diff(f"{runs} --fail-above 5")
    assert (status, "passes the limit" in out) == (0, True)


def test_without_a_limit_no_verdict_is_drawn_from_a_part(diff, lake):
    status, out, _ = diff("two cut")
    assert (status, out.startswith("Cannot judge"), "time per step" in out) == (0, True, True)
    assert diff("emptied emptied")[0] == 2
    for macro in ("step_diff", "phase_diff", "op_diff", "model_diff"):
        assert ask(lake, f"FROM {macro}('emptied', 'mended')") == []


@pytest.mark.parametrize("form", FORMATS)
def test_a_diff_says_what_it_compared(diff, form):
    out = diff(f"mended two --format {form}")[1]
    assert [fact for fact in ("2026_03_03_10_00_00", "2026-03-03", "CPU", "r0", "r1", "GPU") if fact not in out] == []


def test_a_real_trace_that_was_cut_is_not_faster_than_itself(tmp_path, diff):
    if not (folder := SHARED / "profiles/kineto-vllm-mixed").is_dir():
        pytest.skip("the public profiles are not in ../shared/profiles")
    whole = {file.name: file.read_bytes() for file in folder.rglob("*.json*")}
    cut = {name: content[: len(content) * 3 // 10] for name, content in whole.items()}
    status, out, _ = diff("whole cut --fail-above 5", lake_of(tmp_path, {"whole": whole, "cut": cut}))
    assert (status, "ends early" in out, "faster than" in out) == (2, True, False)


@pytest.mark.slow
def test_the_reports_pages_say_the_same(lake, tmp_path, page):
    said = {
        "emptied emptied": ("Cannot judge", "could be read", "2026_03_03_10_00_00", "2026-03-02 10:00:00"),
        "two cut": ("Cannot judge", "ends early", "Pace and memory"),
        "abc ab": ("Cannot judge", "lost hosts", "a, b, c", "CPU"),
        "four two": ("from 2.02 ms to 2.02 ms", "r0, r1, r2, r3", "4 devices"),
    }
    asked = [word for runs in said for word in ("--diff", *runs.split())]
    assert main(["report", "--lake", str(lake), "--out", str(tmp_path), *asked]) == 0
    listed = embedded(tmp_path / "index.html")["diffs"][: len(said)]
    assert ["change_fraction" in row for row in listed] == [False, False, False, True]
    for row, parts in zip(listed, said.values(), strict=True):
        page.goto((tmp_path / row["page"]).as_uri())
        text = settle(page)
        assert [part for part in parts if part not in text] == []
    page.goto((tmp_path / "index.html").as_uri())
    assert "two → cut" in settle(page)


def test_rows_that_outlived_their_emptied_file_do_not_pass(tmp_path, diff):
    lake_of(tmp_path, {"base": hosts("a"), "new": hosts("a")})
    status, out, _ = diff("base new --fail-above 5", lake_of(tmp_path, {"new": {"a.xplane.pb": b""}}))
    assert (status, "a.xplane.pb" in out) == (2, True)
