"""What holds for every kind of finding, on every profile at hand."""

import random
import re

import pyarrow as pa
import pytest
from conftest import ROOT, ask, make_pod

from podlake.lake import Lake
from podlake.lake.log import catalog
from podlake.pipelines import ingest
from podlake.schemas.replays import CALL_WAITS, HOST_DELAYS, REPLAYS
from podlake.sql.building import Build
from podlake.sql.contents import Contents
from podlake.sql.definitions import build_steps, finding_kinds
from podlake.transforms.capture.limits import LIMITS


@pytest.fixture(scope="module")
def random_lake(tmp_path_factory):
    logs, rng = tmp_path_factory.mktemp("pods"), random.Random(11)
    for number in range(8):
        faults = [f"--slow-host {rng.randrange(3)}", f"--starved-host {rng.randrange(3)}", "--skew-ms 9", "--slow-op 1"]
        options = " ".join(rng.sample(faults, rng.randrange(4)))
        make_pod(logs / f"pod{number}", f"--hosts 3 --chips 2 --layers 2 --ops 8 --steps 6 --seed {number} {options}")
    ingest(logs, logs / "lake")
    return logs / "lake"


@pytest.fixture(params=["sample_lake", "random_lake", "shared_lake"])
def lake(request):
    return request.getfixturevalue(request.param)


def test_every_kind_has_a_title_a_colour_and_advice(example_lake):
    rows = ask(example_lake, "SELECT kind, title, color, advice['any'] FROM finding_kinds ORDER BY kind")
    assert [kind for kind, *_ in rows] == sorted(kind.name for kind in finding_kinds())
    colours = re.findall(r"--(\w+):", (ROOT / "report/assets/report.css").read_text())
    assert [kind for kind, title, colour, advice in rows if not (title and advice and colour in colours)] == []


def test_a_kind_gives_only_the_columns_that_all_share(sample_lake, monkeypatch):
    lake, key = Lake.at(sample_lake), [pa.field("run_id", pa.string()), pa.field("capture", pa.string())]
    given = {"_replays": pa.schema([*key, *REPLAYS.columns]), "_host_delays": HOST_DELAYS.schema}
    given["_call_waits"] = CALL_WAITS.schema
    given["_predictions"] = pa.schema([*key, ("is_predictable", pa.bool_())])
    monkeypatch.setattr(Build, "_is_needed", lambda *_: True)
    build = Build(Contents(lake, catalog.catalog(lake)), given, LIMITS)
    for name, schema in given.items():
        build.give(name, schema.empty_table())
    build.make(["_findings"])
    shared = set(re.findall(r"NULL::\S+ AS (\w+)", build_steps()["_findings"].select))
    assert {column for kind in finding_kinds() for column in build.database.sql(kind.select).columns} == shared


def test_every_finding_is_explained_and_no_capture_loses_more_than_its_time(lake):
    found = ask(
        lake,
        """SELECT run, count(*) = count(title || evidence || advice), min(lost_fraction), sum(lost_fraction)
        FROM bottlenecks GROUP BY run, capture""",
    )
    assert found
    assert [run for run, is_explained, *_ in found if not is_explained] == []
    assert [row for row in found if row[2] is not None and not 0 <= row[2] <= row[3] <= 1] == []
