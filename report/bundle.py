"""The files that all pages of a report share: the style sheet, ECharts and the JavaScript modules."""

from __future__ import annotations

import functools
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from importlib.resources.abc import Traversable

from podlake.lake.storage.interface import File
from podlake.lake.storage.locations import storage_for
from podlake.report.data import as_script
from podlake.report.ownership import not_ours, part_of, require_own

_ASSETS = resources.files("podlake.report") / "assets"
_COPIED = ("report.css", *(f"echarts/{name}" for name in ("echarts.min.js", "LICENSE", "LICENSE-d3", "NOTICE")))
_INDEX = re.compile(r'(?s)<!doctype html>.* · podlake</title>.*<script type="application/json" id="data">'.encode())
_MODULES = re.compile(rb'document\.head\.append\(.*"importmap".*"podlake/')


@functools.cache
def asset(name: str) -> str:
    """Read a file of `report/assets/`."""
    return _ASSETS.joinpath(*name.split("/")).read_text(encoding="utf-8")


def require_room(folder: str, subfolders: Sequence[str]) -> None:
    """Raise `PodlakeError` if a report in a folder would replace a file that podlake did not write.

    Only the index and the assets can meet such a file, since all others are named by a hash.
    """
    storage = storage_for(folder)
    marks = {f"{folder}/index.html": _INDEX, f"{folder}/assets/modules.js": _MODULES}
    for uri in (f"{folder}/{name}" for name in subfolders):
        if storage.stat(uri):
            raise not_ours(uri)
    require_own(marks, lambda file: bool(marks[file.uri].match(part_of(file, 0, 2048))))
    has_report = any(file and file.size for file in map(storage.stat, marks))
    copied = {f"{folder}/assets/{name}": name for name in _COPIED}

    def is_own(file: File) -> bool:
        return has_report or storage.holds(file, asset(copied[file.uri]).encode())

    require_own(copied, is_own)


def assets(generated: Mapping[str, object]) -> dict[str, str]:
    """Give the text of each file of a report's `assets/` folder, by its name within the report.

    Args:
        generated: The exports of the module `podlake/generated`, whose types are in `assets/scripts/generated.d.ts`.
    """
    copied = {f"assets/{name}": asset(name) for name in _COPIED}
    return copied | {"assets/modules.js": _import_map_script(modules(generated))}


def modules(generated: Mapping[str, object]) -> dict[str, str]:
    """Give the source of each JavaScript module, by the name under which others import it."""
    exports = "".join(f"export const {name} = {as_script(value)};\n" for name, value in generated.items())
    return {**dict(_sources(_ASSETS / "scripts", "podlake")), "podlake/generated": exports}


def _sources(folder: Traversable, prefix: str) -> Iterator[tuple[str, str]]:
    """The module name and the source of each JavaScript file below a folder."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _sources(entry, f"{prefix}/{entry.name}")
        elif entry.name.endswith(".js"):
            yield f"{prefix}/{entry.name.removesuffix('.js')}", entry.read_text(encoding="utf-8")


def _import_map_script(sources: Mapping[str, str]) -> str:
    """Make a classic script that lets its page import the modules.

    A page on disk may load no module from a file, but it may from a `data:` URL.
    """
    import_map = {"imports": {name: _data_url(name, source) for name, source in sources.items()}}
    properties = {"type": "importmap", "textContent": as_script(import_map)}
    return f'document.head.append(Object.assign(document.createElement("script"), {as_script(properties)}));\n'


def _data_url(name: str, source: str) -> str:
    named = f"{source}//# sourceURL={name}.js\n"  # Stack traces and the debugger show this in place of the URL.
    return f"data:text/javascript;base64,{b64encode(named.encode()).decode()}"
