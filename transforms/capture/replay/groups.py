"""Parses the replica groups and source-target pairs of HLO text, which say which ranks take part in a call."""

from __future__ import annotations

import functools
import re

import numpy as np

from podlake.transforms.numeric.arrays import Array, expand_ranges, sum_by
from podlake.transforms.numeric.ranking import scrambled

_IOTA = re.compile(r"\[(\d{1,7}),(\d{1,7})\]<=\[([\d,]{1,80})\](?:T\(([\d,]{1,80})\))?")
_SET = re.compile(r"\{([\d, ]+)\}")
_MOST_RANKS = 2**22


@functools.lru_cache(maxsize=4096)
def read_groups(text: str | None) -> tuple[Array, Array]:
    """Parse groups or pairs into two arrays: all their members, and the index of each member's group.

    `{{0,2},{1,3}}` gives `[0, 2, 1, 3]` and `[0, 0, 1, 1]`, and so does its short ("iota") form `[2,2]<=[2,2]T(1,0)`.
    Both arrays are empty for a missing or malformed text.
    """
    try:
        if (iota := _IOTA.fullmatch(text or "")) and (size := int(iota[1]) * int(iota[2])) <= _MOST_RANKS:
            members = np.arange(size).reshape(_numbers(iota[3])).transpose(_numbers(iota[4]) if iota[4] else None)
            ordered = members.ravel() if iota[4] else np.arange(size)
            return ordered, np.arange(size) // int(iota[2])
        sets = [_numbers(each) for each in _SET.findall(text or "")]
        listed = np.array([rank for each in sets for rank in each], np.int64)
        return listed, np.repeat(np.arange(len(sets)), [len(each) for each in sets]).astype(np.int64)
    except (ValueError, OverflowError):
        return np.empty(0, np.int64), np.empty(0, np.int64)


def _numbers(text: str) -> list[int]:
    return [int(each) for each in text.split(",")]


def _find(members: Array, ranks: Array) -> Array:
    """The position of each rank among the members, or -1."""
    if not len(members):
        return np.full(len(ranks), -1)
    order = np.argsort(members, kind="stable")
    found = order.take(np.searchsorted(members[order], ranks), mode="clip")
    return np.where(members[found] == ranks, found, -1)


def group_of(text: str | None, ranks: Array) -> tuple[Array, Array]:
    """Look up ranks in replica groups. Returns the id and the size of each rank's group; -1 and 0 if it is in none.

    The id is a hash of the members, so a group has the same id in every text that lists it.
    """
    members, groups = read_groups(text)
    names = sum_by(groups, scrambled(members + 1), groups.max(initial=0) + 1) & (2**62 - 1)
    own = np.append(groups, -1)[_find(members, ranks)]
    return np.append(names, -1)[own], np.append(np.bincount(groups), 0)[own]


def group_size(text: str | None) -> int:
    """The size of the largest group in a text, or 0."""
    return int(np.bincount(read_groups(text)[1]).max(initial=0))


def peers_of(pairs: str | None, ranks: Array, is_send: bool) -> tuple[Array, Array]:
    """The ranks that `ranks` send to (if `is_send`) or receive from: for each pair, a position in `ranks` and the peer.

    With `{{0,1},{1,2},{1,0}}`, rank 1 sends to 2 and to 0, and receives from 0.
    """
    members, groups = read_groups(pairs)
    if (np.bincount(groups) != 2).any():
        members = members[:0]
    own, other = (members[0::2], members[1::2]) if is_send else (members[1::2], members[0::2])
    order = np.argsort(own, kind="stable")
    first = np.searchsorted(own[order], ranks)
    position, pair = expand_ranges(first, np.searchsorted(own[order], ranks, side="right") - first)
    return position, other[order[pair]]


def peer_of(pairs: str | None, ranks: Array, is_send: bool) -> Array:
    """For each of `ranks`, the first of its `peers_of`; -1 if it has none."""
    position, peers = peers_of(pairs, ranks, is_send)
    found = np.full(len(ranks), -1)
    found[position[::-1]] = peers[::-1]
    return found
