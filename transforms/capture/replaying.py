"""Decides which captures of a batch need a replay, and replays them. Numba loads only if one does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.device_ops import COLLECTIVE_TIMES
from podlake.schemas.times import STEP_TIMES
from podlake.schemas.wall import STRETCHES
from podlake.sql.contents import Contents
from podlake.transforms.decode.problems import internal_error

if TYPE_CHECKING:
    from podlake.transforms.capture.recordings import Recordings

# What `recordings` reads.
VIEWS = ("_periods", "_step_periods", "_stretches", "_collective_times", "_like_calls", "_devices")
NO_SHARED_STEPS = "its hosts recorded no whole step in common"


@dataclass(frozen=True)
class Outcome:
    """What came of a capture's replay, or of doing without one.

    Attributes:
        is_predictable: `whatif` would predict its step time.
        replay: Its row of `replays`; None unless its devices exchange data.
        tables: The rows of the replay's other tables.
    """

    is_predictable: bool
    replay: dict[str, Any] | None = None
    tables: Mapping[Table, pa.Table] = field(default_factory=dict)


def has_stretches(profiles: list[dict[str, Any]]) -> bool:
    """Whether all profiles with steps can be replayed. One that cannot would pass for a host that was not recorded."""
    return all(
        not profile["lost_tables"]
        and (STRETCHES.name in profile["own_tables"] or STEP_TIMES.name not in profile["batch_tables"])
        for profile in profiles
    )


def outcomes(database: duckdb.DuckDBPyConnection, contents: Contents) -> Iterator[tuple[tuple[str, str], Outcome]]:
    """The outcome for each capture, by `run_id` and name. The connection needs `VIEWS`."""
    rows = contents.profiles.select(["devices", "own_tables", "batch_tables", "lost_tables"]).to_pylist()
    is_pod = {}
    for capture in contents.captures:
        key, own = (capture.run_id, capture.capture), [rows[row] for row in capture.rows]
        has_calls = any(COLLECTIVE_TIMES.name in profile["own_tables"] for profile in own)
        if has_stretches(own) and (has_calls or len(own) > 1):
            is_pod[key] = has_calls and (len(own) > 1 or (own[0]["devices"] or 0) > 1)
        else:
            yield key, Outcome(has_stretches(own))
    if not is_pod:
        return
    from podlake.transforms.capture.recordings import Recordings

    recordings = Recordings(database, list(is_pod))
    replayed = {key: _replayed(recordings, key, is_pod[key]) for key in is_pod}
    del recordings  # Frees a large pod's calls before its results are written.
    yield from replayed.items()


def _replayed(recordings: Recordings, key: tuple[str, str], is_pod: bool) -> Outcome:
    """The outcome of one capture's replay. Unless it is a pod's, only whether it can be trusted is of use."""
    from podlake.transforms.capture.replay.model import Model
    from podlake.transforms.capture.replay_tables import analyse

    try:
        if (recorded := recordings.of(key)) is not None:
            model = Model(recorded.recording)
            return Outcome(not model.doubt, *(analyse(recorded, model) if is_pod else (None, {})))
        reason = NO_SHARED_STEPS
    except Exception as error:  # One odd capture must not cost the others their replay.
        reason = internal_error("the replay", error).message
    return Outcome(False, {"reason": reason} if is_pod else None)
