"""Compiles the few loops that NumPy and Arrow cannot express."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_log = logging.getLogger(__name__)


def kernel(function: _Function) -> _Function:
    """Compile on first use, once per installation, and release the GIL while running.

    A kernel cannot allocate: its caller passes the outputs in. That spares it reference counting,
    which would otherwise cost more than the decoding itself.
    """
    return _compile(function)


def inlined(function: _Function) -> _Function:
    """A kernel that is merged into the kernels that call it. A call would pass each array as seven words."""
    return _compile(function, forceinline=True)


def _compile(function: _Function, **options: bool) -> _Function:
    """A function wrapped by Numba, with its machine code cached on disk if that can be written."""
    compiled = functools.partial(numba.njit, function, nogil=True, _nrt=False, error_model="numpy", **options)
    try:
        cached = compiled(cache=True)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return cast(_Function, compiled())
    # Before loading machine code, Numba would import all of its compiler, which kernels this plain do not need.
    if load := getattr(getattr(cached, "_cache", None), "_load_overload", None):
        cached._cache.load_overload = load
    if index := getattr(getattr(cached, "_cache", None), "_cache_file", None):
        index._load_index = functools.partial(_index_or_empty, index._load_index)
    return cast(_Function, cached)


def _index_or_empty(load: Callable[[], dict[Any, Any]]) -> dict[Any, Any]:
    """A kernel's cached signatures; none if they name a class that has since been renamed or moved.

    An upgrade leaves the cache behind, and Numba unpickles it before it checks whether it is stale.
    """
    try:
        return load()
    except (AttributeError, ImportError):
        return {}


@functools.cache
def _announce() -> None:
    """Say that kernels are being compiled, once in a process."""
    _log.info("compiling podlake's kernels; this happens once and takes some seconds")


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the user when Numba starts to compile one of podlake's kernels."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("podlake."):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
