"""`--out` replaces what podlake wrote, and nothing else."""

import gzip
import json
import os
import subprocess
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ranks import data_parallel, lake_of, traces
from traces import steady, write

from podlake.cli.main import main
from podlake.lake import StorageError
from podlake.report import export

DUMP = traces([data_parallel((1000,))] * 2)["r0.pt.trace.json"]
FEW = "--view profiles --view labels"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return lake_of(tmp_path_factory.mktemp("out"), {"a": {"h.xplane.pb": steady()}, "b": {"h.xplane.pb": steady(200)}})


@pytest.fixture
def podlake(lake):
    return lambda words, out: main([*words.split(), "--lake", str(lake), "--out", str(out)])


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def database(folder):
    with duckdb.connect(folder / "own.duckdb") as own:
        own.execute("CREATE TABLE descriptions AS SELECT 'precious' AS table_name")
    return (folder / "own.duckdb").read_bytes()


def parquet(folder):
    pq.write_table(pa.table({"precious": [1]}), folder / "own.parquet")
    return (folder / "own.parquet").read_bytes()


FOREIGN = [
    (f"export {FEW}", "x.duckdb", "x.duckdb", database),
    (f"export {FEW}", "x.duckdb", "x.duckdb", b"notes"),
    (f"export {FEW}", "bi", "bi/labels.parquet", parquet),
    (f"export {FEW}", "bi", "bi/descriptions.parquet", b"PAR1"),
    ("report", "site", "site/index.html", b"<!doctype html><title>podlake and me</title>"),
    ("report", "site", "site/assets/report.css", b"p {}"),
    ("report", "site", "site/assets/modules.js", b"let a;"),
    ("report", "site", "site/runs", b"notes"),
    ("trace a", "r0.pt.trace.json", "r0.pt.trace.json", DUMP),
    ("trace a", "h.trace.json.gz", "h.trace.json.gz", gzip.compress(DUMP, mtime=0)),
    ("trace a", "t.json", "t.json", json.dumps({"traceEvents": []}, separators=(",", ":")).encode()),
    ("trace a", "t.json.gz", "t.json.gz", b"\x1f\x8b"),
    ("trace a", "t.pftrace", "t.pftrace", bytes.fromhex("0a07 5001 e20302 0801 0a04 4001 5001")),
]


@pytest.mark.parametrize("place", ["disk", "bucket"])
@pytest.mark.parametrize(("words", "out", "name", "content"), FOREIGN, ids=[each[2] for each in FOREIGN])
@pytest.mark.sampled(4)
def test_a_foreign_file_is_refused_and_nothing_is_touched(
    podlake, tmp_path, capsys, request, place, words, out, name, content
):
    content = content(tmp_path) if callable(content) else content
    if place == "disk":
        status = podlake(words, write(tmp_path / "out", {name: content}) / out)
        left = contents(tmp_path / "out")
    else:
        (bucket := request.getfixturevalue("bucket")).blob(name).upload_from_string(content)
        status = podlake(words, f"gs://{bucket.name}/{out}")
        left = {blob.name: blob.download_as_bytes() for blob in bucket.list_blobs()}
    err = capsys.readouterr().err
    assert (status, left, err.count("\n")) == (2, {name: content}, 1)
    assert f"{name}: podlake did not write this" in err


@pytest.mark.parametrize("place", ["disk", "bucket"])
@pytest.mark.parametrize(
    ("words", "out"),
    [
        (f"export {FEW}", "x.duckdb"),
        (f"export {FEW}", "bi"),
        ("report --run a", "site"),
        *(("trace a", name) for name in ("t.json", "t.json.gz", "t.pftrace", "t.pftrace.gz")),
        *(("trace a --min-duration-us 1e9", name) for name in ("t.json", "t.pftrace", "t.pftrace.gz")),
    ],
)
@pytest.mark.sampled(6)
def test_podlakes_own_output_is_replaced(podlake, tmp_path, request, place, words, out):
    folder = tmp_path if place == "disk" else f"gs://{request.getfixturevalue('bucket').name}"
    assert [podlake(words, f"{folder}/{out}") for _ in range(2)] == [0, 0]


def test_an_empty_file_is_replaced_but_no_pipe(podlake, tmp_path):
    (tmp_path / "empty.json").touch()
    os.mkfifo(tmp_path / "pipe.json")
    assert [podlake("trace a", tmp_path / name) for name in ("empty.json", "pipe.json")] == [0, 2]
    assert (tmp_path / "pipe.json").is_fifo()


@pytest.mark.parametrize(
    "addition",
    [
        "CREATE TABLE mine (a INT)",
        "CREATE VIEW mine AS FROM labels",
        "CREATE MACRO mine() AS 1",
        "CREATE SCHEMA s; CREATE TABLE s.labels AS FROM labels",
        "ALTER TABLE labels ADD mine INT",
    ],
)
def test_a_database_that_someone_added_to_is_refused(podlake, tmp_path, addition):
    assert podlake(f"export {FEW}", tmp_path / "x.duckdb") == 0
    with duckdb.connect(tmp_path / "x.duckdb") as own:
        own.execute(addition)
    before = contents(tmp_path)
    assert (podlake(f"export {FEW}", tmp_path / "x.duckdb"), contents(tmp_path)) == (2, before)


@pytest.mark.parametrize(("statement", "status"), [("FROM labels", 0), ("CREATE TABLE mine (a INT)", 2)])
def test_a_database_that_another_program_has_locked(podlake, tmp_path, statement, status):
    out = tmp_path / "x.duckdb"
    assert podlake(f"export {FEW}", out) == 0
    code = f"import duckdb; db = duckdb.connect({str(out)!r}); db.execute({statement!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1) as tool:
        tool.stdout.readline()
        found = podlake(f"export {FEW}", out)
        tool.communicate(b"\n")
    assert found == status


@pytest.mark.slow
def test_a_partial_export_keeps_a_folders_tables_in_agreement(podlake, tmp_path):
    def runs(table):
        return set(pq.read_table(tmp_path / f"{table}.parquet")["run"].to_pylist())

    assert podlake("export", tmp_path) == 0
    tables = {file.stem for file in tmp_path.iterdir()}
    pq.write_table(pq.read_table(tmp_path / "fleet.parquet"), tmp_path / "extract.parquet")
    write(tmp_path, {"events.parquet": b"someone's"})
    assert podlake("export --run a --view overview --view host_events", tmp_path) == 0
    assert runs("overview") == runs("fleet") == runs("profiles") == runs("host_events") == {"a"}
    listed = set(pq.read_table(tmp_path / "descriptions.parquet")["table_name"].to_pylist())
    assert listed == tables | {"host_events"}
    assert podlake("export", tmp_path) == 0
    assert runs("overview") == runs("host_events") == runs("extract") == {"a", "b"}
    assert (tmp_path / "events.parquet").read_bytes() == b"someone's"


def test_a_table_whose_view_is_gone_goes_too(podlake, tmp_path):
    assert podlake(f"export {FEW}", tmp_path) == 0
    (tmp_path / "labels.parquet").rename(tmp_path / "gone.parquet")
    listed = pq.read_table(tmp_path / "descriptions.parquet")
    names = pa.repeat("gone", len(listed))
    pq.write_table(listed.set_column(0, listed.schema.field(0), names), tmp_path / "descriptions.parquet")
    assert podlake("export --view profiles", tmp_path) == 0
    assert sorted(contents(tmp_path)) == ["descriptions.parquet", "profiles.parquet"]


def test_an_export_that_fails_replaces_no_table(lake, tmp_path, monkeypatch):
    export.export(lake, tmp_path, views=["profiles", "labels"])
    before, writer = contents(tmp_path), pq.ParquetWriter

    def fills_the_disk(file, schema, **options):
        if "description" in schema.names:
            raise OSError(28, "No space left on device")
        return writer(file, schema, **options)

    monkeypatch.setattr(pq, "ParquetWriter", fills_the_disk)
    with pytest.raises(StorageError, match="No space"):
        export.export(lake, tmp_path, run="a", views=["profiles", "labels"])
    assert contents(tmp_path) == before
