import pytest
from traces import steady, write

from podlake.lake import Lake
from podlake.lake.log import catalog
from podlake.pipelines import compact, ingest

DUMP = "run/plugins/profile/2026_01_01_00_00_00/a.xplane.pb"


@pytest.fixture
def label(tmp_path):
    """Ingests a run with this labels.json, and gives its labels and the warnings."""
    write(tmp_path / "logs", {DUMP: steady()})

    def run(content, source="", **options):
        if content is not None:
            write(tmp_path / "logs", {"run/labels.json": content})
        summary = ingest(tmp_path / "logs" / source, tmp_path / "lake", **options)
        assert summary.usable == 1
        held = catalog.labels(Lake.at(tmp_path / "lake")).to_pylist()
        return {row["key"]: row["value"] for row in held}, summary.warnings

    return run


def test_any_encoding_and_any_scalar(label):
    text = '{"team": "視覚", "v": 1.10, "n": 512, "amp": true, "none": null, "": "", "half": "\\ud800"}\r\n'
    wanted = {"team": "視覚", "v": "1.10", "n": "512", "amp": "true", "": "", "half": "\\ud800"}
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        assert label(b"{}") == ({}, [])
        assert label(text.encode(encoding)) == (wanted, [])


def test_a_changed_file_replaces_its_labels_and_the_flag_wins(label, tmp_path):
    assert label(b'{"a": 1, "b": 1, "c": 1}', labels={"a": "flag"})[0] == {"a": "flag", "b": "1", "c": "1"}
    assert label(b'{"a": 2, "b": 2}')[0] == {"a": "flag", "b": "2"}
    compact(tmp_path / "lake")
    before = set((tmp_path / "lake").rglob("*"))
    assert label(None, labels={"a": "flag"})[0] == {"a": "flag", "b": "2"}
    assert set((tmp_path / "lake").rglob("*")) == before


def test_a_bad_file_is_named_and_loses_nothing(label, tmp_path):
    label(b'{"a": 1}')
    causes = {
        b'{"a": 2,\n"b" 1}': "no valid JSON at line 2, column 5",
        b"[1]": "one JSON object",
        b" ": "empty",
        b'{"a": "caf\xe9"}': "byte 10 is not valid UTF-8",
        b"[" * 100_000: "nested too deeply",
        b" " * 2**21: "over 1 MiB",
    }
    for content, cause in causes.items():
        labels, (warning,) = label(content)
        assert labels == {"a": "1"}
        assert warning.startswith(f"{tmp_path}/logs/run/labels.json: ignored: ")
        assert cause in warning
    labels, warnings = label(b'{"a": 2, "a": 3, "mesh": [2, 4], "optimizer": {}}')
    assert (labels, len(warnings)) == ({"a": "3"}, 3)


def test_the_file_is_found_from_any_source(label):
    for number, source in enumerate([DUMP, "run/plugins", "*/plugins/profile/*", "r*", "**/*.pb", "run"]):
        assert label(b'{"n": %d}' % number, source) == ({"n": str(number)}, [])
