"""Compaction, removal and recomputation."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from conftest import ask
from fleet import FLEET, clean_holdings, holdings, meanwhile, unused_files
from traces import Trace, steady, write

from podlake.cli.main import main
from podlake.lake import Lake, PodlakeError, commits, layout
from podlake.lake.log import leases
from podlake.lake.upkeep import compaction, merging
from podlake.pipelines import compact, ingest, remove
from podlake.schemas import log
from podlake.sql import connect
from podlake.transforms import ptransforms
from podlake.transforms.discover import changes
from podlake.transforms.write import profiles as writing

NOW = timedelta()
BLUE = "blue/a.xplane.pb"


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def lake(logs, tmp_path):
    """Holds the fleet, in two commits, and a version that has been replaced."""
    ingest(write(logs, FLEET | {BLUE: steady(900)}), tmp_path / "lake")
    ingest(write(logs, {BLUE: FLEET[BLUE]}), tmp_path / "lake")
    return tmp_path / "lake"


def query(lake, view, columns, run=None):
    return connect(lake, run, views=[view]).execute(f"SELECT {columns} FROM {view} ORDER BY ALL").fetchall()


def files(lake):
    return {file for file in lake.rglob("*") if file.is_file()}


def test_compaction_merges_at_once_and_deletes_after_the_grace_period(lake, logs):
    before, reader = files(lake), connect(lake, views=["step_times"])
    done = compact(lake)
    assert (done.commits_merged, done.batches_before, done.batches_after, done.files_deleted) == (4, 2, 1, 0)
    assert before < files(lake)
    assert len(Lake.at(lake).log(log.PROFILES).read().commits) == 1
    assert reader.execute("SELECT count(DISTINCT profile_id) FROM step_times").fetchall() == [(3,)]
    assert holdings(lake) == clean_holdings(FLEET)

    assert compact(lake, grace=NOW).files_deleted == done.files_spared > 0
    assert (holdings(lake), unused_files(lake)) == (clean_holdings(FLEET), set())
    assert len(list(lake.glob("log/profiles/*"))) == len(list(lake.glob("data/step_times/*"))) == 1
    settled = files(lake)
    compact(lake, grace=NOW)
    assert (files(lake), ingest(logs, lake).read) == (settled, {})


@pytest.mark.slow
def test_the_grace_period_counts_from_a_files_last_use(lake, logs, monkeypatch):
    def pass_a_day():
        earlier = {str(file) for file in files(lake)}
        monkeypatch.setattr("podlake.lake.storage.local.File", aged(earlier))

    def aged(uris, file=commits.File):
        return lambda uri, *rest: file(uri, *rest[:-1], rest[-1] - 90_000 * (uri in uris))

    pass_a_day()
    reader = connect(lake, views=["events"])
    count = reader.execute("SELECT count(name) FROM events").fetchall()
    ingest(write(logs, {BLUE: steady(300)}), lake)
    assert compact(lake).files_deleted > 0  # The version that was replaced a day ago.
    assert reader.execute("SELECT count(name) FROM events").fetchall() == count
    assert unused_files(lake)
    pass_a_day()
    compact(lake)
    assert unused_files(lake) == set()


@pytest.mark.slow
def test_compaction_spares_a_running_ingest_even_without_grace(lake, logs, monkeypatch):
    done = []
    meanwhile(monkeypatch, ptransforms, "commit", lambda: done.append(compact(lake, grace=NOW)))
    ingest(write(logs, {"green/a.xplane.pb": steady()}), lake)
    assert "jobs/ingest-" in done[0].held_by
    assert holdings(lake) == clean_holdings(FLEET | {"green/a.xplane.pb": steady()})


def test_a_job_elsewhere_is_spared_until_its_lease_expires(lake, monkeypatch):
    lease = "jobs/dataflow-0123456789abcdef.lease"
    write(lake, {lease: json.dumps({}).encode(), "data/planes/0123456789abcdef.parquet": b"", "data/mine.parquet": b""})
    assert compact(lake, grace=NOW).held_by == str(lake / lease)
    assert "data/planes/0123456789abcdef.parquet" in unused_files(lake)
    monkeypatch.setattr(leases, "LONGEST_JOB", NOW)
    compact(lake, grace=NOW)
    assert (unused_files(lake), list(lake.glob("jobs/*"))) == ({"data/mine.parquet"}, [])


@pytest.mark.parametrize("step", ["merge_batches", "_revised", "sweep"])
@pytest.mark.sampled(4)
def test_other_writers_during_a_compaction(lake, logs, monkeypatch, step):
    def others():
        ingest(write(logs, {BLUE: steady(300)}), lake)
        compact(lake, grace=NOW)

    meanwhile(monkeypatch, compaction, step, others)
    for _ in range(2):
        compact(lake, grace=NOW)
        assert holdings(lake) == clean_holdings(FLEET | {BLUE: steady(300)})
    assert unused_files(lake) == set()


def test_a_reader_whose_commits_are_deleted_looks_again(lake, monkeypatch):
    meanwhile(monkeypatch, commits.Log, "snapshot", lambda: compact(lake, grace=NOW))
    commits._last_read.cache_clear()
    assert holdings(lake) == clean_holdings(FLEET)


@pytest.mark.slow
def test_readers_ingests_and_compactions_all_at_once(lake, logs):
    def rewrite():
        for length in (300, 400, 500):
            ingest(write(logs, {BLUE: steady(length)}), lake)
        ingest(write(logs, {BLUE: FLEET[BLUE]}), lake)

    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(rewrite), *(pool.submit(lambda: [compact(lake) for _ in range(6)]) for _ in range(2))]
        while not all(job.done() for job in jobs):
            assert query(lake, "step_times", "count(DISTINCT profile_id), count(*) FILTER (run = 'red')") == [(3, 4)]
            time.sleep(0.05)
        assert [job.exception() for job in jobs] == [None] * 3
    compact(lake, grace=NOW)
    assert (holdings(lake), unused_files(lake)) == (clean_holdings(FLEET), set())


def test_merged_files_are_bounded_and_keep_a_run_together(logs, tmp_path, monkeypatch):
    monkeypatch.setattr(ptransforms, "_BATCH_PROFILES", 1)
    monkeypatch.setattr(merging, "_BATCH_PROFILES", 5)
    monkeypatch.setattr(layout, "_GROUP_ROWS", 4)
    lake = tmp_path / "lake"
    ingest(write(logs, {f"run{n % 5}/h{n}.xplane.pb": steady(100 + n) for n in range(10)}), lake)
    before = holdings(lake)
    assert compact(lake, grace=NOW).batches_after == 3
    merged = [pq.ParquetFile(file) for file in lake.glob("data/step_times/*")]
    groups = [file.metadata.row_group(n).column(2).statistics for file in merged for n in range(file.num_row_groups)]
    assert len({group.min for group in groups if group.min == group.max}) == len(groups) == 5
    assert holdings(lake) == before
    assert query(lake, "overview_by_host", "host, round(step_ms, 6)", "run3") == [("h3", 0.103), ("h8", 0.108)]
    assert compact(lake).commits_merged == 0


def test_a_run_keeps_its_name_when_its_first_record_goes(logs, tmp_path):
    lake = tmp_path / "lake"
    ingest(write(logs, {"team/run/a.xplane.pb": steady()}), lake)
    records = Lake.at(lake).records(log.PROFILES).to_pylist()
    slow = records[0] | {"run_name": "run", "generation": 2**62, "ingested_at": log.now()}
    Lake.at(lake).commit(log.PROFILES, log.PROFILES.from_rows([slow]))
    compact(lake, grace=NOW)
    assert query(lake, "profiles", "run") == [("team/run",)]


def test_old_events_go_and_their_aggregates_stay(logs, tmp_path):
    lake = tmp_path / "lake"
    old, new = steady().recorded_at(time.time() - 40 * 86400), steady().recorded_at(time.time() - 20 * 86400)
    ingest(write(logs, {"old/a.xplane.pb": old, "new/a.xplane.pb": new, "undated/a.xplane.pb": steady()}), lake)
    aggregates = "SELECT o::TEXT FROM overview o UNION ALL SELECT s::TEXT FROM op_stats s ORDER BY 1"
    before = ask(lake, aggregates)
    assert [compact(lake, grace=NOW, keep_events=timedelta(days=30)).events_dropped for _ in range(2)] == [1, 0]
    assert query(lake, "events", "DISTINCT run") == [("new",), ("undated",)]
    assert len(list(lake.glob("data/host_events/*/*"))) == 2
    assert (ask(lake, aggregates), ingest(logs, lake).read) == (before, {})


@pytest.mark.slow
def test_a_removed_run_stays_removed_until_that_is_undone(lake, logs):
    rest = {name: content for name, content in FLEET.items() if name.startswith("blue")}
    run_id = remove("red", lake)
    assert holdings(lake) == clean_holdings(rest)
    remove("red", lake, undo=True)
    assert holdings(lake) == clean_holdings(FLEET)

    remove(run_id, lake)
    compact(lake, grace=NOW)
    assert not list(lake.glob(f"data/*/{run_id}/*"))
    assert all(run_id not in pq.read_table(file)["run_id"].to_pylist() for file in lake.glob("data/*/*.parquet"))
    summary = ingest(write(logs, FLEET), lake)
    assert (summary.read, summary.removed, holdings(lake)) == ({"ok": 1}, 3, clean_holdings(rest))
    with pytest.raises(PodlakeError, match="no run named 'red'"):
        remove("red", lake)
    remove("red", lake, undo=True)
    ingest(logs, lake)
    assert holdings(lake) == clean_holdings(FLEET)


def test_a_running_ingest_cannot_bring_a_removed_run_back(lake, logs, monkeypatch):
    meanwhile(monkeypatch, ptransforms, "commit", lambda: (remove("blue", lake), compact(lake, grace=NOW)))
    ingest(write(logs, {BLUE: steady(300)}), lake)
    assert query(lake, "profiles", "DISTINCT run") == [("red",)]


@pytest.mark.slow
def test_recompute_redoes_other_patterns_and_older_analyses(logs, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "podlake.transforms.execute.worker._in_a_child", lambda dump, analysis, *_: analysis.write_profile(dump)
    )
    lake, trace = tmp_path / "lake", Trace().step(0, 0, 100)
    trace.host.event("main", "fetch_shard", 0, 40)
    write(logs, {"a.xplane.pb": trace})

    def read(**options):
        return ingest(logs, lake, **options).read.total(), *query(lake, "overview", "round(input_fraction, 6)")[0]

    assert read() == (1, 0)
    assert read(loader_patterns=["fetch_s.ard"]) == (0, 0)
    assert read(loader_patterns=["fetch_s.ard", "x"], recompute=True) == (1, 0.4)
    assert read(loader_patterns=["x", "fetch_s.ard"], recompute=True) == (0, 0.4)
    with monkeypatch.context() as upgrade:
        for module in (changes, writing):
            upgrade.setattr(module, "ANALYSIS_VERSION", module.ANALYSIS_VERSION + 1)
        assert read() == (0, 0.4)
        assert read(loader_patterns=["x", "fetch_s.ard"], recompute=True) == (1, 0.4)
    assert read(recompute=True) == (0, 0.4)  # An older podlake leaves a newer one's work alone.


@pytest.mark.parametrize("pattern", ["(", "a)|(b", "(?=x)", r"\Qx", ""])
def test_a_bad_loader_pattern_gets_one_line(tmp_path, capfd, pattern):
    assert main(["ingest", str(tmp_path), "--lake", str(tmp_path / "lake"), "--loader", pattern]) == 2
    error = capfd.readouterr().err
    assert (error.count("\n"), "loader pattern" in error) == (1, True)


def test_the_commands(lake, logs, capsys):
    def podlake(*words):
        return main([*words, "--lake", str(lake)]), "".join(capsys.readouterr())

    assert "did you mean 'blue'" in podlake("remove", "bleu")[1]
    assert podlake("remove", "blue")[1].startswith("Removed blue.")
    status, out = podlake("ingest", str(logs / "blue"))
    assert (status, "1 removed or expired" in out) == (0, True)
    assert "for a compaction after the grace period" in podlake("compact")[1]
    assert "raw events of 2 profiles.\nDeleted" in podlake("compact", "--grace", "0", "--keep-events", "0")[1]
    assert podlake("compact") == (0, "Nothing to merge.\n")
    with pytest.raises(SystemExit):
        podlake("compact", "--keep-events", "30")
