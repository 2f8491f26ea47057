"""The recipes of docs/extending.md, applied to a copy of the package."""

import gzip
import os
import re
import shutil
import subprocess

from conftest import EXAMPLES, PODLAKE, ROOT
from traces import write


def apply_recipes(package):
    """A block makes its file. In a diff, each added line follows the line before it."""
    page = (ROOT / "docs/extending.md").read_text()
    for language, name, block in re.findall(r"(?s)```(\w+) file=(\S+)\n(.*?)```", page):
        text = block
        if language == "diff":
            text, lines = (package / name).read_text(), block.splitlines(keepends=True)
            for anchor, added in zip(lines[::2], lines[1::2], strict=True):
                assert text.count(anchor[1:]) == 1
                text = text.replace(anchor[1:], anchor[1:] + added[1:])
        write(package, {name: text.encode()})


def test_a_new_answer_finding_and_format(tmp_path, example_lake):
    apply_recipes(shutil.copytree(ROOT / ".typing/podlake", tmp_path / "site/podlake"))
    spans = gzip.compress(b"thread,name,start,length\nmain,load,0,40\nmain,dense:MatMul,40,60\n")
    write(tmp_path / "logs", {"csv/w7.spans.csv.gz": spans})
    shutil.copytree(EXAMPLES / "jax-recompile", tmp_path / "logs/uneven")

    def podlake(*words):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "COLUMNS": "200"}
        return subprocess.run([PODLAKE, *words], cwd=tmp_path, env=environment, check=True, stdout=-1, text=True).stdout

    podlake("ingest", "logs")
    assert "w7,dense,60.0" in podlake("sql", "--format", "csv", "SELECT host, op_name, self_us FROM op_stats_by_host")
    assert podlake("sql", "--format", "csv", "SELECT run FROM spreads WHERE spread_fraction > 1") == "run\nuneven\n"
    assert re.search(r"(?s)Uneven steps.*Steps vary by 1\d\d%.\s+Record on a quiet machine.", podlake("show"))
