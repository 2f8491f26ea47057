"""The general kernels, against the plain definitions of what they compute."""

import threading

import numpy as np
import pyarrow as pa
import pytest
from conftest import EXAMPLES, ask
from hypothesis import given
from hypothesis import strategies as st

from podlake.pipelines import ingest
from podlake.transforms.decode import decode
from podlake.transforms.numeric import arrays, intervals, search, threads, trees
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.tools.timed_ops import step_sums

small = st.integers(0, 40)
spans = st.lists(st.tuples(small, st.integers(0, 9)), max_size=12)


def stretches(pairs):
    start, length = np.array(pairs, np.int64).reshape(-1, 2).T
    return intervals.united(start, start + length)


def instants(start, end):
    return [instant for since, until in zip(start, end, strict=True) for instant in range(since, until)]


@given(spans, spans)
def test_a_split_gives_each_instant_to_one_side(first, second):
    ours, theirs = stretches(first), stretches(second)
    mine, others = set(instants(*ours)), set(instants(*theirs))
    assert mine == {start + offset for start, length in first for offset in range(length)}
    taken, position, left = intervals.split(intervals.LabelledStretches.numbered(ours), theirs)
    assert (instants(*taken[:2]), instants(*left[:2])) == (sorted(mine & others), sorted(mine - others))
    for pieces, outer, label in ((taken, ours, taken.label), (left, ours, left.label), (taken, theirs, position)):
        assert ((outer.start[label] <= pieces.start) & (pieces.end <= outer.end[label])).all()
    assert intervals.covered_before(ours, np.arange(60)).tolist() == [sum(i < at for i in mine) for at in range(60)]


@given(st.lists(small), st.lists(st.integers(-2, 45), min_size=1))
def test_a_search_agrees_with_numpy_in_any_order(listed, wanted):
    ascending, values = np.array(sorted(listed), np.int64), np.resize(wanted, 2000)
    assert (search.last_at_most(ascending, values) == np.searchsorted(ascending, values, "right") - 1).all()


@given(st.lists(st.tuples(small, st.booleans()), min_size=1), st.randoms())
def test_the_nearest_marked_ancestor_is_found(nodes, chance):
    parent = np.array([draw % (event + 1) - 1 for event, (draw, _) in enumerate(nodes)])
    marked = [event for event, (_, is_marked) in enumerate(nodes) if is_marked]
    chance.shuffle(marked)

    def climb(event):
        return NONE if event == NONE else marked.index(event) if event in marked else climb(parent[event])

    events = np.arange(-1, len(nodes))[chance.randrange(len(nodes)) :]
    assert trees.nearest(parent, np.array(marked, np.int64), events).tolist() == list(map(climb, events))


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, -1, 2**31 - 1, 2**31, 2**40, -(2**63), 2**63 - 1])] * 2)))
def test_groups_are_numbered_as_they_appear(rows):
    groups, first = arrays.group(*np.array(rows, np.int64).reshape(-1, 2).T)
    distinct = list(dict.fromkeys(rows))
    assert (groups.tolist(), first.tolist()) == (list(map(distinct.index, rows)), list(map(rows.index, distinct)))


@given(st.lists(st.integers(NONE, 3)))
def test_a_dictionary_holds_only_the_texts_in_use(codes):
    texts = ["a", None, "c", "d"]
    column = arrays.to_dictionary(np.array(codes, np.int64), pa.array(texts, pa.large_string()))
    column.validate(full=True)
    assert column.to_pylist() == [None if code == NONE else texts[code] for code in codes]
    assert sorted(column.dictionary.to_pylist()) == sorted(set(column.to_pylist()) - {None})
    for stray in (-2, len(texts)):
        with pytest.raises(IndexError):
            arrays.to_dictionary(np.array([*codes, stray]), pa.array(texts))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(NONE, 2), small), max_size=30))
def test_time_is_summed_by_step_before_it_is_squared(events):
    by_step = np.zeros((3, 3), np.int64)
    for row, step, time in events:
        by_step[row, step] += time * (step != NONE)
    found = step_sums(*np.array(events, np.int64).reshape(-1, 3).T, 3)
    assert found["in_steps_ps"].tolist() == by_step.sum(axis=1).tolist()
    assert found["step_squares"].tolist() == (by_step**2).sum(axis=1).tolist()


def test_tasks_share_threads_and_stop_at_a_failure(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    both, started = threading.Barrier(2, timeout=60), []
    assert sorted(threads.run_all([both.wait, both.wait], is_large=True)) == [0, 1]
    with pytest.raises(IndexError):
        threads.run_all([[].pop, lambda: started.append(True)], is_large=False)
    assert started == []


def test_a_file_in_parts_and_on_threads_gives_the_same_lake(example_lake, tmp_path, monkeypatch):
    run = "tf-multiworker-straggler"
    content = (EXAMPLES / run / "worker0.xplane.pb").read_bytes()
    whole = decode(content)
    monkeypatch.setattr("podlake.transforms.decode.xspace.decoder._PART_BYTES", 1000)
    assert decode(content) == whole
    for limit in ("write.profiles._FEW_ROWS", "write.profiles._MANY_EVENTS", "execute.reading._STREAMED_BYTES"):
        monkeypatch.setattr(f"podlake.transforms.{limit}", 0)
    ingest(EXAMPLES / run, tmp_path)
    for view in ("events", "event_stats", "op_times", "podlake_stretches", "podlake_scope_times", "problems"):
        query = f"SELECT COLUMNS(lambda c: c NOT IN ('run_id', 'profile_id', 'uri')) FROM {view} ORDER BY ALL"
        assert ask(tmp_path, query) == ask(example_lake, query, run)
