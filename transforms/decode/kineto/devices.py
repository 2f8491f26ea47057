"""Finds the tracks of a device whose events are not in a GPU's categories, and names the devices' family."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from podlake.transforms.decode.kineto.spellings import UNKNOWN, Place
from podlake.transforms.decode.kineto.texts import TextPool
from podlake.transforms.decode.kineto.tracks import Id, TrackNames, ids
from podlake.transforms.numeric.arrays import Array, group
from podlake.transforms.vocabulary import accelerators

_EXCHANGE_STREAMS = 10**6  # Where the numbers of the streams for Ascend's collectives start.
_ANYWHERE = ("hpu_op", "collective_comm")  # These are work on a device's process, and calls on the host's.


def place_devices(events: Mapping[str, Array], place: Array, spans: Array, names: TrackNames, texts: TextPool) -> str:
    """Correct the `place` of the `spans` that are on a device. Returns the devices' family, such as `GPU` or `MTIA`.

    If a trace has a device's tracks but nothing on them is known to be work, they become `UNREAD`.
    """
    used = set(texts.strings(np.flatnonzero(np.bincount(events["category"][spans]))))
    if accelerators.is_cuda(used):
        return accelerators.GPU
    track, first = group(*(events[name][spans] for name in ("pid", "tid", "category")))
    rows = spans[first]
    pids, tids = (ids(events[name][rows], texts) for name in ("pid", "tid"))
    categories, places = texts.strings(events["category"][rows]), place[rows]
    hosts = {pid for pid, where in zip(pids, places, strict=True) if where == Place.THREAD}
    hosts |= {pid for pid, labels in names.labels.items() if "CPU" in labels}
    working = {pid for pid, where in zip(pids, places, strict=True) if where == Place.STREAM}
    signs = {pid: names.labels.get(pid, set()) | {names.of_process(pid)} for pid in set(pids) - hosts}

    is_unread = np.zeros(len(rows), bool)
    for index in np.flatnonzero(places == Place.BY_PROCESS).tolist():
        pid, category = pids[index], categories[index]
        if pid in hosts:
            continue
        is_device = pid in working or _is_device(signs[pid], names.of_thread(pid, tids[index]), category)
        is_ascend = accelerators.ASCEND_PROCESS.fits(names.of_process(pid))
        if is_ascend or (is_device and category in _ANYWHERE):
            places[index] = Place.STREAM
        is_unread[index] = is_device and places[index] != Place.STREAM
    if not (places == Place.STREAM).any():
        places[is_unread] = Place.UNREAD
    place[spans] = places[track]

    devices = {pid for pid, where in zip(pids, places, strict=True) if where in (Place.STREAM, Place.UNREAD)}
    labels = {label for pid in devices for label in signs.get(pid, ())}
    family = accelerators.family_of(used, labels)
    if family == accelerators.GPU and (places == Place.UNREAD).any():
        return accelerators.UNNAMED
    if family != accelerators.GPU:
        work = spans[place[spans] == Place.STREAM]
        place[work[texts.matches(events["name"][work], accelerators.WAIT_TASK)]] = Place.SYNC
        _adopt_exchanges(events, place, spans, dict(zip(pids, events["pid"][rows].tolist(), strict=True)), names, texts)
    return family


def _is_device(labels: set[str], thread: str, category: str) -> bool:
    """Whether a track outside the host's processes is a device's, by its process's labels and its own names."""
    return (
        any(accelerators.DEVICE_PROCESS.fits(each) or accelerators.named_family(each) for each in labels)
        or accelerators.DEVICE_THREAD.fits(thread)
        or (category != UNKNOWN and accelerators.DEVICE_CATEGORY.fits(category))
    )


def _adopt_exchanges(
    events: Mapping[str, Array], place: Array, spans: Array, pids: Mapping[Id, int], names: TrackNames, texts: TextPool
) -> None:
    """Move Ascend's collectives from their own process to their NPU's, unless it lists them too.

    `pids` gives each process's id as the events hold it.
    """
    npus = [pid for pid in pids if accelerators.ASCEND_PROCESS.fits(names.of_process(pid))]
    calls = spans[texts.matches(events["name"][spans], accelerators.ASCEND_COLLECTIVE)] if npus else spans[:0]
    if not len(calls) or (place[calls] == Place.STREAM).any():
        return
    for pid in filter(lambda pid: accelerators.ASCEND_EXCHANGES.fits(names.of_process(pid)), pids):
        own = calls[events["pid"][calls] == pids[pid]]
        npu = next((each for each in npus if names.labels.get(each) == names.labels.get(pid)), npus[0])
        place[own], events["pid"][own] = Place.STREAM, pids[npu]
        events["tid"][own] = _EXCHANGE_STREAMS + group(events["tid"][own])[0]
