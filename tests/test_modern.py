"""Barriers, slices, asynchronous collectives, offloading, graphs and narrow types. Times are in microseconds."""

import pytest
from conftest import ask
from hlo import Program
from traces import Trace

from podlake.pipelines import ingest
from podlake.schemas.proto import hlo_pb2

ARRAY, ON_HOST = "f32[250]{0}", "f32[250]{0:S(5)}"
H100 = {"clock_rate": 10**6, "core_count": 100, "compute_cap_major": 9, "memory_bandwidth": 10**12}
PARTS = "SELECT round(1000 * COLUMNS('^(input|output|collective|device_compute|offload)_ms$')) FROM overview"


def op(name, length, category, call="fusion()", result=ARRAY, **stats):
    return name, length, category, f"%{name} = {result} {call}", stats


def tpu(*ops, late=0, barrier=0, **facts):
    """Four steps of some ops, which follow `late` or `barrier` microseconds of waiting."""
    trace, now = Trace(), 0
    core = trace.tpu(**facts)
    for step in range(4):
        begin = now = now + late
        if barrier:
            core.event("XLA TraceMe", "barrier-cores", now, now := now + barrier)
        for name, length, category, text, stats in ops:
            core.kind(text, display=name, hlo_category=category, **stats)
            core.event("XLA Ops", text, now, now := now + length)
        core.event("Steps", str(step), begin, now)
    return trace


def gpu(*kernels, program=None):
    """Four steps of some kernels, each with its name, length and HLO op."""
    trace, now = Trace(), 0
    trace.gpu(**H100)
    for step in range(4):
        begin, now = now, now + 1
        for name, length, hlo_op in kernels:
            stats = {"hlo_op": hlo_op, "hlo_module": "m", "program_id": 1} if hlo_op else {}
            stats |= {"memcpy_details": "size:3000000"} if name.startswith("Memcpy") else {}
            trace.launch(begin, name, now, now := now + length, **stats)
        trace.step(step, begin, now)
    return program.embed(trace, "m(1)") if program else trace


WORK = op("fusion.1", 70, "convolution fusion")


def test_hosts_that_wait_in_a_barrier_are_not_idle_and_the_late_one_is_blamed(analyse):
    ops = WORK, op("all-reduce.1", 5, "all-reduce")
    query = analyse(tpu(*ops, barrier=51), tpu(*ops, late=50, barrier=1), tpu(*ops, barrier=51))
    assert query("SELECT kind, host, round(lost_ms_per_step, 3) FROM bottlenecks") == [("straggler", "h1", 0.05)]
    assert query("SELECT DISTINCT kind, duration_us, waiting_us FROM collectives WHERE host = 'h0' ORDER BY 1") == [
        ("all-reduce", 5, 0),
        ("barrier", 51, 50),
    ]


def test_a_barrier_that_waits_for_the_same_hosts_other_chip_is_not_communication(analyse):
    trace = tpu(WORK, barrier=50)
    for step in range(4):
        trace.tpu(1).op("fusion.1", 120 * step + 50, 120 * step + 120, "convolution fusion")
        trace.tpu(1).event("Steps", str(step), 120 * step + 50, 120 * step + 120)
    assert analyse(trace)("SELECT phase FROM wall_time ORDER BY 1") == [("compute",), ("other",)]


def host_transfer(attributes, **stats):
    tail = f", channel_id=5, is_host_transfer=true, frontend_attributes={{{attributes}}}"
    return (
        op("send.1", 1, "host send", f"send({ARRAY} %x){tail}", **stats),
        op("recv.1", 2, "host recv", f"recv(token[] %t){tail}"),
        WORK,
        op("send-done.1", 3, "host send-done", "send-done(token[] %send.1)"),
        op("recv-done.1", 24, "host recv-done", f"recv-done({ARRAY} %recv.1)"),
    )


def test_an_exchange_between_slices_is_a_collective_with_its_own_statistics(analyse):
    four = hlo_pb2.SliceExchange(type=5, groups=[{"members": [{}] * 4}]).SerializeToString()
    query = analyse(tpu(*host_transfer('_xla_host_transfer_rendezvous="sum_0"', dcn_collective_info=four)))
    assert query(PARTS) == [(0, 0, 30, 70, 0)]
    columns = (
        "rendezvous, transfer_type, occurrences, observed_us, slack_us, stall_us, network_bytes, required_gb_per_s"
    )
    assert query(f"SELECT {columns} FROM megascale_stats") == [
        ("sum_0", "ALL_REDUCE", 4, 100, 70, 30, 1500, round(1500 / 70e3, 9))
    ]
    assert query("SELECT DISTINCT network FROM collectives") == [("between_slices",)]
    assert query("SELECT kind, evidence LIKE '%between slices%' FROM bottlenecks") == [("communication", True)]


def test_a_callback_to_the_host_is_no_exchange(analyse):
    query = analyse(tpu(*host_transfer('_xla_host_transfer_handler_name="pjrt_rendezvous"')))
    assert (query(PARTS), query("FROM megascale_stats")) == ([(26, 4, 0, 70, 0)], [])


@pytest.mark.parametrize(
    ("name", "category", "call", "stats", "is_collective"),
    [
        ("all-gather-{}.2", "all-gather-{}", "all-gather-{}(f32[] %all-gather-start.2)", {}, True),
        ("async-collective-{}.2", "custom fusion", "fusion(f32[] %get-tuple-element.1)", {}, True),
        ("call-{}.2", "async-{}", "async-{}(f32[] %call-start.2)", {"offload_type": "OFFLOAD_COLLECTIVE"}, True),
        ("all-reduce.2.cloned.1.call-{}", "async-{}", "async-{}()", {}, True),
        ("call-{}.2", "async-{}", "async-{}(f32[] %call-start.2)", {"offload_type": "OFFLOAD_GATHER"}, False),
        ("slice-{}.2", "async-{}", "async-{}(f32[] %slice-start.2)", {}, False),
        ("copy-{}.2", "copy-{}", "copy-{}(f32[] %copy-start.2)", {}, False),
    ],
)
@pytest.mark.sampled(2)
def test_asynchronous_collectives_in_every_form(analyse, name, category, call, stats, is_collective):
    start = op(name.format("start"), 1, category.format("start"), call.format("start"))
    query = analyse(
        tpu(start, WORK, op(name.format("done"), 29, category.format("done"), call.format("done"), **stats))
    )
    found = query("SELECT duration_us, hidden_us, network FROM collectives")
    assert found == [(100, 70, "within_slice")] * 4 * is_collective
    assert query(PARTS) == [(0, 0, 30, 70, 0) if is_collective else (0, 0, 0, 100, 0)]


def test_a_gpus_collective_goes_by_its_instruction_or_its_kernel(analyse):
    program = Program()
    program.add("psum.1", "all-reduce-start", [8])
    kernels = ("triton_kernel", 10, "psum.1"), ("void deep_ep::internode::combine<2>()", 20, None), ("gemm", 70, None)
    query = analyse(gpu(*kernels, program=program))
    assert query(PARTS) == [(0, 0, 30, 70, 0)]
    assert query("SELECT DISTINCT kind FROM collectives ORDER BY 1") == [("all-reduce",), ("all-to-all",)]


def test_a_compiler_pass_is_no_collective(analyse):
    trace = Trace().step(0, 0, 100)
    trace.host.event("main", "all-reduce-simplifier", 0, 10)
    trace.host.event("main", "all-reduce.3", 10, 20)
    assert analyse(trace)("SELECT op FROM collectives") == [("all-reduce.3",)]


def test_a_tpus_copies_to_host_memory_are_offload_and_lost_once(analyse):
    start = op(
        "copy-start.1", 1, "copy-start", f"copy-start({ARRAY} %x)", f"({ON_HOST}, {ARRAY})", bytes_accessed=10**9
    )
    done = op("copy-done.1", 29, "copy-done", f"copy-done(({ON_HOST}, {ARRAY}) %copy-start.1)", ON_HOST)
    query = analyse(tpu(start, WORK, done))
    assert query(PARTS) == [(0, 0, 0, 70, 30)]
    assert query("SELECT kind, lost_ms_per_step FROM bottlenecks") == [("offload", 0.03)]
    copies = "SELECT direction, occurrences, moved_bytes, exposed_us, gb_per_s FROM offload_stats"
    assert query(copies) == [("to_host", 4, 4000, 120, 0.01)]
    assert query("SELECT gb_per_s FROM hlo_op_stats WHERE hlo_op = 'copy-start.1'") == [(None,)]


def test_a_gpus_copy_is_offload_only_if_its_program_moves_an_array(analyse):
    query = analyse(gpu(("MemcpyH2D", 30, "copy-start.2"), ("MemcpyD2H", 5, "while.1"), ("gemm", 65, None)))
    assert query(PARTS) == [(0, 5, 0, 65, 30)]
    assert query("SELECT direction, gb_per_s FROM offload_stats") == [("to_device", 100)]


def test_a_graphs_kernels_are_tied_to_their_instructions_by_name(analyse):
    program = Program()
    program.add("loop_add_fusion.1", "fusion", [8], element="bf16", op="jit(f)/add")
    program.add("custom-call.4", "custom-call", [8], element="bf16", op="jit(f)/dot_general")
    kernels = [(name, 10, "command_buffer_1") for name in ("loop_add_fusion_1", "sm90_xmma_gemm", "stranger")]
    query = analyse(gpu(*kernels, program=program))
    found = [("command_buffer_1",), ("jit(f)/add",), ("jit(f)/dot_general",)]
    assert query("SELECT op_name FROM hlo_op_stats ORDER BY 1") == found
    assert query("SELECT compute_16bit_fraction FROM overview") == [(1,)]


def test_a_kernel_of_unknown_type_is_not_32_bit(analyse):
    query = analyse(gpu(("stranger", 100, None)))
    assert query("SELECT compute_32bit_fraction, (SELECT count(*) FROM bottlenecks) FROM overview") == [(None, 0)]


def test_counters_are_no_kernels_and_an_overrun_is_a_problem(analyse):
    trace = gpu(("gemm", 100, None))
    trace.gpu().event("_counters_", "SM Active", 5, 5)
    trace.gpu().event("Stream #1", "overrun", 0.5, 100)
    query = analyse(trace)
    assert query("SELECT op_name FROM op_stats WHERE op_type <> 'IDLE' ORDER BY 1") == [("gemm",), ("overrun",)]
    assert query("SELECT message[:3] FROM problems WHERE code = 'overlapping_kernels'") == [("20%",)]


@pytest.mark.parametrize(("element", "ratio"), [("bf16", 1), ("f8e4m3fn", 2), ("s8", 2), ("f32", 0.5)])
def test_the_peak_goes_by_the_type(analyse, element, ratio):
    program = Program()
    program.add("x", "parameter", [2048, 2048], element=element)
    program.add("dot.1", "dot", [2048, 2048], "x", "x").dot.left_contracting.append(1)
    query = analyse(gpu(("gemm", 100, "dot.1"), program=program))
    utilization = 2 * 2048**3 / 100e-6 / (409.6e12 * ratio)
    assert query("SELECT flops_utilization FROM hlo_op_stats") == [(pytest.approx(utilization),)]
    assert query("SELECT flops_utilization FROM overview") == [(pytest.approx(utilization, rel=0.01),)]
    assert query("SELECT DISTINCT peak_gflops_per_s FROM roofline") == [(409_600 * ratio,)]


def test_a_kernel_that_states_no_cost_has_none_and_totals_say_what_they_cover(analyse):
    kernel = op("splash.1", 30, "custom-call", flops=0, bytes_accessed=0)
    query = analyse(tpu(op("fusion.1", 70, "convolution fusion", flops=10**6), kernel))
    assert query("SELECT flops FROM hlo_op_stats ORDER BY hlo_op") == [(4e6,), (None,)]
    for view in ("overview", "roofline WHERE level = 'capture'", "op_profile WHERE level = 'root'"):
        assert query(f"SELECT costed_fraction FROM {view}") == [(0.7,)]
    assert query("SELECT message LIKE '%splash.1%70%' || '%' FROM problems WHERE code = 'unknown_costs'") == [(True,)]


def test_labels_state_the_peaks_that_a_file_lacks(analyse, tmp_path):
    found = (
        "SELECT flops_utilization, (SELECT count(*) FROM problems WHERE message LIKE '%peak_tflops=%') FROM overview"
    )
    assert analyse(tpu(op("fusion.1", 100, "convolution fusion", flops=10**9)))(found) == [(None, 1)]
    ingest(tmp_path / "run", tmp_path / "lake", labels={"peak_tflops": "40"})
    assert ask(tmp_path / "lake", found) == [(0.25, 0)]
    assert ask(tmp_path / "lake", "SELECT flops_utilization FROM hlo_op_stats") == [(0.25,)]
