import gzip
import itertools
import os
import pickle
import re
import subprocess
import sys
import threading
from datetime import timedelta

import pyarrow as pa
import pytest
import strain
from conftest import EXAMPLES, PODLAKE, answers, ask
from fleet import FLEET, clean_holdings, holdings, upload
from proxy import Proxy, flipped, refusal, serving
from traces import steady, write

from podlake.cli.main import main
from podlake.lake import Lake, PodlakeError, fetching
from podlake.lake.storage import gcs
from podlake.lake.storage.interface import BILLING_PROJECT
from podlake.pipelines import compact, ingest, verify
from podlake.report import sections
from podlake.report.site import write_report
from podlake.sql import connect
from podlake.transforms.decode.formats import SUFFIXES
from podlake.transforms.discover.listing import list_sources


@pytest.fixture
def proxy(bucket, emulator, monkeypatch):
    """podlake goes through it, and the test's own `bucket` does not."""
    monkeypatch.setattr(
        "google.api_core.retry.retry_unary.exponential_sleep_generator", lambda *_, **__: itertools.repeat(0)
    )
    faulty = Proxy(emulator)
    with serving(faulty) as port:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
        yield faulty


@pytest.mark.slow
@pytest.mark.parametrize(("remote_source", "remote_lake"), [(True, True), (True, False), (False, True)])
def test_gcs_gives_the_same_answers_as_disk(bucket, example_lake, tmp_path, remote_source, remote_lake):
    root = upload(bucket, {f"logs/{file.relative_to(EXAMPLES)}": file.read_bytes() for file in EXAMPLES.rglob("*.pb")})
    source = f"{root}/logs/" if remote_source else EXAMPLES
    lake = f"{root}/the [lake]*" if remote_lake else tmp_path / "lake"
    assert ingest(source, lake).read == {"ok": 6}
    assert answers(lake) == answers(example_lake)
    assert ingest(source, lake).read == {}
    assert len(list(bucket.list_blobs(prefix="logs"))) == 6


@pytest.mark.publishes
@pytest.mark.slow
def test_a_bucket_whose_listings_lack_checksums_is_not_read_or_written_again(bucket, proxy):
    proxy.unlisted = ("crc32c", "md5Hash")
    files = {"logs/run/w.xplane.pb": steady()}
    root = upload(bucket, files)
    lake = f"{root}/lake"
    assert ingest(f"{root}/logs", lake).read == {"ok": 1}
    write_report(lake, f"{root}/site")
    gcs._with_checksum.cache_clear()
    proxy.requests.clear()
    assert ingest(f"{root}/logs", lake).read == {}
    assert not [path for _, path in proxy.requests if "w.xplane.pb" in path]
    upload(bucket, files)
    assert ingest(f"{root}/logs", lake).read == ingest(f"{root}/logs/run/w.xplane.pb", lake).read == {}
    write_report(lake, f"{root}/site")
    assert [path for method, path in proxy.requests if method == "POST"] == []


@pytest.mark.slow
def test_prefixes_patterns_and_replaced_objects(bucket, tmp_path):
    root = upload(bucket, {f"{run}/w.xplane.pb": steady() for run in ("run", "run2", "other/run3")})
    lake = tmp_path / "lake"
    for source, total in ((f"{root}/run", 1), (f"{root}/run*", 2), (f"{root}/other/run3/w.xplane.pb", 3), (root, 3)):
        ingest(source, lake)
        assert ask(lake, "SELECT count(*) FROM profiles") == [(total,)]
    upload(bucket, {"run/w.xplane.pb": steady(700)})
    assert ingest(root, lake).read == {"ok": 1}
    assert ask(lake, "SELECT step_ms FROM overview", "run") == [(0.7,)]


def test_ranged_reads_from_many_threads(bucket, example_lake, monkeypatch):
    root = upload(bucket, {f"lake/{f.relative_to(example_lake)}": f.read_bytes() for f in example_lake.rglob("*.*")})
    monkeypatch.setattr(fetching, "_SMALL_BYTES", 0)
    query = "SELECT sum(hash(e)) FROM events AS e"
    database = connect(f"{root}/lake")
    database.execute("SET threads = 8")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        assert database.cursor().execute(query).fetchall() == ask(example_lake, query)
    finally:
        sys.setswitchinterval(interval)


def test_a_missing_bucket_or_lake_gets_one_line(bucket, tmp_path):
    with pytest.raises(PodlakeError, match=r"^gs://absent/logs/: no such bucket"):
        ingest("gs://absent/logs", tmp_path / "lake")
    with pytest.raises(PodlakeError, match=r"^gs://absent/lake/podlake\.json: no such bucket"):
        ingest(EXAMPLES, "gs://absent/lake")
    with pytest.raises(PodlakeError, match=r"^no lake at gs://"):
        connect(f"gs://{bucket.name}/lake")


def test_missing_credentials_get_one_line(tmp_path):
    environment = {**os.environ, "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent.json")}
    environment.pop("STORAGE_EMULATOR_HOST", None)
    done = subprocess.run(
        [PODLAKE, "show", "--lake", "gs://bucket/lake"], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no Google credentials" in done.stderr


def test_one_paged_listing_one_generation_and_no_second_read(bucket, proxy, tmp_path):
    logs, proxy.page_size = upload(bucket, FLEET, "logs/"), 2
    ingest(logs, tmp_path / "lake")
    assert holdings(tmp_path / "lake") == clean_holdings(FLEET)
    downloads = [path for _, path in proxy.requests if "alt=media" in path]
    assert len(downloads) == 5
    assert all("generation=" in path for path in downloads)
    proxy.requests.clear()
    assert ingest(logs, tmp_path / "lake").read == {}
    assert [path.partition("?")[0].rpartition("/")[2] for _, path in proxy.requests] == ["logs", "o", "o", "o"]


@pytest.mark.parametrize("fault", [503, "lost", "cut", "flip"])
@pytest.mark.sampled(4)
def test_every_request_fails_once(bucket, proxy, fault):
    seen = set()

    def first_time(method, path):
        # JSON has no checksum.
        is_spoilt = fault != "flip" or "alt=media" in path or method == "POST"
        key = method, path
        return fault if is_spoilt and key not in seen and not seen.add(key) else None

    logs, lake = upload(bucket, FLEET, "logs/"), f"gs://{bucket.name}/the [lake]*"
    proxy.fault = first_time
    assert ingest(logs, lake).read == {"ok": 3, "rejected": 1}
    ingest(upload(bucket, {"blue/a.xplane.pb": steady()}, "logs/"), lake)
    compact(lake, grace=timedelta())
    assert holdings(lake) == clean_holdings(FLEET | {"blue/a.xplane.pb": steady()})
    assert len(seen) > 30


def test_a_dump_that_always_arrives_changed_is_left_for_the_next_ingest(bucket, proxy, tmp_path, caplog):
    logs = upload(bucket, FLEET, "logs/")
    proxy.fault = lambda _, path: "flip" if "blue/a.xplane.pb" in path else None
    summary = ingest(logs, tmp_path / "lake")
    assert (summary.read.total(), summary.postponed, "checksum mismatch" in caplog.text) == (3, 1, True)
    proxy.fault = lambda *_: None
    assert ingest(logs, tmp_path / "lake").read == {"ok": 1}
    assert holdings(tmp_path / "lake") == clean_holdings(FLEET)


def test_a_denied_write_gets_one_line_before_any_dump_is_read(bucket, proxy):
    logs, lake = upload(bucket, FLEET, "logs/"), Lake.at(f"gs://{bucket.name}/lake").create()
    proxy.fault = lambda method, _: 403 if method == "POST" else None
    with pytest.raises(PodlakeError, match=r"^gs://\w+/lake/\S+: access denied; [^\n]*$"):
        ingest(logs, lake.uri)
    assert not [path for _, path in proxy.requests if ".pb" in path]


def test_a_query_fetches_each_file_once_and_names_a_bad_one(bucket, proxy, example_lake, capsys):
    files = {str(file.relative_to(example_lake)): file.read_bytes() for file in example_lake.rglob("*.*")}
    lake = upload(bucket, files, "lake/")
    database = connect(lake, views=["fleet", "events"])
    for view in ("fleet", "events", "fleet", "events"):
        database.sql(f"FROM {view}").to_arrow_table()
    asked = [path for _, path in proxy.requests if "/data/" in path]
    assert len(asked) == len(set(asked)) > 10
    assert sum("host_events" in path and "alt=media" not in path for path in asked) == 1  # One listing for all sizes.

    lost, changed = (next(name for name in files if f"/{table}/" in name) for table in ("host_events", "step_times"))
    bucket.blob(f"lake/{lost}").delete()
    upload(bucket, {changed: flipped(files[changed], 20)}, "lake/")
    for view, name in (("events", lost), ("steps", changed)):
        assert main(["sql", "--lake", lake, f"FROM {view}"]) == 2
        assert re.fullmatch(f"podlake: {lake}/{name}: damaged .* of the run.* --repair`\n", capsys.readouterr().err)
    assert [each.name for each in verify(lake).damage] == [lost, changed]


def test_the_files_after_one_that_is_read_are_fetched_at_the_same_time(bucket, proxy):
    lake, names = Lake.at(f"gs://{bucket.name}/lake"), [f"data/t/{number:016x}.parquet" for number in range(4)]
    files, together = fetching.Fetcher(lake), threading.Barrier(len(names), timeout=60)
    for name in names:
        lake.write(name, [pa.table({"a": [1]})])
        files.expect(name)
    proxy.fault = lambda _, path: None if "alt=media" not in path or together.wait() >= 0 else 403
    assert files.read(names[0], 0, 4) == b"PAR1"
    assert not together.broken


def test_a_large_trace_stored_with_gzip_encoding_is_read_whole(bucket, emulator, tmp_path, monkeypatch):
    plain = strain.trace("steps", 2000)
    root, passed_on = upload(bucket, {"run/w.trace.json": gzip.compress(plain)}), Proxy(emulator)

    def transcode(method, path, headers, body):
        """As GCS does: it gives the stored bytes to a client that accepts gzip, and marks them as encoded."""
        status, sent, content = passed_on(method, path, headers, body)
        return status, sent | ({"Content-Encoding": "gzip"} if "alt=media" in path else {}), content

    monkeypatch.setattr("podlake.transforms.execute.reading._STREAMED_BYTES", 0)
    with serving(transcode) as port:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
        summary = ingest(root, tmp_path / "lake")
    assert (summary.events, [code for _, code, _ in summary.errors if code == "truncated"]) == (2000, [])


def test_a_listing_leaves_checkpoints_on_the_server_and_misses_no_dump(bucket, proxy, tmp_path):
    dumps = [
        "a.xplane.pb",
        "B.XSPACE.PB.GZ",
        "c.trace.json",
        "d.trace.json.zstd",
        "e.xplane.riegeli",
        "f.xplane.pb.zst",
    ]
    names = [*dumps, "labels.json", "x/perfetto_trace.json.gz", "y/a.tgz", "y/b.TAR.xz", "y/c.zip", "y/d.7z"]
    files = dict.fromkeys([*names, *(f"checkpoint/{n}/shard.data-{n}" for n in range(30))], b"")
    remote, proxy.page_size = upload(bucket, files, "logs/"), len(names)
    there, here = list_sources([remote]), list_sources([write(tmp_path / "logs", files)])
    assert sorted(dump.host for dump in there.dumps) == sorted(dump.host for dump in here.dumps)
    assert (len(there.label_files), there.hints[0].partition(": ")[2]) == (1, here.hints[0].partition(": ")[2])
    assert sum("/o?" in path for _, path in proxy.requests) == 1
    assert all(re.fullmatch("[a-z0-9]+", suffix) for suffix in SUFFIXES)


def test_a_requester_pays_bucket(bucket, emulator, tmp_path, monkeypatch, capsys):
    words, passed_on = ["ingest", upload(bucket, FLEET, "logs/"), "--lake", f"gs://{bucket.name}/lake"], Proxy(emulator)

    def charge(method, path, *rest):
        refused = refusal(400, "Bucket is a requester pays bucket but no user project provided.")
        return passed_on(method, path, *rest) if "userProject=ours" in path else refused

    monkeypatch.setenv(BILLING_PROJECT, "")
    with serving(charge) as port:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
        assert (main(words), "--billing-project" in capsys.readouterr().err) == (2, True)
        assert main([*words, "--billing-project", "ours"]) == 0
        sent = pickle.dumps(Lake.at(words[-1]))
        monkeypatch.setenv(BILLING_PROJECT, "")  # As on a worker.
        assert holdings(pickle.loads(sent).uri) == clean_holdings(FLEET)


@pytest.mark.slow
def test_a_second_report_uploads_nothing(bucket, proxy, example_lake, monkeypatch):
    monkeypatch.setattr(sections, "CAPTURE", sections.CAPTURE[:1])
    monkeypatch.setattr(sections, "FLEET", [each for each in sections.FLEET if each.name == "trends"])
    monkeypatch.setattr(sections, "HOST", sections.HOST[:1])
    uploads = []
    for _ in range(2):
        proxy.requests.clear()
        write_report(example_lake, f"gs://{bucket.name}/site", run="tf-multiworker-straggler")
        uploads.append(sum(method == "POST" for method, _ in proxy.requests))
    assert (uploads[0] - len(list(bucket.list_blobs(prefix="site/assets/"))), uploads[1]) == (5, 0)
