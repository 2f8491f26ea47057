"""What holds on every page and tab: controls work and live in the address, and all fits any screen and scheme.

`report_probe.js` finds the tabs and the controls, so a new one needs no change here.
"""

import pytest
from conftest import make_pod
from playwright.sync_api import expect
from reports import RUN, card, day, embedded, page_of, settle, show, tabs, visit

from podlake.pipelines import ingest
from podlake.report.site import write_report

# Between them these have data for every tab. Each is tried on the first that has some, and on all under `-m slow`.
RUNS = ["pod", RUN, "stages", "torch", "jax-recompile", "tf-input-bound-map", "nightly", "stepless", "server"]


def check_view(page):
    """Holds the view that is open to the rules, and gives the number of its controls."""
    start = page.url
    worked = page.evaluate("probe.workEach()")
    assert not worked["faults"], "\n".join(worked["faults"])
    for width in (390, 1024, 1360):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("probe.settled()")
        assert page.evaluate("probe.cramped()") == [], (start, width)

    page.evaluate("probe.workAll()")
    is_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    page.emulate_media(color_scheme="light" if is_dark else "dark")
    settle(page)
    shown = page.evaluate("probe.view()")
    page.reload()
    settle(page)
    assert page.evaluate("probe.view()") == shown, page.url
    return worked["count"]


def check_tabs(page, file, skipped=()):
    """Holds each tab of a capture's page that has data to the rules, and gives those tabs."""
    page.goto(file.as_uri())
    settle(page)
    used = [tab for tab, has_data in tabs(page).items() if has_data and tab not in skipped]
    for tab in used:
        page.goto(f"{file.as_uri()}#tab={tab}")
        settle(page)
        check_view(page)
    return used


@pytest.mark.slow
def test_every_control_of_every_tab_works_and_survives_back_a_reload_and_a_change_of_scheme(page, site):
    checked = []
    for run in RUNS:
        checked += check_tabs(page, page_of(site, run), skipped=checked)
        if set(checked) == set(tabs(page)):
            break
    assert sorted(checked) == sorted(tabs(page))


def test_so_do_those_of_the_fleet_and_of_a_diff(page, site):
    for file in ("index.html", embedded(site / "index.html")["diffs"][0]["page"]):
        page.goto((site / file).as_uri())
        settle(page)
        assert check_view(page) > 8


def test_the_probe_finds_a_control_that_keeps_its_own_state(page, site):
    visit(page, site, "quick", "tab=environment")
    page.evaluate("document.querySelector('[data-shows]').append(document.createElement('button'))")
    (fault,) = page.evaluate("probe.workEach()")["faults"]
    assert fault.endswith("the address does not change")


def test_an_address_that_makes_no_sense_gives_the_defaults(page, site):
    plain = visit(page, site, "pod", "tab=pod")
    odd = "host=nobody&step=x&colour-by=__proto__&pod_viewer.sort=-&pod_viewer.rows=-3&pod_viewer.open=NaN"
    assert visit(page, site, "pod", f"tab=pod&{odd}") == plain


def test_the_capture_menu_names_what_is_shown_and_loads_nothing_by_an_arrow_key(page, site):
    visit(page, site, "drift", "tab=ops")
    first, menu = page.url, page.locator(".menu summary")
    menu.focus()
    for key in ("ArrowDown", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text(day(2))
    assert page.url == first
    page.keyboard.press("Enter")
    expect(menu).to_contain_text(day(2))
    assert page.url.endswith("#tab=ops")
    page.go_back()
    expect(menu).to_contain_text(day(1))
    menu.click()
    page.locator("h1").click()
    expect(page.locator(".pages")).to_be_hidden()


def test_another_tab_opens_at_its_top_and_back_returns_to_the_place_left(page, site):
    page.set_viewport_size({"width": 1360, "height": 600})
    visit(page, site, "pod")
    page.evaluate("scrollTo(0, 400)")
    show(page, "pod")
    page.wait_for_function("scrollY === 0")
    page.go_back()
    page.wait_for_function("scrollY === 400")


def test_the_keyboard_keeps_its_place_and_reaches_all_details(page, site):
    visit(page, site, RUN)
    page.get_by_role("link", name="GPU kernels").press("Enter")
    settle(page)
    expect(page.locator(":focus")).to_have_text("GPU kernels")
    page.get_by_role("button", name="Count").press("Enter")
    expect(page.locator("th[aria-sort=descending] :focus")).to_have_text("Count")
    page.get_by_role("button", name="Details").first.press("Enter")
    expect(page.locator(":focus")).to_have_attribute("aria-expanded", "true")
    expect(page.locator(".details")).to_contain_text("The longest launch.")

    show(page, "pod")
    heat = card(page, "Hosts by step").locator(".chart")
    for key in ("End", "Enter"):
        heat.press(key)
    expect(heat.locator(".tip")).to_contain_text("step 2")
    expect(page.locator("output")).to_have_text("Step 2")


def test_back_undoes_typing_at_once(page, site):
    visit(page, site)
    box = card(page, "Runs").get_by_role("searchbox")
    box.press_sequentially("drift")
    page.wait_for_url("**/*filter=drift")
    page.go_back()
    expect(box).to_have_value("")


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_every_control_for_every_kind_of_job(page, site, run):
    assert "summary" in check_tabs(page, page_of(site, run))


@pytest.mark.slow
def test_every_tab_of_every_shared_profile_draws_and_fits(page, shared_lake, tmp_path):
    write_report(shared_lake, tmp_path)
    files = sorted(tmp_path.glob("captures/*.html"))
    assert len(files) > 30
    for place, file in enumerate(files):
        page.set_viewport_size({"width": (390, 1024, 1440)[place % 3], "height": 900})
        page.goto(file.as_uri())
        settle(page)
        for tab in tabs(page):
            show(page, tab)
            assert page.evaluate("probe.cramped()") == [], (page.title(), tab)


@pytest.mark.slow
def test_every_control_for_256_hosts(page, tmp_path):
    make_pod(tmp_path / "pod", "--layers 2 --ops 8 --hosts 256 --starved-host 200")
    ingest(tmp_path / "pod", tmp_path / "lake")
    write_report(tmp_path / "lake", tmp_path / "site")
    file = page_of(tmp_path / "site", "pod")
    assert file.stat().st_size < 3e6
    assert "pod" in check_tabs(page, file)
