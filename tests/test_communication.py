"""Exchange kernels, batches of sends and receives, and the backend `nccl2`."""

from collections import defaultdict

import pytest
from kineto import AUTOGRAD, NCCL, Kineto, inputs, job_of
from ranks import lake_of
from test_pytorch import rows

from podlake.sql import connect
from podlake.transforms.vocabulary.exchange_kernels import exchange_kind

SEND_RECV = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"
COLUMNS = ("op", "kind", "payload_bytes", "process_group", "source_target_pairs")
KERNELS = {
    "all-reduce": """
        ncclDevKernel_AllReduce_Sum_f32_RING_LL ncclSymkDevKernel_AllReduce_AGxLLMC_R_sum_bf16
        @::multimem_all_reduce_kernel @::multimem_one_shot_reduce_kernel @::two_shot_all_reduce_kernel_inplace
        vllm::cross_device_reduce_1stage sglang::cross_device_reduce_2stage quickreduce::allreduce_prototype_twoshot
        @::all_reduce_one_shot_push_kernel sglang::all_reduce_kernel sglang::allreduce_LL_1node rdxn_on_stream_kernel
        flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport oneshotAllreduceFusionKernel
        tensorrt_llm::_v1::kernels::oneShotAllReduceKernel moefinalize_allreduce_fusion_kernel_oneshot_lamport
        tensorrt_llm::kernels::ub::userbuffers_fp16_sum_inplace_gpu_mc mscclpp::collective::allreduceNvlsPacket""",
    "all-gather": "@::multimem_all_gather_kernel fcollect_on_stream_kernel allgather6 mscclpp::allgatherFullmesh2",
    "reduce-scatter": "reducescatter_on_stream_kernel userbuffers_fp16_sum_inplace_gpu_mc_rs_oop",
    "all-to-all": """
        deep_ep::intranode::dispatch deep_ep::legacy::internode::cached_notify deep_ep::elastic::hybrid_combine_impl
        vendor::deep_ep::internode_ll::combine internode_ll::dispatch notify_dispatch hybrid_ep::dispatch_kernel
        c10d::nvshmem_extension::allToAllV alltoall_on_stream_kernel moe_alltoall::moeA2ADispatchKernel
        flashinfer::trtllm_alltoall::moeAllToAllKernel stream_executor::gpu::RaggedAllToAllKernelImpl""",
    "barrier": """
        c10d::symmetric_memory::barrier_kernel barrier_on_stream_kernel_threadgroup deep_ep::intranode::barrier""",
    "other": """
        rccl_main_kernel mscclKernel_Sum_hip_bfloat16_Simple_false mscclpp::executionKernel wait_signal_kernel
        nvshmemi_signal_wait_until_on_stream_kernel nvshmemi_proxy_rma_entrypoint""",
    None: """
        at::native::reduce_kernel cub::DeviceReduceKernel small_reduce_kernel moe::dispatch_kernel combine
        flash::flash_fwd_splitkv_combine_kernel fused_moe_kernel moe_sum_reduce_kernel deepep_permute_triton_kernel
        deep_ep::legacy::layout::get_dispatch_layout deep_ep::elastic::dispatch_copy_epilogue_impl
        deep_ep::internode_ll::clean_mask_buffer hybrid_ep::scan moe_alltoall::moeA2APrepareCombineKernel
        flashinfer::trtllm_alltoall::moeLocalGatherDevice flashinfer::trtllm_alltoall::computeSendRecvIndicesKernel
        flashinfer::trtllm_allreduce::reduce_fusion::rms_norm_kernel nvshmemi_init_array_kernel
        c10d::nvshmem_extension::scan triton_red_fused_add_all_reduce_mean_1 wait_signal_matmul_triton_kernel""",
}


def spellings(function):
    """A function as C, demangled and mangled, with parameters that mislead. `@` is an anonymous namespace."""
    parts = function.replace("@", "_GLOBAL__N_1").split("::")
    name = "".join(f"{len(part)}{part}" for part in parts) + "ILi8EE"
    yield f"_ZN{name}Ev15AllReduceParams" if len(parts) > 1 else f"_Z{name}v15AllReduceParams.kd"
    yield f"void {function.replace('@', '(anonymous namespace)')}<deep_ep::Barrier, 8>(nccl::AllReduceParams)"
    yield function.replace("@::", "")


@pytest.mark.parametrize("kind", KERNELS)
def test_a_kernel_is_known_by_its_function_in_any_spelling(kind):
    names = [name for function in KERNELS[kind].split() for name in spellings(function)]
    assert {name: exchange_kind(name) for name in names} == dict.fromkeys(names, kind)


def test_a_kernel_outside_c10d_takes_its_payload_from_the_op_of_its_name():
    trace = Kineto()
    for at, op, kernel in (
        (0, "symm_mem::multimem_all_reduce_", "multimem_all_reduce_kernel<float, 16>(float*)"),
        (10, "symm_mem::reduce_scatter_out", "two_shot_all_reduce_kernel<float, 16, 8, true, false>(float**)"),
        (20, "symm_mem::fused_all_gather_matmul", "barrier_kernel(unsigned int**)"),
    ):
        trace.work(op, at, at + 5, at + 9, inputs((4, 8), None, (8,)), kernel=f"void (anonymous namespace)::{kernel}")
    assert rows(trace, "collective_times", "op_name", "kind", "payload_bytes") == [
        ("symm_mem::multimem_all_reduce_", "all-reduce", 128),
        ("symm_mem::reduce_scatter_out", "reduce-scatter", 128),
        (None, "barrier", None),
    ]


def batch(trace, at, messages, start, end, ranks, backend="nccl", shapes=True, tid=11):
    """`batch_isend_irecv` from `at` to `at + 10`, of messages such as `("send", peer)` of 1,000 floats each."""
    group = {"Process Group Name": "stages", "Group size": len(ranks), "dtype": "Float"}
    for n, (kind, peer) in enumerate(messages):
        given = inputs(None, None, ranks.index(peer), 0) if shapes else {}
        trace.op("c10d::send" if kind == "send" else "c10d::recv_", at + n, at + n + 0.9, given, tid)
        if backend == "nccl":
            stated = {"Collective name": kind, "In msg nelems": 1000, "Out msg nelems": 1000, **group}
            stated["Dst Rank" if kind == "send" else "Src Rank"] = peer
            trace.op("record_param_comms", at + n + 0.1, at + n + 0.8, stated, tid)
    if backend == "nccl2":
        sent = 1000 * sum(kind == "send" for kind, _ in messages)
        sizes = {"In msg nelems": sent, "Out msg nelems": 1000 * len(messages) - sent, "Process Group Ranks": "[]"}
        stated = {"Collective name": "batch_op_issue", "Rank": 1, **sizes, **group}
        trace.op("record_param_comms", at + 5, at + 10, stated, tid)
    trace.mark("nccl:coalesced" if backend == "nccl" else "batch_op_issue", at + 6, at + 9, tid=tid)
    trace.launch(at + 7, SEND_RECV, start, end, tid=tid, stream=20)


@pytest.mark.parametrize(("backend", "op"), [("nccl", "nccl:coalesced"), ("nccl2", "batch_op_issue")])
def test_a_batch_has_the_directions_peers_and_sizes_of_the_calls_before_it(backend, op):
    ranks = [1, 5, 9]
    trace = Kineto(distributedInfo=job_of(5, 12, stages=(f"cuda:{backend}", ranks)))
    trace.op("c10d::send", 0, 5).mark("gloo:send", 1, 4)
    batch(trace, 10, [("recv", 1), ("recv", 1)], 30, 35, ranks, backend)
    batch(trace, 12, [("send", 1)], 40, 45, ranks, backend, tid=AUTOGRAD)
    batch(trace, 50, [("send", 9), ("recv", 1), ("send", 1)], 60, 65, ranks, backend)
    assert rows(trace, "collective_times", *COLUMNS)[1:] == [
        (op, "recv", 8000, "stages", "{{1,5},{1,5}}"),
        (op, "send", 4000, "stages", "{{5,1}}"),
        (op, "send-recv", 8000, "stages", "{{5,9},{1,5},{5,1}}"),
    ]


def test_nccl2_has_bare_records_and_groups_without_ranks():
    trace = Kineto(distributedInfo=job_of(5, 8, stages=("cuda:nccl2", [1, 5, 7]), pair=("cuda:nccl2", [4, 5])))
    for at, name, group, size, rank, given in (
        (0, "all_gather", "pair", 2, 1, 16),
        (10, "reduceScatterSingleImpl", "0", 8, 5, 64),
        (20, "send", "stages", 3, 2, 8),
        (30, "recv", "nccl2", 3, 0, 8),
    ):
        stated = {"Collective name": name, "Process Group Name": group, "Process Group Ranks": "[]", "Rank": rank}
        stated |= {"Group size": size, "In msg nelems": given, "Out msg nelems": 8, "dtype": "Half"}
        trace.op("record_param_comms", at, at + 6, stated).mark(name, at + 1, at + 5)
        trace.launch(at + 2, NCCL, at + 5, at + 9)
    trace.mark("gather", 40, 50).launch(41, "index_kernel", 45, 49)
    assert rows(trace, "collective_times", "op", "kind", "payload_bytes", "replica_groups", "source_target_pairs") == [
        ("all_gather", "all-gather", 16, "{{4,5}}", None),
        ("reduceScatterSingleImpl", "reduce-scatter", 128, "{{0,1,2,3,4,5,6,7}}", None),
        ("send", "send", 16, "{{1,5,7}}", "{{5,7}}"),
        ("recv", "recv", 16, "{{1,5,7}}", "{{1,5}}"),
    ]
    ops = {name for (name,) in rows(trace, "kernel_times", "op_name")}
    assert "all_gather" in ops
    assert "gather" not in ops


def one_forward_one_backward(stage, cost, stages=4, microbatches=8):
    """Megatron's schedule for one stage: a number is work, and a list is a batch."""
    before, after = ([stage + way] if 0 <= stage + way < stages else [] for way in (-1, 1))

    def both(sent_to=(), received_from=()):
        return [*(("send", peer) for peer in sent_to), *(("recv", peer) for peer in received_from)]

    ahead = stages - 1 - stage
    program = [both([], before), cost, both(after)] * ahead + [both([], before)]
    for left in reversed(range(microbatches - ahead)):
        program += [cost, both(after, after), 2 * cost, both(before, before if left else [])]
    return [each for each in program + [both([], after), 2 * cost, both(before)] * ahead if each]


def ring(rank, cost):
    return [cost, [("send", (rank + 1) % 4), ("recv", (rank - 1) % 4)]] * 6


def job(schedule, slow=None, **how):
    """The files of four ranks. Work takes 10 ms, or 16 on the `slow` rank. A batch takes 0.1 ms once all came."""
    ranks = list(range(4))
    programs = [schedule(rank, 16_000 if rank == slow else 10_000) for rank in ranks]
    traces = [Kineto(distributedInfo=job_of(rank, 4, stages=("cuda:nccl", ranks))) for rank in ranks]
    begin = 0
    for step in range(4):
        todo, posted = [list(each) for each in programs], defaultdict(list)
        now, host, waits = [begin + 20] * 4, [begin + 1] * 4, [None] * 4
        while any(todo):
            for rank in (rank for rank in ranks if todo[rank]):
                op, end = todo[rank][0], None
                if not isinstance(op, list):
                    traces[rank].work("aten::mm", host[rank], now[rank], end := now[rank] + op)
                elif waits[rank] is None:
                    waits[rank] = []
                    for kind, peer in op:
                        own = posted[kind, rank, peer]
                        waits[rank].append((posted["recv" if kind == "send" else "send", peer, rank], len(own)))
                        own.append(now[rank])
                elif all(n < len(theirs) for theirs, n in waits[rank]):
                    end = max(now[rank], *(theirs[n] for theirs, n in waits[rank])) + 100
                    batch(traces[rank], host[rank], op, now[rank], end, ranks, **how)
                if end:
                    now[rank], host[rank], waits[rank] = end, host[rank] + 12, None
                    todo[rank].pop(0)
        for rank, trace in enumerate(traces):
            trace.op("record_param_comms", host[rank], host[rank] + 5, {"Collective name": "allreduce"})
            trace.launch(host[rank] + 1, NCCL, now[rank], max(now) + 100, stream=20)
            trace.driver("cudaDeviceSynchronize", host[rank] + 6, max(now) + 101).step(step, begin, max(now) + 102)
        begin = max(now) + 102
    return {f"r{rank}.pt.trace.json": bytes(trace) for rank, trace in enumerate(traces)}


def experts(slow=None):
    """Each of four ranks works for 10 ms, or 16 if it is `slow`, sends, works for 1 more, and receives from all."""
    files, kernel = {}, "void deep_ep::legacy::internode_ll::combine<false, 7168>(void*)"
    period = 11_300 if slow is None else 17_300
    for rank in range(4):
        trace, sent = Kineto(distributedInfo=job_of(rank, 4)), 16_010 if rank == slow else 10_010
        for at in range(0, 4 * period, period):
            trace.step(at // period, at, at + period).work("aten::mm", at + 1, at + 10, at + sent)
            trace.launch(at + 5, kernel, at + sent, at + sent + 50)
            trace.work("aten::mm", at + 7, at + sent + 50, at + sent + 1050)
            received = max(sent + 1100, period - 1200)
            trace.launch(at + 11, kernel, at + sent + 1050, at + received)
            trace.launch(at + 13, "ncclDevKernel_AllReduce", at + received, at + period - 10)
            trace.driver("cudaDeviceSynchronize", at + 15, at + period - 5)
        files[f"r{rank}.pt.trace.json"] = bytes(trace)
    return files


@pytest.mark.slow
def test_batches_and_exchanges_in_two_halves_are_replayed(tmp_path):
    runs = {"experts": experts(), "experts-slow": experts(3), "ring": job(ring), "ring-slow": job(ring, slow=2)}
    for name, how in {"nccl": {}, "nccl2": {"backend": "nccl2"}, "bare": {"backend": "nccl2", "shapes": False}}.items():
        runs |= {name: job(one_forward_one_backward, **how), f"{name}-slow": job(one_forward_one_backward, 1, **how)}
    database = connect(str(lake_of(tmp_path, runs)))

    def query(text):
        return database.execute(text).fetchall()

    assert query("SELECT run, reason FROM replays WHERE reason IS NOT NULL") == []
    # A stage idles for three forward and three backward passes.
    first = "SELECT run, kind, lost_ms_per_step FROM bottlenecks WHERE rank = 1 AND run NOT LIKE '%slow' ORDER BY run"
    found = [row for row in query(first) if row[0] != "experts"]
    assert found == [(run, "bubble", pytest.approx(90, abs=1)) for run in ("bare", "nccl", "nccl2")]
    blamed = query("SELECT run, host, lost_ms_per_step FROM stragglers ORDER BY run")
    period = dict(query("SELECT run, steady_period_ms FROM overview"))
    assert blamed == [
        (f"{run}-slow", host, pytest.approx(period[f"{run}-slow"] - period[run], rel=0.02))
        for run, host in {"bare": "r1", "experts": "r3", "nccl": "r1", "nccl2": "r1", "ring": "r2"}.items()
    ]
    transfers = "SELECT DISTINCT run = 'bare' OR run = 'bare-slow', peers, round(transfer_us) FROM collectives"
    assert query(f"{transfers} WHERE kind = 'send-recv' AND peers IS NOT NULL ORDER BY 1") == [
        (False, "stated", 100),
        (True, "inferred", 100),
    ]
