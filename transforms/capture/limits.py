"""The limits that shape a capture's stored answers. Those that only decide what is shown are in `thresholds`.

The SQL of `sql/build/` reads each as a variable, such as `getvariable('late')`. To change one, raise `ANSWERS_VERSION`.
"""

LIMITS = {
    # A host is blamed for a step if it is late by this share of the step.
    "late": 0.05,
    # A host that is blamed in this share of its steps is a persistent straggler.
    "persistent": 0.7,
    # Where the typical host pauses too, one is blamed only if it is late by so many times that pause.
    "common_pause": 2.0,
    # A first step is warm-up if it compiles for this share of its time, or takes so many times longer than the rest.
    "warmup_compile": 0.1,
    "warmup": 2.0,
    # A recording lacks much of a GPU's work if the next kernel is held up, with none running, for this share of it.
    "unrecorded": 0.1,
    # A job is eager if this share of its op time is.
    "eager_ops": 0.5,
    # A GPU job is a 32-bit one if less than this share of its compute is on types of 16 bits or fewer.
    "narrow_compute": 0.1,
    # An op is padded if this share of its tiles is padding, and memory-bound from this share of the peak bandwidth.
    "padded_op": 0.2,
    "saturated_op": 0.5,
    # The microseconds that the smallest kernel takes, and the smallest that multiplies matrices.
    "kernel_us": 2.0,
    "product_us": 5.0,
    # The shares of the peak bandwidth and FLOP rate that a good kernel reaches beyond that.
    "good_bandwidth": 0.7,
    "good_product": 0.5,
    "good_attention": 0.3,
    # Recomputation is needless if it takes this share of op time, while memory peaks below this share of its capacity.
    "recomputed": 0.1,
    "memory_ample": 0.5,
}
