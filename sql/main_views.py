"""The views that most users need. The reference, the shell's `.views` and `podlake show --help` lead with these."""

# By question: each view, and what it holds in a few words.
MAIN_VIEWS = {
    "What should we fix first?": {
        "fleet": "each capture's step time, verdict and rank",
        "bottlenecks": "findings, with time lost, evidence and advice",
        "fleet_losses": "time lost by cause, device type, day and label",
        "fleet_costs": "findings in device-hours and money",
    },
    "Where does the time go?": {
        "overview": "a capture's step time, phases and utilisation",
        "wall_time": "each phase, with the code that fills it",
        "outlier_steps": "what a slow step had that the others had not",
        "steps": "each step, divided as XProf divides it",
    },
    "Which host holds the pod up?": {
        "stragglers": "the hosts that others wait for, and why",
        "overview_by_host": "the overview of each host",
        "pod_viewer": "each step on each device, by phase",
        "collective_stats": "collectives, as waiting and transfer",
    },
    "Why is a busy device slow?": {
        "headroom": "the step, from its waits down to the hardware's limit",
        "op_classes": "time in products, attention, elementwise ops and so on",
        "op_shapes": "each op and shapes, against its roof",
    },
    "Which part of the model costs most?": {
        "model_profile": "the tree of layers, by pass",
        "op_stats": "framework ops",
        "hlo_op_stats": "XLA's ops, and PyTorch's by shape, with rates",
        "kernel_stats": "GPU kernels",
        "program_stats": "latencies of compiled programs",
    },
    "What holds up the input, and what fills the memory?": {
        "tf_data_bottlenecks": "the iterator that each pipeline waits for",
        "memory_summary": "each allocator's peak",
        "memory_breakdown": "that peak as parameters, activations and so on",
    },
    "How fast is it, and did it get slower?": {
        "serving_summary": "a server's time per token, rates and batches",
        "throughput": "tokens or examples per second, and MFU",
        "trends": "each capture against the one before",
        "alerts": "runs that have regressed, or need a look",
    },
    "What was recorded?": {
        "profiles": "each file, with its host and hardware",
        "problems": "why a file was rejected or a number is missing",
        "events": "every recorded event",
    },
}


def listing() -> str:
    """The main views as lines of text, each indented under its question."""
    width = max(len(name) for views in MAIN_VIEWS.values() for name in views)
    lines = []
    for question, views in MAIN_VIEWS.items():
        lines += [question, *(f"  {name:{width}}  {holds}" for name, holds in views.items())]
    return "\n".join(lines)
