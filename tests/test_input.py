"""The input pipeline analyzer and the tf.data analysis."""

from traces import Trace

ROOT, PREFETCH = "Iterator::Root", "Iterator::Root::Prefetch"
MAP, READER = f"{PREFETCH}::Map", f"{PREFETCH}::Map::TFRecord"


def prefetched(trace, element, made, taken, read=10):
    """One element: a producer thread maps and reads it during `made`, and the root waits for it during `taken`."""
    event = trace.host.event
    event("producer", "PrefetchProduce", *made, element_id=element)
    event("producer", MAP, *made, id=2**63 + 3, parent_id=2**63 + 2)
    event("producer", READER, made[0], made[0] + read, id=2**63 + 4, parent_id=2**63 + 3)
    event("main", ROOT, taken[0] - 1, taken[1] + 1, id=1)
    event("main", PREFETCH, *taken, id=2**63 + 2, parent_id=1)
    event("main", "PrefetchConsume", taken[1] - 1, taken[1], element_id=element)
    return trace


def test_the_host_side_by_category(analyse):
    trace = prefetched(Trace(), 0, (0, 100), (50, 102))
    trace.host.event("other", "Iterator::TextLine", 0, 7, id=9)
    trace.host.event("feed", "feed:InfeedEnqueueTuple", 0, 5)
    trace.host.event("python", "$train.py:3 load_batch", 0, 34)
    query = analyse(trace)
    assert query("SELECT category, self_us, self_fraction FROM input_breakdown ORDER BY 1") == [
        ("enqueue", 5, 0.025),
        ("other", 34, 0.17),
        ("preprocessing", 92, 0.46),
        ("read_ahead", 10, 0.05),
        ("read_on_demand", 7, 0.035),
        ("waiting", 52, 0.26),
    ]
    assert query(f"SELECT occurrences, total_us, self_us, total_fraction FROM input_ops WHERE op_name = '{MAP}'") == [
        (1, 100, 90, 0.5)
    ]


def test_the_device_side_over_cores(analyse):
    trace = Trace()
    for core, waits in enumerate([(10, 10), (30, 50)]):
        for step, wait in enumerate(waits):
            trace.tpu(core).event("Steps", str(step + 5), 100 * step, 100 * step + 100)
            trace.tpu(core).op("infeed", 100 * step, 100 * step + wait, "infeed")
    query = analyse(trace)
    columns = "step, input_ms, round(input_stddev_ms, 4), input_min_ms, input_max_ms, input_fraction, worst_device"
    assert query(f"SELECT {columns} FROM input_steps ORDER BY 1") == [
        (5, 0.02, 0.0141, 0.01, 0.03, 0.3, "TPU:1"),
        (6, 0.03, 0.0283, 0.01, 0.05, 0.5, "TPU:1"),
    ]
    assert query("SELECT steps, input_ms, mean_fraction, max_fraction FROM input_summary") == [(2, 0.025, 0.25, 0.3)]


def test_the_graph_crosses_threads_and_all_slow_calls_decide(analyse):
    trace = Trace()
    for element in range(4):
        prefetched(trace, element, (200 * element, 200 * element + 100), (200 * element, 200 * element + 100))
    prefetched(trace, 4, (1000, 1250), (1000, 1250), read=240)  # The slowest call alone would blame the reader.
    prefetched(trace, 5, (1300, 1900), (2000, 2002))  # Made in good time, so it blocks nothing.
    query = analyse(trace)
    assert query("SELECT pipeline, calls, slow_calls, min_us, max_us FROM tf_data_pipelines") == [
        ("Host:0", 6, 5, 4, 252)
    ]
    graph = "SELECT iterator, consumer, blocking_us, is_critical, is_bottleneck FROM tf_data_graph ORDER BY long_name"
    assert query(graph) == [
        ("Root", None, 10, True, False),
        ("Prefetch", ROOT, 0, True, False),
        ("Map", PREFETCH, 370, True, True),
        ("TFRecord", MAP, 280, False, False),
    ]
    assert query(
        "SELECT rank, latency_us, iterator FROM tf_data_executions WHERE is_bottleneck AND rank < 3 ORDER BY 1"
    ) == [
        (1, 252, "TFRecord"),
        (2, 102, "Map"),
    ]
    assert query("SELECT iterator FROM tf_data_executions WHERE rank = 6 AND is_blocking ORDER BY long_name") == [
        ("Root",),
        ("Prefetch",),
    ]
    assert query("SELECT long_name, advice LIKE '%num_parallel_calls%' FROM tf_data_bottlenecks") == [(MAP, True)]


def test_pipelines_rank_across_hosts_and_a_devices_comes_last(analyse):
    slow, quick = prefetched(Trace(), 0, (0, 100), (0, 100)), prefetched(Trace(), 0, (0, 20), (30, 32))
    slow.host.event("device", "Iterator::Prefetch", 0, 500, id=7)
    slow.host.event("device", "Iterator::Prefetch::Generator", 1, 499, id=8, parent_id=7)
    assert analyse(quick, slow)("SELECT host, pipeline, iterator FROM tf_data_bottlenecks ORDER BY rank") == [
        ("h1", "Host:0", "Map"),
        ("h1", "Device:0", "Generator"),
        ("h0", "Host:0", None),
    ]
