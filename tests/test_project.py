"""The shape of the package and its docs."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import requires

import generate
import pytest
from conftest import EXAMPLES, PODLAKE, ROOT, ask
from packaging.requirements import Requirement

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = {
    name.removeprefix("podlake."): folder for name, folder in PROJECT["tool"]["setuptools"]["package-dir"].items()
}
LOWEST = dict(re.match(r"([\w-]+)>=([\d.]+)", each).groups() for each in PROJECT["project"]["dependencies"])
MAY_IMPORT = {
    "schemas": set(),
    "lake": {"schemas"},
    "transforms": {"schemas", "lake", "sql", "apache_beam", "numba"},
    "pipelines": {"schemas", "lake", "transforms", "sql", "apache_beam", "tensorflow"},
    "sql": {"schemas", "lake"},
    "report": {"schemas", "lake", "sql"},
    "cli": {"schemas", "lake", "transforms", "pipelines", "sql", "report"},
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", FOLDERS)
def test_imports_point_one_way(package):
    forbidden = {*FOLDERS, "apache_beam", "numba", "tensorflow", "xprof"} - MAY_IMPORT[package] - {package}
    files = list((ROOT / FOLDERS[package]).rglob("*.py"))
    assert files
    for file in files:
        assert not forbidden & {name.removeprefix("podlake.").partition(".")[0] for name in imports(file)}, file


def test_the_parts_of_the_store_import_only_those_before_them():
    order = ["errors", "storage", "commits", "layout", "log", "fetching", "migration", "upkeep"]
    for file in set((ROOT / "store").rglob("*.py")) - {ROOT / "store/__init__.py"}:
        own = order.index(file.relative_to(ROOT / "store").parts[0].removesuffix(".py"))
        used = {name.split(".")[2] for name in imports(file) if name.startswith("podlake.lake.")}
        assert used <= set(order[: own + 1]), file


def test_no_two_classes_share_a_name():
    files = (file for folder in FOLDERS.values() for file in (ROOT / folder).rglob("*.py"))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_generated_files_are_fresh():
    stale = [path.name for path, content in generate.generated().items() if path.read_text("utf-8") != content]
    assert not stale, "run scripts/generate.py"


@pytest.mark.slow
def test_every_view_and_column_is_described_and_names_its_run(example_lake):
    public = "FROM duckdb_columns() WHERE NOT internal AND NOT starts_with(table_name, '_')"
    assert ask(example_lake, f"SELECT table_name, column_name {public} AND comment IS NULL") == []
    of_runs = f"{public} AND table_name NOT IN ('thresholds', 'finding_kinds')"
    leading = f"SELECT list(column_name ORDER BY column_index)[:3] {of_runs}"
    assert ask(example_lake, f"SELECT DISTINCT * FROM ({leading} GROUP BY table_name)") == [
        (["run_id", "run", "capture"],)
    ]


def test_every_dependency_is_pinned():
    pinned = {line.partition("==")[0].lower() for line in (ROOT / "constraints.txt").read_text().splitlines()}
    lists = [PROJECT["project"]["dependencies"], *PROJECT["project"]["optional-dependencies"].values()]
    assert {re.match(r"[\w-]+", name)[0] for names in lists for name in names} <= pinned


def test_the_dependencies_allow_each_others_lower_bounds():
    needs = [need for name in LOWEST for need in map(Requirement, requires(name) or ()) if need.name in LOWEST]
    in_force = [need for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    assert in_force
    assert [str(need) for need in in_force if LOWEST[need.name] not in need.specifier] == []


@pytest.mark.slow
def test_the_lower_bounds_install_and_pass(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    packages = [*map("==".join, LOWEST.items()), "pytest", "hypothesis"]
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", f"git+{ROOT.as_uri()}", *packages], check=True)
    files = [f"tests/test_{name}.py" for name in ("decode", "private_hooks")]
    subprocess.run([tmp_path / "bin/pytest", "-q", "-k", "not dataflows_client", *files], cwd=ROOT, check=True)


def test_every_problem_code_is_in_the_docs():
    source = "".join(file.read_text() for file in (ROOT / "transforms").rglob("*.py"))
    codes = set(re.findall(r'(?:RejectedError\(|Problem\(\s*"\w+",)\s*"(\w+)"', source))
    codes |= {"negative_duration", "time_out_of_range"}  # One loop makes these.
    assert codes | {"bad_label", "not_computed", "not_analysed", "missing_ranks", "damaged", "duplicate"} == set(
        re.findall(r"(?m)^\| `(\w+)` \| (?:error|warning|info) \|", (ROOT / "docs/inputs.md").read_text())
    )


PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    """Those that GitHub gives a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_resolves():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


@pytest.mark.slow
def test_the_reference_has_every_column_of_every_view(example_lake):
    pages = "".join(page.read_text() for page in ROOT.glob("docs/reference*.md"))
    sections = dict(re.findall(r"(?ms)^### (\S+)\n(.*?)(?=^#|\Z)", pages))

    def documented(view):
        twins = re.findall(r"It has the columns of \[`(\w+)`", sections[view])
        return set(re.findall(r"`(\w+)`", sections[view])).union(*map(documented, twins))

    public = "FROM duckdb_columns() WHERE comment IS NOT NULL AND table_name <> 'thresholds' GROUP BY ALL"
    for view, columns in ask(example_lake, f"SELECT table_name, list(column_name) {public}"):
        assert set(columns) - documented(view) <= {"run_id", "run", "capture", "host", "profile_id"}, view


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())]


@pytest.mark.parametrize("query", blocks("sql"))
def test_the_docs_queries_find_something(sample_lake, query):
    assert ask(sample_lake, query)


@pytest.mark.parametrize("code", blocks("python"))
@pytest.mark.sampled(4)
def test_the_docs_programs_run(example_lake, tmp_path, code):
    shutil.copytree(EXAMPLES, tmp_path / "examples/profiles")
    shutil.copytree(example_lake, tmp_path / "lake")
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.slow
def test_the_kernels_compile_once_where_the_package_cannot_be_written(tmp_path):
    for package, folder in FOLDERS.items():
        shutil.copytree(
            ROOT / folder, tmp_path / "site/podlake" / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for folder in {file.parent for file in (tmp_path / "site").rglob("*.py")}:
        (folder / "__pycache__").touch()  # A file in the cache's place stops even root.
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    said = [
        subprocess.run([PODLAKE, "ingest", EXAMPLES, "--lake", lake], env=environment, capture_output=True, check=True)
        for lake in (tmp_path / "first", tmp_path / "second")
    ]
    assert [done.stderr.count(b"compiling") for done in said] == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_installs_outside_the_checkout_without_tensorflow(tmp_path, form):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    package = f"git+{ROOT.as_uri()}"
    if form == "wheel":
        run("git", "clone", "--quiet", ROOT, "clone")
        run(sys.executable, "-m", "build", "--outdir", "dist", "clone")
        shutil.rmtree(tmp_path / "clone")
        package = next(tmp_path.glob("dist/*.whl"))
    run(sys.executable, "-m", "venv", "an env")
    run("an env/bin/pip", "install", "--quiet", "-c", ROOT / "constraints.txt", package)
    assert "tensorflow" not in run("an env/bin/pip", "list")
    run("an env/bin/podlake", "ingest", EXAMPLES)
    assert run("an env/bin/podlake", "sql", "--format", "csv", "SELECT sum(steps) AS n FROM overview") == "n\n42\n"
