"""Steps as a framework finds them on the host, and which events follow from each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from podlake.transforms.normalize.links import Links
from podlake.transforms.normalize.steps.serving import Passes
from podlake.transforms.normalize.timeline import Timeline
from podlake.transforms.normalize.timeline.stats import Sparse
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.numeric.intervals import containing
from podlake.transforms.numeric.trees import NONE
from podlake.transforms.vocabulary import tf_data


@dataclass(frozen=True)
class HostSteps:
    """Steps in order of start, and the events from which each step's work follows."""

    source: str
    names: list[str]
    numbers: Array
    start: Array
    end: Array
    roots: Array
    root_step: Array
    is_numbered: bool = False
    dispatched: Array | None = None  # When each step's first call began, if that is later than `start`.
    eval_markers: Array | None = None  # Markers of evaluation batches, which are no steps.
    markers: Array | None = None  # The events that mark the steps, if any do.
    held_until: int | None = None  # Until then, work from before the recording kept the device from the first step's.
    passes: Passes | None = None  # If the steps are a server's forward passes.

    def spread(self, timeline: Timeline, links: Links, eval_calls: Array) -> Array:
        """Returns each event's step, or `NONE`. tf.data's background work has none, and nor has evaluation outside a
        marker.
        """
        background = timeline.named(tf_data.PRODUCE)
        labels = np.concatenate([np.full(len(background), NONE), self.root_step])
        roots = np.concatenate([background, self.roots])
        if self.source == "function":
            labels[links.spread(eval_calls, 0)[roots] == 0] = NONE
        step = links.spread(roots, labels)
        if len((groups := _unlinked_groups(timeline)).owners):
            members = groups.owners[step[groups.owners] == NONE]
            joined_steps = self._of_groups(timeline, groups, step)[step[groups.owners] == NONE]
            step = links.spread(np.concatenate([members, roots]), np.concatenate([joined_steps, labels]))
        return step

    def _of_groups(self, timeline: Timeline, groups: Sparse, step: Array) -> Array:
        """Returns a step for each event with a `group_id`: that of another event in its group, or else the one in which
        the group starts.
        """
        member_of, first = group(groups.values)
        of_group = containing(self.start, self.end, timeline.extents(groups.owners, member_of, len(first))[0])
        known = step[groups.owners] != NONE
        of_group[member_of[known]] = step[groups.owners[known]]
        return of_group.take(member_of)


def _unlinked_groups(timeline: Timeline) -> Sparse:
    """The host events' `group_id`s, for files without links between threads, such as trace JSON.

    Empty for other files.
    """
    groups = timeline.stats.integers("group_id")
    has_links = len(groups.owners) and len(timeline.stats.integers("_c").owners)
    return groups.where(np.zeros(len(groups.owners), bool)) if has_links else timeline.host_stat(groups)
