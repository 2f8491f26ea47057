"""The phases of wall time, and the calls that give each away in any framework."""

from __future__ import annotations

from enum import IntEnum

from podlake.transforms.vocabulary import gpu, grain, jax, keras, python, pytorch, tensorflow, tf_data
from podlake.transforms.vocabulary.names import Names


class Phase(IntEnum):
    """What a stretch of wall time goes to. The tables store the name, in lower case."""

    OTHER = 0
    COMPUTE = 1
    COLLECTIVE = 2
    DEVICE_TO_DEVICE = 3
    OUTPUT = 4
    INPUT = 5
    CHECKPOINT = 6
    EVAL = 7
    GC = 8
    COMPILE = 9
    EAGER = 10
    LAUNCH = 11
    HOST = 12
    OFFLOAD = 13
    SYNC = 14


# A function that calls one of these exists to do that.
SAVES = (
    python.ARRAY_WRITER
    | python.SAVER
    | jax.CHECKPOINT
    | tensorflow.CHECKPOINT
    | tensorflow.SAVE
    | keras.CHECKPOINT
    | pytorch.SAVING
)
LOADS = python.ITERATOR | python.DATA_READER | jax.PLACE_DATA | tf_data.GET_NEXT | keras.DATASET | grain.ITERATOR
# The job starts or stops its recording.
PROFILER = jax.PROFILER | pytorch.PROFILER | tensorflow.PROFILER

# The host waits for the result of work that it has dispatched.
RESULT_WAIT = jax.RESULT_WAIT | tensorflow.RESULT_WAIT | keras.RESULT_WAIT | pytorch.RESULT_WAIT | gpu.SYNCHRONIZE
# These pass time and cause none, so they are never named.
ANY_WAIT = RESULT_WAIT | python.THREAD_WAIT | python.SLEEP
# These only pass a call on.
WRAPPER = (
    tensorflow.RUNTIME
    | tf_data.GET_NEXT
    | tensorflow.EAGER_FETCH
    | keras.PLUMBING
    | pytorch.PLUMBING
    | python.frames(
        python.ANY, r"wrapper|wrapped\w*|error_handler|reraise_with_filtered_traceback", "$profiler.py:417 wrapper"
    )
)

# The frames and events of the frameworks themselves. A user's own annotation is in no C++ namespace.
FRAMEWORK = (
    Names(r"^[^$ ]*::|^Wait for \w+ holds$|^PJRT_|^cu(da)?[A-Z]|^hip[A-Z]", "tpu::System::Execute", "cuLaunchKernel")
    | jax.FRAMEWORK
    | jax.TRANSFER
    | tensorflow.FRAMEWORK
    | tensorflow.RUNTIME
    | keras.FRAMEWORK
    | grain.FRAMEWORK
    | pytorch.FRAMEWORK
)
LIBRARY = FRAMEWORK | tf_data.GET_NEXT | python.LIBRARY | jax.CHECKPOINT_LIBRARY | grain.ITERATOR | grain.PREFETCH
CALLS_USER = python.CALLS_USER | keras.CALLS_USER | grain.CALLS_USER | pytorch.CALLS_USER

# Classes of op names, and of op types, which show what a compiled function is for.
BACKWARD_OP = jax.BACKWARD_OP | tensorflow.BACKWARD_OP
# What evaluation is often called. This decides only for step markers, and for functions whose ops are not recorded.
EVALUATION = Names(
    r"(?i:(^|[^a-z])(eval|evaluat\w+|test|val|valid|validat\w+)([^a-z]|$))",
    *("test", "PjitFunction(eval_step)", "jit_validation_step", "test_function"),
    unlike=["train", "value_and_grad", "latest"],
)
