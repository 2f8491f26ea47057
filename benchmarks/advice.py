"""Runs the advice that can run on a CPU: advice.py [--python PYTHON] [FAMILY...]

Each trial runs a tiny job without a piece of advice and with it, and measures what the advice should lessen. `PYTHON`
needs the frameworks, and not podlake. The exit code is 1 if a trial saves under a tenth, or no advice has its words.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from peers import frameworks_python

import podlake.sql

TRIALS = Path(__file__).with_name("advice_trials")
FAMILIES = ("pytorch", "ranks", "trainers", "xla")


def advised() -> set[str]:
    """All that the advice spells as code."""
    files = (Path(podlake.sql.__file__).parent / "views" / "diagnoses").glob("*_kinds.sql")
    text = re.sub(r"(?m)^--.*|'\n +'", "", "".join(file.read_text() for file in files))
    return set(re.findall(r"`([^`]+)`", text))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"default: all of {', '.join(FAMILIES)}")
    parser.add_argument("--python", type=Path, help="default: one that this installs")
    args = parser.parse_args()
    python = args.python or frameworks_python()
    words, tried, failures = advised(), set(), 0
    for family in args.families or FAMILIES:
        done = subprocess.run([python, TRIALS / f"{family}_trials.py"], stdout=subprocess.PIPE, text=True)
        failures += bool(done.returncode)
        for row in (json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"words"')):
            stale = [each for each in row["words"] if not any(each in word for word in words)]
            is_right = not row["error"] and not stale and row["after"] < 0.9 * row["before"]
            result = row["error"] or f"{row['before']:.4g} -> {row['after']:.4g} {row['unit']}"
            print(f"{'ok  ' if is_right else 'FAIL'} {', '.join(row['words'])}: {result}", *stale, flush=True)
            tried.update(word for word in words for each in row["words"] if each in word)
            failures += not is_right
    print("\nNot tried:", ", ".join(sorted(words - tried)))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
