"""Registers trials and prints their results. A trial takes whether to follow the advice, and returns a cost."""

from __future__ import annotations

import json
import time
from collections.abc import Callable

Trial = Callable[[bool], float]
_TRIALS: list[tuple[str, tuple[str, ...], Trial]] = []


def trial(unit: str, *words: str) -> Callable[[Trial], Trial]:
    """Declare a trial of the advice that has these words."""

    def register(function: Trial) -> Trial:
        _TRIALS.append((unit, words, function))
        return function

    return register


def ms(work: Callable[[], object]) -> float:
    """The wall time of one call."""
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def run(speaks: bool = True) -> None:
    """Run every trial, and print a line of JSON for each."""
    for unit, words, function in _TRIALS:
        try:
            result = {"before": function(False), "after": function(True), "error": None}
        except Exception as error:
            result = {"error": f"{type(error).__name__}: {error}"[:300]}
        if speaks:
            print("\n" + json.dumps({"words": words, "unit": unit, **result}), flush=True)
