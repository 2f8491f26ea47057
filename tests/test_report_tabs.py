"""What the tabs of a capture's page say."""

import re

import pytest
from conftest import ask
from playwright.sync_api import expect
from reports import FORMULA, HOST, MARKUP, RUN, bars, card, column, downloaded, series, settle, show, tabs, tile, visit

TOOLS = ["pod", "input", "tf-data", "ops", "kernels", "op-profile", "roofline", "memory", "memory-viewer"]


def choose_host(page, host):
    page.get_by_label("Host", exact=True).select_option(host)
    return settle(page)


@pytest.mark.parametrize(
    ("run", "unused", "words"),
    [
        ("pod", "kernels memory memory-viewer", "lost to waiting for host2"),
        ("jax-recompile", "tf-data kernels memory", "lost to compiling"),
        ("tf-input-bound-map", "kernels op-profile roofline memory memory-viewer", "lost to waiting for input"),
        (RUN, "tf-data op-profile roofline memory-viewer", MARKUP),
        ("stepless", "pod tf-data ops kernels op-profile roofline memory memory-viewer", "No steps were found"),
    ],
    ids=["tpu", "jax", "tensorflow", "gpu", "stepless"],
)
def test_every_tool_draws_or_says_why_not(page, site, run, unused, words):
    assert words in visit(page, site, run)
    assert page.title() == f"{run} · podlake"
    used = tabs(page)
    assert [tab for tab in TOOLS if not used[tab]] == unused.split()
    for tab, has_data in used.items():
        show(page, tab)
        assert page.locator("img").count() == 0
        if not has_data:
            expect(page.locator("main .empty")).to_have_text(re.compile(r"\w+ .*\."))


def test_the_pod_viewer_says_who_waits_for_whom_and_keeps_its_state_for_another_host(page, site, site_lake):
    assert "host2 holds the others up" in visit(page, site, "pod", "tab=pod")
    waits = card(page, "Waiting and transfer")
    sums = "SELECT sum(transfer_ms_per_step), sum(waiting_ms_per_step) FROM host_waits GROUP BY host ORDER BY host"
    for drawn, known in zip(series(waits), zip(*ask(site_lake, sums, "pod"), strict=True), strict=True):
        assert drawn == pytest.approx(known, rel=1e-5)
    assert bars(waits)[0][0] == "host2"
    assert column(waits, "Waits for")[:3] == ["host2"] * 3

    step = card(page, "One step, core by core")
    step.get_by_role("slider").fill("3")
    expect(step).to_contain_text("Step 103")
    heat = card(page, "Hosts by step").locator(".chart")
    heat.click(position={"x": heat.bounding_box()["width"] - 45, "y": 15})
    page.get_by_label("Colour by").select_option("Input")
    step.get_by_role("searchbox").fill("TPU:1")
    choose_host(page, "host1")
    expect(step).to_contain_text("Step 109")
    expect(page.get_by_label("Colour by").locator(":checked")).to_have_text("Input")
    assert (column(step, "Host"), column(step, "Device")) == (["host1"], ["TPU:1"])


def test_a_collective_that_was_not_recorded_is_no_straggler(page, site):
    text = visit(page, site, "peers", "tab=pod&colour-by=collective_ms")
    assert "No straggler" in text
    assert "no collective was recorded there: 1 cell" in text
    assert [wait for *_, wait in series(card(page, "Hosts by step"))[0]] == [0.035] * 9
    assert "Cannot tell whether a host straggles" in visit(page, site, "stages", "tab=pod")


def test_input_and_tf_data_start_with_the_worst_host_and_follow_the_menu(page, site, site_lake):
    shares = dict(ask(site_lake, "SELECT host, input_fraction FROM overview_by_host", "pod"))
    assert "On host2, which waits longest" in visit(page, site, "pod", "tab=input")
    assert (tile(page, "Input-bound"), tile(page, "Waiting for input")) == ("yes", f"{shares['host2']:.1%}")
    assert "On host2, which has the slowest pipeline" in show(page, "tf-data")
    expect(page.locator(".node.bottleneck b")).to_have_text("Map")
    assert "On host1." in choose_host(page, "host1")
    show(page, "input")
    assert (tile(page, "Input-bound"), tile(page, "Waiting for input")) == ("no", f"{shares['host1']:.1%}")


def test_input_gives_each_host_its_own_copy_to_the_gpu(page, site):
    for host, copy in (("a", "5 µs"), ("b", "4 µs")):
        visit(page, site, "peers", f"tab=input&host={host}")
        assert tile(page, "Copying to the GPU") == copy
    assert "On first, which is the first host" in visit(page, site, "stages", "tab=input")


def test_a_cost_that_stragglers_share_is_not_put_on_one_and_each_gets_the_advice(page, site):
    assert re.search(r"lost to waiting for host[123] and 2 more hosts\.", visit(page, site, "three-late"))
    assert "the recordings do not tell who is waited for" in show(page, "pod")
    texts = [visit(page, site, "three-late", f"tab=input&host=host{host}") for host in range(4)]
    assert ["num_parallel_calls" in text for text in texts] == [False, True, True, True]
    assert any("This was found on host" in text for text in texts)


def test_a_kernels_bar_lists_its_own_launches_however_short_they_are(page, site):
    visit(page, site, "peers", "tab=kernels&host=a")
    assert column(page, "Total time")[:2] == ["175 µs", "45 µs"]
    for name in ("sgemm_tail", "sgemm"):
        page.locator(".bars").get_by_role("link", name=name, exact=True).click()
        assert set(column(page, "Kernel")) == {name}
    expect(page.locator("footer")).to_contain_text("the page has 100; podlake sql has all 107")


def test_a_chosen_host_gives_its_own_kernels_ops_roofline_and_plan(page, site):
    visit(page, site, "stages", "tab=kernels")
    assert bars(page) == [("copy", "1.2 ms · 50.0%"), ("sgemm_1024", "900 µs · 37.5%"), ("sgemm_512", "300 µs · 12.5%")]
    choose_host(page, "first")
    assert bars(page) == [("copy", "600 µs · 66.7%"), ("sgemm_512", "300 µs · 33.3%")]
    show(page, "op-profile")
    assert column(card(page, "HLO ops"), "Self time") == ["600 µs", "300 µs"]
    expect(page.locator(".detail")).to_contain_text("Total time600 µs")
    show(page, "roofline")
    assert "2,684" in column(card(page, "Programs and ops"), "GFLOP/s")  # 2 * 512^3 in 100 µs.
    show(page, "memory-viewer")
    assert tile(page, "Peak") == "1.05 MB"
    choose_host(page, "second")
    assert tile(page, "Peak") == "4.19 MB"
    assert column(card(page, "Buffers that are live at the peak"), "Size") == ["4.19 MB"]


def test_the_roofline_says_what_it_cannot_draw_and_links_with_the_op_profile(page, site, site_lake):
    query = """SELECT coalesce(gflops_per_s > 0 AND flops_per_hbm_byte > 0, false), sum(time_fraction)
        FROM roofline WHERE level = 'op' GROUP BY 1 ORDER BY 1"""
    (_, missing), (_, drawn) = ask(site_lake, query, "pod")
    text = visit(page, site, "pod", "tab=roofline")
    assert f"The ops drawn take {drawn:.1%} of the time. Another {missing:.1%} cannot be drawn" in text
    assert "The remaining 55.5% is idle time or ops without known costs" in visit(page, site, "stages", "tab=roofline")
    card(page, "Programs and ops").get_by_role("link", name="dot", exact=True).click()
    expect(page.locator(".detail h2")).to_have_text("dot")
    page.get_by_role("link", name="See it on the roofline").click()
    expect(page.locator(".chosen-op")).to_contain_text(re.compile("^dot takes .* it has a ring"))


def test_idle_time_the_op_tree_and_the_critical_path(page, site, site_lake):
    assert "IDLE" not in visit(page, site, "tf-input-bound-map", "tab=ops")
    page.get_by_label("Include idle time").check()
    expect(card(page, "On the host")).to_contain_text("IDLE")
    show(page, "tf-data")
    critical = ask(site_lake, "SELECT iterator FROM tf_data_graph WHERE is_critical", "tf-input-bound-map")
    assert sorted((name,) for name in page.locator(".node:not(.plain) b").all_inner_texts()) == sorted(critical)
    page.get_by_label("Calls").select_option(index=1)
    expect(page.locator(".node").last).to_contain_text("1 call")

    visit(page, site, "pod", "tab=op-profile&host=host1")
    page.locator(".tree button", has_text="loop fusion").click()
    page.get_by_title("fusion.1", exact=True).click()
    expect(page.locator(".detail")).to_contain_text("%fusion.1 = ")


def test_kernels_are_summed_over_ops_and_names_stay_text_in_tooltips_and_spreadsheets(page, site):
    visit(page, site, RUN, "tab=kernels")
    choose_host(page, HOST)
    assert bars(page) == [(FORMULA, "2.4 ms · 88.9%"), ("lone", "300 µs · 11.1%")]
    rows = downloaded(page, page)
    assert [(row["kernel_name"], row["total_us"]) for row in rows] == [("lone", "300"), *[(f"'{FORMULA}", "150")] * 16]
    show(page, "pod")
    heat = card(page, "Hosts by step").locator(".chart")
    heat.press("Home")
    expect(heat.locator(".tip strong")).to_have_text(f"{HOST}, step 0")


def test_memory_prints_its_peak_keeps_it_when_thinned_and_lets_the_page_scroll(page, site):
    page.set_viewport_size({"width": 1360, "height": 600})
    visit(page, site, RUN, "tab=memory")
    assert tile(page, "Time of the peak") == "1.23 ms"
    curve = series(page)[0]
    assert len(curve) < 2000
    assert max(curve, key=lambda point: point[1]) == [1.234, 900_000]

    chart = page.locator(".chart")
    box = chart.evaluate("box => echarts.getInstanceByDom(box).convertToPixel('grid', [0, 0])")
    chart.scroll_into_view_if_needed()
    place = chart.bounding_box()
    page.mouse.move(place["x"] + box[0], place["y"] + place["height"] - 12)
    page.mouse.down()
    page.mouse.move(place["x"] + place["width"] / 2, place["y"] + place["height"] - 12)
    page.mouse.up()
    page.wait_for_url(re.compile(r"memory\.zoom=[45]\d.*-100"))
    page.go_back()
    assert chart.evaluate("box => echarts.getInstanceByDom(box).getOption().dataZoom[0].start") == 0

    chart.hover()
    scrolled = page.evaluate("scrollY")
    page.mouse.wheel(0, 100)
    page.wait_for_function("before => scrollY > before", arg=scrolled)


def test_a_shortened_kernel_keeps_what_it_does(page, site):
    launcher = "void at::native::vectorized_elementwise_kernel<4, at::native::{}, std::array<char*, 2ul> >(int, float)"
    lambdas = "(anonymous namespace)::sqrt_kernel_cuda(at::TensorIteratorBase&)::{lambda()#2}::operator()() const"
    names = {
        launcher.format(lambdas): "sqrt_kernel_cuda in vectorized_elem…",
        launcher.format("FillFunctor<int>"): "FillFunctor in vectorized…int",
        launcher.format("FillFunctor<float>"): "FillFunctor in vectorized…float",
        "void fbgemm_gpu::permute_2D<int>(int, int const*, int*)": "permute_2D<int>…",
        "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*, ncclWork*)": "ncclKernel_SendRecv_RING…_Sum_int8_t",
        "jit(train_step)/jit(main)/transpose(jvp(net))": "jit(train_st…in)/transpose(jvp(net))",
    }
    visit(page, site, "quick")
    shorten = "async (names) => names.map((await import('podlake/format')).shortener(names, 36))"
    assert page.evaluate(shorten, list(names)) == list(names.values())


@pytest.mark.slow
def test_pytorchs_memory_has_nothing_that_its_recording_lacks(page, site):
    text = visit(page, site, "torch", "tab=memory")
    assert ("Peak in use" in text, "Heap" in text, "Fragmentation" in text) == (True, False, False)
    assert len(series(card(page, "Timeline"))) == 1
