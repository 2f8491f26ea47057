"""The lengths of time and the shares that several analyses go by. One that a single module uses stays there."""

# Python takes up to this long from one op or call to the next. A longer pause is other work, or a wait.
PYTHON_PAUSE_PS = 10**9

# A GPU that has work is idle for up to this long: between two kernels, or between a launch and its kernel.
KERNEL_GAP_PS = 2 * 10**8

# Work that runs in a smaller share of the steps, as evaluation does, is not part of each step.
OCCASIONAL_SHARE = 0.6

# An inferred first step with a smaller share of a usual step's calls began before the recording did.
WHOLE_STEP_SHARE = 0.75

# A gap in the data, such as kernels without an op, gets a row in `problems` from this share of the time on.
REPORTED_SHARE = 0.01

# A first step that is off by a smaller share of the usual step is not worth leaving out.
NOTABLE_STEP_SHARE = 0.02
