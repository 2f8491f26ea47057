"""The files of a report: its modules, and how it is written."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from playwright.sync_api import Page
from reports import visit

from podlake.cli.main import main
from podlake.report import bundle, sections
from podlake.report.site import write_report
from podlake.transforms.vocabulary.phases import Phase


def test_the_pages_name_and_colour_every_phase_and_kind_of_finding(page, site):
    visit(page, site)
    phases = dict(page.evaluate("import('podlake/phases').then(({ PHASES }) => [...PHASES])"))
    assert set(phases) == {phase.name.lower() for phase in Phase}
    kinds = dict(page.evaluate("import('podlake/generated').then(({ KINDS }) => KINDS)"))
    hues = {hue for _, hue in phases.values()} | {kind["color"] for kind in kinds.values()}
    assert [hue for hue in hues if f"--{hue}: #" not in bundle.asset("report.css")] == []
    assert {name: kinds[name]["color"] for name in phases.keys() & kinds} == {
        name: phases[name][1] for name in phases.keys() & kinds
    }


def test_the_modules_import_in_no_cycle() -> None:
    sources = bundle.modules({})
    imports = {name: re.findall(r'(?m)^(?:import|export|\}) (?:.*from )?"(.+)";$', sources[name]) for name in sources}
    assert "podlake/tabs/pod" in imports["podlake/tabs"]
    assert set(TopologicalSorter(imports).static_order()) == set(sources)


def test_the_generated_module_has_the_exports_that_its_types_declare(page: Page, site: Path) -> None:
    page.goto((site / "index.html").as_uri())
    declared = re.findall(r"(?m)^export const (\w+)", bundle.asset("scripts/generated.d.ts"))
    assert page.evaluate("import('podlake/generated').then(Object.keys)") == sorted(declared)


def test_a_stack_trace_names_its_module(page: Page, site: Path) -> None:
    page.goto((site / "index.html").as_uri())
    stack = page.evaluate("import('podlake/format').then((format) => format.digits()).catch((error) => error.stack)")
    assert re.search(r"\(podlake/format\.js:\d+", stack), stack


def test_a_report_in_a_bucket_is_replaced_and_says_what_was_cut(site_lake, bucket, monkeypatch):
    earlier = bundle.asset("page.html").format(kind="fleet", title="Fleet", home="", data="{}", shared="")
    bucket.blob("site/index.html").upload_from_string(earlier)
    monkeypatch.setattr(sections, "CAPTURE", [sections.Section("op_stats", "rank", limit=1)])
    monkeypatch.setattr(sections, "HOST", [])
    write_report(site_lake, f"gs://{bucket.name}/site", run="quick")
    index = bucket.get_blob("site/index.html")
    assert (index.content_type, "quick" in index.download_as_text()) == ("text/html", True)
    (capture,) = bucket.list_blobs(prefix="site/captures/", delimiter="/")
    assert re.search(r'"rows":\[\[[^\]]*\]\],"total":2\}', capture.download_as_text())


@pytest.mark.parametrize(
    ("runs", "message"), [(["quack", "pod"], "did you mean 'quick'"), (["pod", "broken"], "no file")]
)
def test_a_diff_that_cannot_be_made_writes_nothing(site_lake, tmp_path, capsys, runs, message):
    assert main(["report", "--lake", str(site_lake), "--out", str(tmp_path), "--diff", *runs]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_page_that_cannot_be_written_stops_the_index(site_lake, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sections, "CAPTURE", [])
    monkeypatch.setattr(sections, "HOST", [])
    (tmp_path / "captures").touch()
    assert main(["report", "--lake", str(site_lake), "--out", str(tmp_path), "--run", "quick"]) == 2
    assert "captures" in capsys.readouterr().err
    assert not (tmp_path / "index.html").exists()
