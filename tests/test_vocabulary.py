"""What names mean is said once, in `transforms/vocabulary/`."""

import ast
import importlib
import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conftest import ROOT
from traces import Trace

from podlake.transforms.vocabulary.names import Names


def declared():
    def within(value):
        if isinstance(value, Names):
            yield value
        elif isinstance(value, tuple):
            yield from (names for each in value for names in within(each))

    for file in sorted((ROOT / "transforms/vocabulary").glob("[a-z]*.py")):
        for name, value in vars(importlib.import_module(f"podlake.transforms.vocabulary.{file.stem}")).items():
            yield from (pytest.param(names, id=f"{file.stem}.{name}") for names in within(value))


@pytest.mark.parametrize("names", list(declared()))
def test_a_pattern_fits_its_examples_in_both_engines(names):
    texts, wanted = [*names.examples, *names.unlike], [True] * len(names.examples) + [False] * len(names.unlike)
    assert names.examples
    assert [names.fits(text) for text in texts] == wanted
    assert pc.match_substring_regex(pa.array(texts), names).to_pylist() == wanted


def test_no_other_code_spells_a_pattern_for_names():
    matchers = {"named", "host_kinds", "matches", "match_substring_regex", "Names", "startswith", "endswith"}
    files = [*(ROOT / "transforms/normalize").rglob("*.py"), *(ROOT / "transforms/tools").glob("*.py")]
    spelt = {
        ast.unparse(argument)
        for file in files
        for call in ast.walk(ast.parse(file.read_text()))
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in matchers
        for argument in call.args
        if isinstance(argument, ast.Constant | ast.JoinedStr)
    }
    assert spelt == {"'/device:'", "'level '", "'gfx'", "'-done'"}  # Of planes, stats, models and HLO text.
    on_names = r"(regexp_\w+|contains|starts_with)\((op_name|op_type|kernel_name|category|hlo_op|name|iterator)\b"
    matching = {file.name for file in (ROOT / "sql").rglob("*.sql") if re.search(on_names, file.read_text())}
    assert matching == {"memory.sql"}  # It skips podlake's own labels, which are in brackets.


@pytest.mark.parametrize("library", ["ncclDevKernel_AllReduce", "mscclKernel_Sum_float_Simple", "rccl_main_kernel"])
def test_a_collective_kernel_is_communication_and_nothing_else(analyse, library):
    trace = Trace().step(0, 0, 100)
    trace.launch(0, "volta_sgemm", 0, 40, tf_op="m:MatMul")
    trace.launch(2, library, 40, 100)
    found = analyse(trace)("SELECT kind, lost_fraction FROM bottlenecks ORDER BY rank")
    assert found == [("communication", 0.6), ("precision", 0.2)]
