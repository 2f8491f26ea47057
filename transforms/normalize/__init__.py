"""From a decoded file to a `Profile`: one timeline, with nesting, links, ops, devices and steps.

`profile.py` runs the folders in this order:

timeline/     puts all events on one clock, sorts and nests them, and reads their stats
links/        finds which event caused which, across threads and devices
ops/          gives each event its op, its activity and its costs
calls/        finds what the user's program calls, and what for
steps/        finds the steps
devices/      describes the accelerators, their launches and their memory
tables/       turns the result into the event tables

frameworks/   the parts of those jobs that TensorFlow and JAX, or PyTorch, need done in their own way

`data_problems.py` says what a profile lacks, and `selections.py` picks sets of events for the tools.
"""

from podlake.transforms.normalize.profile import Profile, normalize
from podlake.transforms.normalize.tables import profile_table

__all__ = ["Profile", "normalize", "profile_table"]
