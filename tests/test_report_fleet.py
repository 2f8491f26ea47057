"""The report's page for the fleet, and its diffs."""

import re
from datetime import date

import pytest
from conftest import ask
from playwright.sync_api import expect
from reports import DAYS, LONG, bars, card, column, day, downloaded, series, settle, tile, visit


def filtered(page, text):
    runs = card(page, "Runs")
    runs.get_by_role("searchbox").fill(text)
    return sorted(column(runs, "Run"))


def test_runs_come_by_rank_with_the_figure_that_orders_them(page, site, site_lake):
    visit(page, site, state="runs.rows=99")
    ranked = ask(site_lake, "SELECT run, wasted_devices FROM fleet WHERE is_latest ORDER BY rank")
    runs = card(page, "Runs")
    expect(page.locator(".answer a")).to_have_text(ranked[0][0])
    assert [name[:8] for name in column(runs, "Run")] == [run[:8] for run, _ in ranked] + ["broken"]
    assert column(runs, "Wasted")[:3] == [f"{wasted:.3g}" for _, wasted in ranked[:3]]
    runs.get_by_role("button", name="Time per step").click()
    assert column(runs, "Time per step")[-5:] == ["81 µs", "80 µs", "75 µs", "–", "–"]  # noqa: RUF001

    long = [name for name in column(runs, "Run") if name.startswith("exp")]
    assert [(len(name) < len(LONG[0]), re.findall("lr-.", name)) for name in long] == [
        (True, ["lr-b"]),
        (True, ["lr-a"]),
    ]


def test_the_filter_matches_what_is_shown(page, site):
    visit(page, site)
    assert filtered(page, "Waiting for input") == ["tf-input-bound-map"]
    assert filtered(page, "no steps") == ["stepless"]
    assert filtered(page, "team=a") == ["pod"]
    assert filtered(page, "team=") == ["drift", "pod", "stages"]
    assert filtered(page, "TPU straggler") == ["pod", "three-late"]
    assert filtered(page, '"stage"') == []
    assert filtered(page, '"team=ab" "stages"') == ["stages"]
    assert filtered(page, "cannot_tell") == []
    page.go_back()
    assert column(card(page, "Runs"), "Run") == ["stages"]

    filtered(page, "")
    page.get_by_label("Device", exact=True).select_option("TPU v6 Lite")
    assert filtered(page, "") == ["pod", "three-late"]


def test_an_opened_row_stays_open_among_other_rows_and_more_rows_get_the_focus(page, site):
    visit(page, site)
    runs = card(page, "Runs")
    runs.locator("tr", has_text="three-late").get_by_role("button").click()
    page.get_by_label("Device", exact=True).select_option("TPU v6 Lite")
    runs.get_by_role("button", name="Time per step").click()
    expect(runs.locator(".details dd").first).to_have_text("three-late")

    visit(page, site, state="every-capture=yes")
    runs.get_by_text("Show more").press("Enter")
    expect(runs.locator("tbody tr:nth-child(13) :focus")).to_have_accessible_name("Details")
    page.set_viewport_size({"width": 390, "height": 900})
    settle(page)
    assert page.evaluate("probe.broken()") == []


def test_back_returns_to_the_filtered_rows_and_so_does_the_download(page, site):
    visit(page, site)
    page.get_by_label("Every capture").check()
    page.get_by_label("By", exact=True).select_option("Day")
    assert filtered(page, "drift") == ["drift", "drift"]
    card(page, "Runs").get_by_role("link").first.click()
    settle(page)
    page.go_back()
    settle(page)
    expect(page.get_by_label("By", exact=True).locator(":checked")).to_have_text("Day")
    rows = downloaded(page, card(page, "Runs"))
    assert [row["capture"] for row in rows] == [day(2), day(1)]
    assert {"run_id", "position", "phases", "named_at", "bottleneck"} & rows[0].keys() == {"bottleneck"}


def test_runs_with_problems_include_those_whose_newest_or_only_capture_is_rejected(page, site, site_lake):
    visit(page, site)
    page.get_by_label("Only with data problems").check()
    runs = card(page, "Runs")
    flawed = ask(site_lake, "SELECT DISTINCT run[:7] FROM problems WHERE severity <> 'info'")
    assert sorted((name[:7],) for name in column(runs, "Run")) == sorted(flawed)
    expect(runs.locator("tr", has_text="nightly")).to_contain_text("as of 2026-01-25; a newer capture is unreadable")
    expect(runs.locator("tr", has_text="broken")).to_contain_text("unreadable")
    for run in ("nightly", "broken"):
        worst = f"SELECT min(message) FROM problems WHERE run = '{run}' AND severity <> 'info'"
        expect(runs.locator("tr", has_text=run)).to_contain_text(ask(site_lake, worst)[0][0].replace("`", ""))
    unread = ask(site_lake, "SELECT run, capture, unread_capture FROM fleet WHERE unread_capture IS NOT NULL")
    assert unread == [("nightly", day(25), day(28))]


def test_an_unreadable_capture_is_named_wherever_its_run_is(page, site):
    visit(page, site, state="every-capture=yes&runs.filter=nightly&run=nightly")
    runs = card(page, "Runs")
    assert column(runs, "Capture")[:2] == [day(28), day(25)]
    assert column(runs, "Worst bottleneck")[0] == "unreadable"
    expect(card(page, "Trends")).to_contain_text("Left out as unreadable: 1 capture.")
    expect(card(page, "Throughput")).to_contain_text("since the newest is unreadable: nightly.")
    assert f"The run's newest capture, {day(28)}, is unreadable." in visit(page, site, "nightly")


def test_lost_time_has_every_day_in_order_and_a_bar_for_the_unlabelled(page, site, site_lake):
    visit(page, site, state="by=day")
    query = "SELECT value, lost_device_seconds FROM fleet_losses WHERE dimension = 'day' AND kind = 'all'"
    *days, (undated, _) = ask(site_lake, f"{query} ORDER BY value DESC NULLS LAST")
    assert (undated, len(days) >= len(DAYS)) == (None, True)
    assert [row["value"] for row in downloaded(page, card(page, "Time lost"))] == [name for name, _ in days] + [""]
    # The days span too long for a bar each, so weeks or months hold all their time.
    (points,) = series(card(page, "Time lost"))
    assert len(points) <= 101 < (date.fromisoformat(days[0][0]) - date.fromisoformat(days[-1][0])).days
    assert sum(filter(None, points)) == pytest.approx(sum(lost or 0 for _, lost in days), rel=1e-5)
    assert ask(site_lake, "SELECT day FROM fleet WHERE run = 'quick'") == [(None,)]

    page.get_by_label("By", exact=True).select_option("Label team")
    ((lost, recorded),) = ask(
        site_lake,
        "SELECT sum(lost_device_seconds), sum(device_seconds) FROM fleet "
        "WHERE labels['team'] IS NULL AND lost_device_seconds IS NOT NULL",
    )
    *teams, (label, figure) = bars(card(page, "Time lost"))
    assert (sorted(name for name, _ in teams), label) == (["a", "ab", "b"], "Without this label")
    assert figure.endswith(f"· {lost / recorded:.1%}")


def test_runs_and_trends_have_one_latest_capture_and_a_regression_leads_to_its_diff(page, site):
    visit(page, site, state="runs.filter=drift&run=drift")
    assert column(card(page, "Runs"), "Time per step") == ["150 µs"]
    trends = card(page, "Trends")
    assert [point["value"] for point in series(trends)[0]] == [0.1, 0.15]
    chart = trends.locator(".chart")
    x, y = chart.evaluate("box => echarts.getInstanceByDom(box).convertToPixel('grid', [1, 0.15])")
    chart.click(position={"x": x, "y": y})
    expect(page.locator(".verdict")).to_have_text("A step is 50.0% slower: from 100 µs to 150 µs.")
    expect(card(page, "Ops").locator("tbody tr")).to_have_text(re.compile("dense/MatMulslower"))
    page.locator("h1 a").first.click()
    assert tile(page, "Time per step") == "100 µs"


def test_throughput_and_cost_are_those_of_the_views(page, site, site_lake):
    visit(page, site)
    rates = ask(
        site_lake, "SELECT tokens_per_s FROM throughput JOIN fleet USING (run, capture) WHERE is_latest ORDER BY run"
    )
    assert column(card(page, "Throughput"), "Tokens/s") == [f"{rate:,.0f}" for (rate,) in rates]
    page.get_by_label("Cost by").select_option("Team")
    cost = card(page, "Cost")
    ((money,),) = ask(site_lake, "SELECT sum(lost_money) FROM fleet_costs WHERE team = 'a'")
    by_team = dict(zip(column(cost, "Team"), column(cost, "Money lost"), strict=True))
    assert (by_team["a"], by_team["Without a team"]) == (f"{money:.3g}", "–")  # noqa: RUF001
    expect(cost).to_contain_text("for lack of the label job_hours")

    page.get_by_label("Cost by").select_option("Day and team")
    settle(page)
    daily = "SELECT day::VARCHAR, sum(lost_money) FROM fleet_costs WHERE team = 'b' GROUP BY ALL"
    listed = {row["day"]: float(row["lost_money"]) for row in downloaded(page, cost) if row["team"] == "b"}
    assert listed == pytest.approx(dict(ask(site_lake, daily)), rel=1e-5)
    assert len(listed) > 1
    assert pytest.approx(sum(listed.values()), rel=1e-5) in [sum(filter(None, team)) for team in series(cost)]


def test_a_diff_goes_by_throughput_where_both_sides_have_one(page, site):
    visit(page, site)
    comparisons = card(page, "Comparisons")
    assert column(comparisons, "Throughput")[:2] == ["–", "+100.0%"]  # noqa: RUF001
    comparisons.get_by_role("link").nth(1).click()
    expect(page.locator(".verdict")).to_have_text(
        "The throughput is 100.0% higher: from 320,000 to 640,000 tokens per second."
    )
    expect(page.locator(".advice")).to_contain_text("A step is 100.0% slower: from 200 µs to 400 µs.")
    page.go_back()
    comparisons.get_by_role("link").first.click()
    expect(page.locator(".verdict")).to_have_text("A step is 50.0% faster: from 150 µs to 75 µs.")
