import io

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from conftest import ROOT, ask, rows

from podlake.cli.main import main
from podlake.lake import StorageError
from podlake.report import export


@pytest.fixture(scope="module")
def exported(example_lake, tmp_path_factory):
    out = tmp_path_factory.mktemp("export") / "it's.duckdb"
    assert main(["export", "--lake", str(example_lake), "--out", str(out)]) == 0
    with duckdb.connect(out, read_only=True, config={"enable_external_access": False}) as database:
        yield database


def test_the_database_stands_alone_and_agrees_with_the_views(exported, example_lake):
    for query in ("SELECT run, step_ms, bottleneck, day FROM fleet ORDER BY ALL", "SELECT count(*) FROM op_stats"):
        assert rows(exported, query) == ask(example_lake, query)
    tables = {name for (name,) in rows(exported, "SELECT table_name FROM duckdb_tables() WHERE comment IS NOT NULL")}
    assert {"overview", "steps", "bottlenecks", "fleet_losses", "kernel_stats", "thresholds", "descriptions"} <= tables
    assert not [name for name in tables if name.endswith("events")]
    assert not tables & {"events", "host_events", "memory_timeline", "op_diff"}


def test_every_column_is_plain_and_described(exported):
    columns = rows(
        exported, "SELECT data_type, table_name, column_name, comment FROM duckdb_columns() WHERE NOT internal"
    )
    plain = {"BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"}
    assert [column for column in columns if column[0] not in plain or not column[3]] == []
    listed = rows(exported, "FROM descriptions WHERE column_name IS NOT NULL")
    assert sorted(listed) == sorted(column[1:] for column in columns)
    assert rows(exported, "SELECT steps FROM bottlenecks WHERE kind = 'compile'") == [("[4,6]",)]


def test_it_has_what_the_superset_dashboard_reads(exported):
    datasets = [yaml.safe_load(file.read_text()) for file in ROOT.glob("deploy/superset/datasets/podlake/*.yaml")]
    assert datasets
    for dataset in datasets:
        types = {row[:2] for row in rows(exported, f"DESCRIBE {dataset['table_name']}")}
        assert {(column["column_name"], column["type"]) for column in dataset["columns"]} <= types


def test_parquet_in_a_bucket_is_replaced(example_lake, bucket):
    export.export(example_lake, f"gs://{bucket.name}/bi", views=["overview"])
    chosen = ["--view", "overview", "--view", "kernel_stats", "--view", "host_events", "--run", "jax-recompile"]
    assert main(["export", "--lake", str(example_lake), "--out", f"gs://{bucket.name}/bi", *chosen]) == 0
    tables = {blob.name: pq.read_table(io.BytesIO(blob.download_as_bytes())) for blob in bucket.list_blobs()}
    overview, kernels = tables["bi/overview.parquet"], tables["bi/kernel_stats.parquet"]
    assert overview["run"].to_pylist() == ["jax-recompile"]
    assert b"step time" in overview.schema.field("step_ms").metadata[b"doc"]
    assert (len(kernels), kernels.schema.field("total_us").type) == (0, pa.float64())
    assert tables["bi/host_events.parquet"].schema.field("program_id").type == pa.string()
    assert len(tables) == 4


def test_the_database_is_replaced_whole_or_not_at_all(example_lake, tmp_path, monkeypatch):
    out = tmp_path / "x.duckdb"
    export.export(example_lake, out, views=["profiles"])
    before = out.read_bytes()

    def fills_the_disk(source, target):
        target.write(source.read(100))
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(export.shutil, "copyfileobj", fills_the_disk)
        with pytest.raises(StorageError, match="No space"):
            export.export(example_lake, out, views=["labels"])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    with duckdb.connect(out, read_only=True) as reader:
        export.export(example_lake, out, views=["labels"])
        assert rows(reader, "SELECT count(*) FROM profiles") == ask(example_lake, "SELECT count(*) FROM profiles")
    with duckdb.connect(out, read_only=True) as reader:
        assert rows(reader, "SHOW TABLES") == [("descriptions",), ("labels",)]


def test_a_mistyped_view(example_lake, tmp_path, capsys):
    assert main(["export", "--lake", str(example_lake), "--out", str(tmp_path), "--view", "overvew"]) == 2
    assert "did you mean 'overview'" in capsys.readouterr().err
    assert main(["export", "--lake", str(example_lake), "--out", str(tmp_path), "--view", "op_diff"]) == 2
    assert "op_diff compares two runs" in capsys.readouterr().err
