"""podlake's Beam transforms. They load on first use, so that finding dumps needs neither Beam nor Numba."""

import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

__all__ = ["Dump", "FindDumps", "FindNotifiedDumps", "ReadProfiles", "Reading", "RunTool", "WriteLake"]


def _lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which imports each name from its module within that package when it is used."""

    def fetch(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)

    return fetch


if TYPE_CHECKING:
    from podlake.transforms.discover.dumps import Dump
    from podlake.transforms.execute.reading import Reading
    from podlake.transforms.ptransforms import FindDumps, FindNotifiedDumps, ReadProfiles, RunTool, WriteLake
else:
    __getattr__ = _lazy_exports(
        __name__, dict.fromkeys(__all__, "ptransforms") | {"Dump": "discover.dumps", "Reading": "execute.reading"}
    )
