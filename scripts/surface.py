"""Lists podlake's public surface. With `--record`, adds what is new to the manifest of what has been released.

The surface maps a key, such as `view overview`, to a list of facts, such as its columns. A release may add keys, and
may add facts at the end of a list; anything else breaks somebody's program.
"""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import inspect
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from podlake.cli import main
from podlake.lake import Lake
from podlake.sql import connect
from podlake.sql.definitions import packaged_views

Surface = dict[str, list[str]]
Entries = Iterator[tuple[str, list[str]]]

MANIFEST = Path(__file__).resolve().parent.parent / "tests/released.json"

# Each of these modules makes the names in its `__all__` public.
MODULES = (
    "podlake.sql",
    "podlake.pipelines",
    "podlake.transforms",
    "podlake.transforms.tools",
    "podlake.transforms.normalize",
    "podlake.transforms.decode",
    "podlake.schemas",
    "podlake.lake",
)
# Public too, since the docs name them or public functions give or raise them.
NAMES = (
    "podlake.report.export.export",
    "podlake.report.site.write_report",
    "podlake.report.site.Report",
    "podlake.report.trace.write_trace",
    "podlake.report.trace.Trace",
)


def public_objects() -> dict[str, Any]:
    """Every public Python name, in full, with what it names."""
    names = [f"{module}.{name}" for module in MODULES for name in importlib.import_module(module).__all__]
    parts = (name.rpartition(".") for name in (*names, *NAMES))
    return {f"{module}.{name}": getattr(importlib.import_module(module), name) for module, _, name in parts}


def _signature(name: str, function: Any) -> Entries:
    def spelt(parameter: inspect.Parameter) -> str:
        if parameter.default is parameter.empty:
            return parameter.name
        is_table_list = isinstance(parameter.default, tuple) and parameter.default  # Such as `TOOLS`, which grows.
        return f"{parameter.name}={'...' if is_table_list else repr(parameter.default)}"

    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    yield f"python {name} takes", [spelt(each) for each in parameters if each.kind != each.KEYWORD_ONLY]
    yield f"python {name} requires", [", ".join(each.name for each in parameters if each.default is each.empty)]
    for each in parameters:
        if each.kind == each.KEYWORD_ONLY:
            yield f"python {name} keyword {each.name}", [spelt(each)]


def _python() -> Entries:
    for name, value in public_objects().items():
        yield f"python {name}", []
        if inspect.isfunction(value):
            yield from _signature(name, value)
        elif inspect.isclass(value):
            yield f"python {name} is", [base.__name__ for base in value.__mro__[:0:-1] if issubclass(base, Exception)]
            if inspect.isfunction(value.__init__):
                yield from _signature(name, value.__init__)
            if dataclasses.is_dataclass(value):
                yield f"python {name} fields", [field.name for field in dataclasses.fields(value)]
            for member in (member for member in vars(value) if not member.startswith("_")):
                yield f"python {name}.{member}", []
                if inspect.isroutine(method := getattr(value, member)) and callable(method):
                    yield from _signature(f"{name}.{member}", method)


def _commands() -> Entries:
    for name in main._COMMANDS:
        commands = next(each for each in main._parser(name)._actions if isinstance(each, argparse._SubParsersAction))
        actions = commands.choices[name]._actions
        yield f"command {name}", [f"{each.dest} {each.nargs or 1}" for each in actions if not each.option_strings]
        yield f"command {name} requires", [", ".join(each.dest for each in actions if each.required)]
        for action in actions:
            for flag in action.option_strings:
                form = f"{type(action).__name__.strip('_')} {action.nargs} = {action.default!r}"
                yield f"command {name} {flag}", [form, *map(str, action.choices or ())]


def _views() -> Entries:
    with tempfile.TemporaryDirectory() as folder:
        database = connect(Lake.at(folder).create().uri)

    def columns(source: str) -> list[str]:
        return [f"{name} {kind}" for name, kind, *_ in database.execute(f"DESCRIBE FROM {source}").fetchall()]

    for (name,) in database.execute("SHOW TABLES").fetchall():
        if not name.startswith("_"):
            yield f"view {name}", columns(name)
    for macro in packaged_views().values():
        if macro.parameters and not macro.name.startswith("_"):
            yield f"macro {macro.name} takes", macro.parameters.split(", ")
            yield f"macro {macro.name}", columns(f"{macro.name}('', '')")


def surface() -> Surface:
    """The surface of the podlake that is installed."""
    return dict(sorted([*_python(), *_commands(), *_views()]))


def broken(released: Surface, present: Surface) -> dict[str, tuple[list[str], list[str] | None]]:
    """The released entries that are gone or have changed, each as it was and as it is."""
    return {
        key: (facts, present.get(key))
        for key, facts in released.items()
        if key not in present or not _still_holds(key, facts, present[key])
    }


def _still_holds(key: str, before: list[str], now: list[str]) -> bool:
    """Facts may be added at the end, and a required argument may become optional."""
    if key.endswith(" requires"):
        return {*now[0].split(", ")} <= {*before[0].split(", "), ""}
    return now[: len(before)] == before


def unannounced(released: Surface, present: Surface, changelog: str) -> set[str]:
    """The released names that are gone or have changed, and that the changelog does not give in backticks."""
    lost = set()
    for key, (before, now) in broken(released, present).items():
        lost |= {fact.split()[0] for fact in before if now and fact not in now} or {key.split()[1]}
    return {name for name in lost if f"`{name}`" not in changelog}


def record() -> None:
    """Write the present surface to the manifest, unless that would drop something that the changelog does not name."""
    present, changelog = surface(), (MANIFEST.parent.parent / "CHANGELOG.md").read_text()
    if names := unannounced(json.loads(MANIFEST.read_text()), present, changelog):
        sys.exit(f"released names have changed, and CHANGELOG.md does not say so: {', '.join(sorted(names))}")
    lines = (f"{json.dumps(key)}: {json.dumps(facts)}" for key, facts in present.items())
    MANIFEST.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    if parser.parse_args().record:
        record()
    else:
        print(json.dumps(surface(), indent=1))
