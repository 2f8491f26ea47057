"""Real recordings: ours in `examples/`, and the public ones beside the checkout, where they are present."""

import json

import pytest
from conftest import SHARED, ask, prepared

from podlake.sql.text import literal

# The topics of the known answers that podlake covers.
TOPICS = {
    *("diff", "events", "hlo", "inferred_steps", "inputs", "kernels", "memory", "ops", "pod", "steps", "stragglers"),
    *("tf_data", "trace_json", "verdicts", "wall_time", "causes", "modern", "model", "pytorch", "waits"),
}
# This one was taken from the half of TraceLens's table that leaves out recomputed activations. Its whole has 19.23 ms
# of compute and 35.28 ms of exposed communication in three steps.
CORRECTED = {
    ("kineto-mi300x-resnet-rccl", "TraceLens's reference table gpu_timeline.csv"): [[[6.1, 6.7], [11.2, 12.3]]]
}


def test_planted_faults_show_in_the_examples(example_lake):
    input_bound = "SELECT run FROM overview WHERE input_bound ORDER BY 1"
    assert ask(example_lake, input_bound) == [("jax-python-loader",), ("tf-input-bound-map",)]
    assert ask(example_lake, "SELECT round(input_ms, -1) FROM overview", "jax-python-loader") == [(50,)]
    assert ask(example_lake, "SELECT step FROM steps WHERE compile_ms > 0 ORDER BY 1", "jax-recompile") == [(4,), (6,)]
    least_waiting = "SELECT arg_min(host, collective_ms) FROM overview_by_host"
    assert ask(example_lake, least_waiting, "tf-multiworker-straggler") == [("worker1",)]


@pytest.fixture(scope="module")
def public(shared_lake):
    return prepared(shared_lake)


@pytest.mark.slow
def test_known_answers(public):
    files = sorted((SHARED / "profiles").glob("*/expected*.json"))
    checks = [(f.parent.name, check) for f in files for check in json.loads(f.read_text())]
    checks = [(run, check) for run, check in checks if check["topic"] in TOPICS and "sql" in check]
    assert checks
    for run, check in checks:
        found = public.execute(check["sql"].replace("$run", literal(run))).fetchall()
        for row, wanted in zip(found, CORRECTED.get((run, check.get("source")), check["rows"]), strict=True):
            for value, want in zip(row, wanted, strict=True):
                assert want[0] <= value <= want[1] if isinstance(want, list) else value == want, (run, check["sql"])


def test_the_parts_of_every_step_add_up(public):
    parts = "compile_ms + input_ms + output_ms + kernel_launch_ms + host_compute_ms + device_to_device_ms"
    parts += " + collective_ms + device_compute_ms + other_ms"
    assert public.sql(f"SELECT max(abs({parts} - step_ms)) < 1e-6 FROM steps").fetchall() == [(True,)]
    assert public.sql("FROM problems WHERE code = 'internal_error'").fetchall() == []
