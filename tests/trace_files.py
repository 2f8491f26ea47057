"""Reads both formats of `podlake trace` by Perfetto's rules, and fails on what it would drop.

Each gives slices as (process, track, name, start, duration, arguments) in microseconds, and flows as pairs of names.
"""

import json
import struct
from collections import defaultdict
from decimal import Decimal

import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


def load_json(data):
    events = json.loads(data, parse_float=Decimal, parse_constant=pytest.fail)["traceEvents"]
    names = {(e["name"], e["tid"]): e["args"].get("name") for e in events if e["ph"] == "M"}
    slices, causes, flows, open_ends = [], {}, [], defaultdict(list)
    for event in sorted((e for e in events if e["ph"] != "M"), key=lambda e: e["ts"]):
        stack, start = open_ends[event["tid"]], event["ts"]
        if event["ph"] == "X":
            while stack and stack[-1][0] <= start:
                stack.pop()
            assert start >= 0
            assert not stack or start + event["dur"] <= stack[-1][0], f"{event} half overlaps"
            stack.append((start + event["dur"], event["name"]))
            where = names["process_name", event["pid"]], names["thread_name", event["tid"]]
            arguments = {key: float(v) if isinstance(v, Decimal) else v for key, v in event["args"].items()}
            slices.append((*where, event["name"], start, event["dur"], arguments))
        elif event["ph"] == "s":
            causes[event["id"]] = stack[-1][1]
        else:
            flows.append((causes.pop(event["id"]), stack[-1][1]))
    assert not causes
    return slices, flows


def _fields(message):
    """The values of a protobuf message's fields, by number."""
    fields = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields


def _argument(message, interned):
    fields = _fields(message)
    name = interned[3, fields.pop(1)[0]]
    ((number, (value,)),) = fields.items()
    kind = {4: "q", 5: "d"}.get(number)
    return name, struct.unpack(kind, struct.pack("Q", value))[0] if kind else interned[29, value]


def _track_events(data):
    """Each event's time in microseconds, its (process, track, id), its name and arguments, and its fields."""
    processes, threads, interned = {}, {}, {}
    for packet in map(_fields, _fields(data)[1]):
        for track in map(_fields, packet[60]):
            processes |= {each[1][0]: each[6][0].decode() for each in map(_fields, track[3])}
            for thread in map(_fields, track[4]):
                threads[track[1][0]] = processes[thread[1][0]], thread[5][0].decode(), thread[2][0]
        for tables in map(_fields, packet[12]):
            entries = ((table, _fields(entry)) for table, held in tables.items() for entry in held)
            interned = {(table, entry[1][0]): entry[2][0].decode() for table, entry in entries}
        for event in map(_fields, packet[11]):
            name = interned[2, event[10][0]] if event[9] == [1] else None
            arguments = dict(_argument(each, interned) for each in event[4])
            yield Decimal(packet[8][0]) / 1000, threads[event[11][0]], name, arguments, event


def load_proto(data):
    slices, causes, flows, stacks = [], {}, [], defaultdict(list)
    for time, thread, name, arguments, event in sorted(_track_events(data), key=lambda each: each[0]):
        if name is None:
            ended = stacks[thread].pop()
            ended[4] = time - ended[3]
        else:
            slices.append([*thread[:2], name, time, None, arguments])
            stacks[thread].append(slices[-1])
            causes |= dict.fromkeys(event[47], name)
            flows += [(causes.pop(flow), name) for flow in event[48]]
    assert not causes
    return list(map(tuple, slices)), flows
