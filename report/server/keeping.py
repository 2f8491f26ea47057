"""Keeps what was costly to make, within a budget."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Kept(Generic[_Value]):
    """The values that were used last, while their weights fit a budget. The very last stays whatever it weighs.

    Threads that ask for the same key at once share one making. A failure is not kept.
    """

    def __init__(self, budget: float, weigh: Callable[[_Value], float] = lambda _: 1) -> None:
        self._budget, self._weigh = budget, weigh
        self._lock = threading.Lock()
        self._futures: dict[Hashable, Future[_Value]] = {}  # In the order of use.
        self._weights: dict[Hashable, float] = {}

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """The value of a key, which is made unless it is kept."""
        with self._lock:
            known = self._futures.pop(key, None)
            self._futures[key] = future = known or Future()
        if known:
            return known.result()
        try:
            value = make()
        except BaseException as error:
            with self._lock:
                del self._futures[key]
            future.set_exception(error)
            raise
        future.set_result(value)
        with self._lock:
            self._weights[key] = self._weigh(value)
            for old in [each for each in self._futures if each in self._weights and each != key]:
                if sum(self._weights.values()) > self._budget:
                    del self._futures[old], self._weights[old]
        return value
