"""What a release has promised stays. `scripts/surface.py --record` adds a new release's entries."""

import ast
import json
import re

import pytest
import surface
from conftest import ROOT
from test_project import PROJECT


def test_nothing_released_is_gone_or_changed():
    assert surface.broken(json.loads(surface.MANIFEST.read_text()), surface.surface()) == {}


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        (["a INT", "b INT"], False),
        (["a INT", "b INT", "c INT"], False),
        (["a INT", "c INT", "b INT"], True),
        (["a INT", "b TEXT"], True),
        (["a INT"], True),
        (None, True),
    ],
)
def test_only_additions_at_the_end_are_allowed(now, breaks):
    assert bool(surface.broken({"view v": ["a INT", "b INT"]}, {"view v": now} if now else {})) == breaks


def test_a_loss_is_recorded_only_if_the_changelog_names_it():
    released, now = {"view v": ["a INT", "b INT"], "view w": ["a INT"]}, {"view v": ["b INT"]}
    assert surface.unannounced(released, now, "a and w are gone") == {"a", "w"}
    assert surface.unannounced(released, now, "`a` and `w` are gone") == set()


def test_the_changelog_starts_with_this_version():
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())[1] == PROJECT["project"]["version"]


def test_every_export_list_is_part_of_the_surface():
    exporting = {
        ".".join(file.relative_to(ROOT / ".typing").with_suffix("").parts).removesuffix(".__init__")
        for package in (ROOT / ".typing/podlake").iterdir()
        for file in package.glob("**/*.py")
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    }
    assert exporting == set(surface.MODULES)


def test_the_api_page_lists_the_public_names():
    rows = re.findall(r"(?m)^\| `(podlake[\w.]+)` \| (.*?) \|", (ROOT / "docs/api.md").read_text())
    listed = {f"{module}.{name}" for module, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert listed == set(surface.public_objects())
