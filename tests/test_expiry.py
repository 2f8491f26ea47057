"""`podlake compact --keep-summaries`."""

import json
import time
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from conftest import ask
from fleet import unused_files
from nights import DAY, capture, night
from traces import write

from podlake.pipelines import compact, ingest, verify

YEAR = timedelta(days=365)


@pytest.mark.parametrize("goes_on", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_old_captures_go_whole_and_for_good(tmp_path, goes_on):
    def file(day, host, days_ago, ms=40):
        began = int(time.time()) - 1_790_000_000 - days_ago * DAY
        return {f"run/plugins/profile/{capture(day)}/{host}.pt.trace.json": night(began, ms)}

    labels = {"tokens_per_step": 1, f"tokens_per_step@{capture(2)}": 2, f"tokens_per_step@{capture(4)}": 4}
    files = file(1, "a", 500) | file(2, "a", 400) | file(3, "a", 300) | file(4, "a", 1)
    files |= {f"run/plugins/profile/{capture(1)}/b.xplane.pb": b"", "run/labels.json": json.dumps(labels).encode()}
    logs, lake = write(tmp_path / "logs", files), tmp_path / "lake"
    ingest(logs, lake)
    assert not goes_on or compact(lake).profiles_expired == 0

    done = compact(lake, grace=timedelta(), keep_events=timedelta(days=30), keep_summaries=YEAR)
    assert (done.profiles_expired, done.events_dropped, unused_files(lake)) == (3, 1, set())
    query = "SELECT capture, tokens_per_step, problems FROM fleet JOIN throughput USING (capture) ORDER BY ALL"
    assert ask(lake, query) == [(capture(3), 2, 0), (capture(4), 4, 0)]
    assert len({*pq.read_table(lake / "data/step_times")["version_id"].to_pylist()}) == 2

    again = ingest(logs, lake, recompute=True)
    assert (again.read, again.removed) == ({}, 3)
    if not goes_on:
        return
    assert compact(lake, keep_summaries=YEAR).commits_merged == 0
    assert not verify(lake).damage
    assert ingest(write(logs, file(2, "a", 2, ms=50)), lake).read == {"ok": 1}
    assert ask(lake, "SELECT count(*) FROM profiles") == [(3,)]
