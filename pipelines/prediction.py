"""`whatif`. The replay and its kernels load only when it is called."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from podlake.lake import PodlakeError
from podlake.lake.storage.locations import Location
from podlake.transforms.capture.prediction import Prediction


def whatif(
    run: str,
    lake: Location | None = None,
    *,
    capture: str | None = None,
    fix_hosts: str | Iterable[str] = (),
    balance: bool = False,
    without: str | Iterable[str] = (),
    faster: Mapping[str, float] | None = None,
) -> Prediction:
    """Replay a capture's steps with some changes, and predict its wall time per step.

    Args:
        run: A run's name or id.
        lake: A folder or `gs://` prefix; by default `$PODLAKE_LAKE`, then `./lake`.
        capture: By default the run's latest.
        fix_hosts: Names or shell patterns. These hosts' work between collectives takes as long as their peers'.
        balance: Every host has the mean work.
        without: Kinds of finding, such as `input`, whose time is taken out.
        faster: From a shell pattern to a factor. It divides the time of whatever has the pattern in its name.

    Raises:
        PodlakeError: There is no such lake, run, capture, host or kind; or a pattern fits nothing.
    """
    from podlake.transforms.capture.whatif import Edits, predict

    for pattern, factor in (faster or {}).items():
        if not 0 < factor <= math.inf:
            raise PodlakeError(f"{pattern}={factor}: the factor must be above 0")
    hosts, kinds = ((each,) if isinstance(each, str) else tuple(each) for each in (fix_hosts, without))
    return predict(lake, run, capture, Edits(hosts, balance, kinds, dict(faster or {})))
