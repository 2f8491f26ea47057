"""Gives runs their labels, from the command line and from a `labels.json` in the run's folder."""

from __future__ import annotations

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from podlake.lake import Lake, StorageError
from podlake.lake.log import catalog, runs
from podlake.lake.log.identity import digest
from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import storage_for
from podlake.schemas import log
from podlake.transforms.discover.dumps import printable
from podlake.transforms.discover.json_files import remember
from podlake.transforms.discover.listing import Listing

_MOST_BYTES = 2**20
_READERS = 8
_EXAMPLE = '{"team": "vision", "batch": 512}'


def note_listing(lake: Lake, listing: Listing, labels: Mapping[str, str]) -> list[str]:
    """Commit what a listing found besides its dumps: labels, and which JSON files are traces. Gives any warnings."""
    remember(lake, listing.verdicts)
    return label_runs(lake, listing, labels)


def label_runs(lake: Lake, listing: Listing, given: Mapping[str, str]) -> list[str]:
    """Commit the labels that changed, and give a warning for each fault in a file. An unchanged file is not read."""
    if not given and not listing.label_files:
        return []
    records = lake.records(log.LABELS)
    when = {"labelled_at": log.now(), "sequence": catalog.next_sequence(records)}
    held = catalog.live_labels(records).to_pylist()
    held_given = {(row["run_id"], row["key"], row["value"]) for row in held if row["fingerprint"] is None}
    held_files = {(row["run_id"], row["fingerprint"]) for row in held}
    run_ids = {dump.run_id for dump in listing.dumps}
    wanted = {(run_id, _valid_text(key), _valid_text(value)) for run_id in run_ids for key, value in given.items()}
    rows: list[tuple[str | None, ...]] = [(*label, None) for label in wanted - (held_given - _overruled(lake, given))]

    files = {digest(run): file for run, file in listing.label_files.items()}
    changed = {run_id: file for run_id, file in files.items() if (run_id, file.fingerprint) not in held_files}
    warnings = []
    with ThreadPoolExecutor(_READERS) as pool:
        for (run_id, file), (labels, faults) in zip(changed.items(), pool.map(_read, changed.values()), strict=True):
            warnings += [f"{printable(file.uri)}: {fault}" for fault in faults]
            if labels is not None:
                rows += [(run_id, key, value, file.fingerprint) for key, value in labels.items()]
                # A file without labels gets a record too, so that it replaces the one before and is not read again.
                rows += [] if labels else [(run_id, None, None, file.fingerprint)]
    names = ("run_id", "key", "value", "fingerprint")
    lake.commit(log.LABELS, log.LABELS.from_rows(dict(zip(names, row, strict=True), **when) for row in rows))
    return warnings


def _overruled(lake: Lake, given: Mapping[str, str]) -> set[tuple[str, str, str]]:
    """The folders of joined runs, each with those of some labels of which its run has another value."""
    if not given:
        return set()
    profiles = runs.joined(catalog.in_runs(lake.records(log.PROFILES), catalog.removed_runs(lake)))
    held = {(row["run_id"], row["key"]): row["value"] for row in catalog.labels(lake, profiles).to_pylist()}
    folders = runs.distinct(profiles, "run_id", "folder_id")
    return {
        (own, key, value) for run_id, own in folders for key, value in given.items() if held.get((run_id, key)) != value
    }


def _read(file: File) -> tuple[dict[str, str] | None, list[str]]:
    """The labels in a file, and its faults.

    The labels are None if the file is of no use; the run then keeps those that it has.
    """
    try:
        if file.size > _MOST_BYTES:
            raise ValueError("the file is over 1 MiB")
        return _parse(storage_for(file.uri).read(file.uri, file.generation))
    except json.JSONDecodeError as error:
        cause = f"no valid JSON at line {error.lineno}, column {error.colno} ({error.msg.removesuffix(' at')})"
    except UnicodeDecodeError as error:
        cause = f"byte {error.start} is not valid {error.encoding.upper()}; save the file as UTF-8"
    except RecursionError:
        cause = "the JSON is nested too deeply"
    except (StorageError, ValueError) as error:
        cause = str(error).removeprefix(f"{file.uri}: ")
    return None, [f"ignored: {cause}"]


def _parse(content: bytes) -> tuple[dict[str, str], list[str]]:
    """The labels in a file's content, and its faults.

    Numbers stay as they were typed, so that version 1.10 does not become 1.1.
    """
    if not content.strip():
        raise ValueError("the file is empty")
    # An object comes out as a tuple of pairs, which keeps repeated keys and tells it from a list.
    pairs = json.loads(content, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple)
    if not isinstance(pairs, tuple):
        raise ValueError(f"it must hold one JSON object, such as {_EXAMPLE}")
    labels: dict[str, str] = {}
    faults = []
    for key, value in pairs:
        if isinstance(value, list | tuple):
            faults.append(f"the label {key!r} is ignored: its value must be text, a number, true or false")
        elif value is not None:
            if _valid_text(key) in labels:
                faults.append(f"the label {key!r} is given twice; the last counts")
            labels[_valid_text(key)] = json.dumps(value) if isinstance(value, bool) else _valid_text(value)
    return labels, faults


def _valid_text(value: str) -> str:
    """Text with any lone surrogates escaped.

    JSON escapes and command lines can both give halves of a character, which Parquet cannot hold.
    """
    return value.encode(errors="backslashreplace").decode()
