"""Turns the results of a capture's replay into rows of the tables in `podlake.schemas.replays`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from podlake.schemas import Table
from podlake.schemas.replays import CALL_WAITS, HOST_DELAYS, PATH_PARTS
from podlake.transforms.capture.recordings import Recorded
from podlake.transforms.capture.replay.losses import Losses
from podlake.transforms.capture.replay.model import Model
from podlake.transforms.capture.replay.path import critical_path
from podlake.transforms.capture.replay.stragglers import CAUSES, Delays
from podlake.transforms.numeric.arrays import Array, null_if_negative, to_dictionary
from podlake.transforms.numeric.trees import NONE

NS_PER_MS = 1e6


def analyse(recorded: Recorded, model: Model) -> tuple[dict[str, Any], dict[Table, pa.Table]]:
    """Analyse one capture. Returns its row of `replays` as a dict, and the rows of the replay's other tables.

    If the replay cannot be trusted, the row's `reason` says why, and only what needs no prediction is filled in.
    """
    recording = recorded.recording
    if not len(recording.calls.lane):
        return {"reason": "its steps have no collective on the devices that do the work"}, {}
    record: dict[str, Any] = {
        "reason": model.doubt,
        "hosts": len(recording.hosts),
        "steps": recording.steps,
        "recorded_ms": recording.period / NS_PER_MS,
        "unmatched_fraction": model.share_of_time(model.is_unmatched),
        "inferred_fraction": float(model.waits.is_inferred.mean()),
        "lacks_peers": model.lacks_peers,
    }
    tables = {CALL_WAITS: _call_waits(recorded, model)}
    if model.doubt:
        return record, tables
    losses = Losses(model)
    times = {"replayed": model.period, "work": losses.work, "slow_link": losses.slow_link}
    times |= {"communication": losses.communication, "bubble": losses.bubble}
    record |= {f"{name}_ms": time / NS_PER_MS for name, time in times.items()} | {
        "savings": [{"kind": kind, "ms": max(time, 0) / NS_PER_MS} for kind, time in losses.savings().items()],
        "stragglers": list(_stragglers(recorded, losses.delays)),
        "transfer": losses.heaviest_transfer(),
        "link": losses.slowest_link(),
    }
    return record, tables | {
        HOST_DELAYS: _host_delays(recorded, losses.delays),
        PATH_PARTS: _path_parts(recorded, model),
    }


def _profile_ids(recorded: Recorded, hosts: Array) -> pa.Array:
    """A `profile_id` column from host indexes; NULL for `NONE`."""
    return to_dictionary(hosts, pa.array(recorded.profile_ids))


def _stragglers(recorded: Recorded, delays: Delays) -> Iterator[dict[str, Any]]:
    """The entries of `replays.stragglers`: one for each host that costs time."""
    for host in np.flatnonzero(delays.lost.any(axis=1)).tolist():
        blamed, alone = delays.is_blamed[host], delays.alone[host]
        lanes = np.bincount(delays.lane[host, delays.is_one_device[host]], minlength=1)
        yield {
            "profile_id": recorded.profile_ids[host],
            "lost_ms": delays.lost[host].mean() / NS_PER_MS,
            "alone_ms": None if np.isnan(alone) else alone / NS_PER_MS,
            "cause": CAUSES[np.argmax(delays.extra[host, blamed].sum(axis=0))],
            "device": recorded.recording.lanes.device[np.argmax(lanes)] if 2 * lanes.max() > blamed.sum() else None,
            "leading_share": delays.leads[host],
            "blamed_steps": recorded.steps[blamed].tolist(),
        }


def _call_waits(recorded: Recorded, model: Model) -> pa.Table:
    """One row per recorded call: its waiting, its transfer, and the host that it waited for."""
    waits, host = model.waits, model.recording.host_of_call
    rows = CALL_WAITS.from_columns(
        profile_id=_profile_ids(recorded, host),
        event_id=model.recording.calls.event_id,
        waiting_ns=waits.waiting,
        transfer_ns=waits.transfer,
        peers=(waits.met - 1).astype(np.int32),
        is_inferred=waits.is_inferred,
        awaited_profile_id=_profile_ids(
            recorded, np.where(waits.waiting > 0, host[waits.entry_call[waits.needs]], NONE)
        ),
    )
    is_recorded = model.recording.calls.event_id != NONE
    return rows if is_recorded.all() else rows.filter(is_recorded)


def _host_delays(recorded: Recorded, delays: Delays) -> pa.Table:
    """One row per host and step: its extra work by cause, and what that cost."""
    hosts, steps = delays.lost.shape
    return HOST_DELAYS.from_columns(
        profile_id=_profile_ids(recorded, np.repeat(np.arange(hosts), steps)),
        aligned_index=np.tile(recorded.aligned_indexes, hosts),
        device=pa.array(recorded.recording.lanes.device).take(delays.lane.ravel()),
        is_blamed=delays.is_blamed.ravel(),
        is_one_device=delays.is_one_device.ravel(),
        lost_ms=delays.lost.ravel() / NS_PER_MS,
        **{f"extra_{cause}_ms": delays.extra[..., place].ravel() / NS_PER_MS for place, cause in enumerate(CAUSES)},
    )


def _path_parts(recorded: Recorded, model: Model) -> pa.Table:
    """One row per part of the critical path."""
    path, recording = critical_path(model), model.recording
    op = np.append(recording.calls.op, NONE)[path.call]
    return PATH_PARTS.from_columns(
        position=np.arange(len(path.lane)),
        profile_id=_profile_ids(recorded, recording.lanes.host[path.lane]),
        aligned_index=recorded.aligned_indexes[path.step],
        device=pa.array(recording.lanes.device).take(path.lane),
        start_ps=path.start * 1000,
        duration_ps=path.length * 1000,
        stretch_id=null_if_negative(np.append(recording.pieces.stretch_id, NONE)[path.piece]),
        event_id=null_if_negative(np.append(recording.calls.event_id, NONE)[path.call]),
        op=to_dictionary(op, pa.array([each.op for each in recording.ops])),
    )
