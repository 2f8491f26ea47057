"""Parses the command line. Only the chosen command is imported, so that queries never load Beam.

A command is a module of this package with `add_arguments(parser)` and `run(args)`, which gives the exit code.
"""

from __future__ import annotations

import argparse
import importlib
import os
import shutil
import signal
import sys
import textwrap
from collections.abc import Sequence

from podlake.cli import failures, process

TROUBLE = 2

# Arrow loads NumPy if it can, which takes a tenth of these commands' time.
_WITHOUT_NUMPY = ("show", "sql", "diff", "check")

_COMMANDS = {
    "ingest": "read new and changed profiles into the lake",
    "show": "print a view so that a person can read it",
    "sql": "run a query on the lake's views",
    "diff": "compare two runs, step for step",
    "check": "report the runs that have got slower, or need a look",
    "whatif": "replay a run's steps with a change, and predict the step time",
    "report": "write a static HTML report",
    "serve": "show the report in a browser, straight from the lake",
    "trace": "write a run's timeline for Perfetto",
    "export": "write the aggregate views as plain tables, for BI tools",
    "capture": "record a profile of running workers",
    "compact": "merge the lake's small files, and delete what no commit needs",
    "verify": "check the lake's files, and set damaged ones aside",
    "migrate": "bring a lake of an earlier format up to date",
    "remove": "take a run out of the lake",
}
_EXAMPLES = {
    "ingest": ["logs gs://my-bucket/logs --label team=vision"],
    "show": ["--run my-job", "model_profile --run my-job"],
    "sql": ['"SELECT run, steady_period_ms FROM overview" --format csv'],
    "diff": ["before after --fail-above 5"],
    "check": ["--notify", "--run my-job --accept", "--run pr-123 --baseline branch=main --format markdown"],
    "whatif": ["my-job --fix-host worker1", "my-job --without input --faster attention=2"],
    "report": ["--out report-site --diff before after"],
    "serve": ["--port 8080"],
    "trace": ["my-job --steps 10-12 --out my-job.pftrace", "my-job --from 1200 --to 1250.5 --out my-job.pftrace"],
    "export": ["--out fleet.duckdb", "--out tables --view fleet --view bottlenecks"],
    "capture": ["worker0:9999 worker1:9999 --to logs/my-job --duration-ms 5000"],
    "compact": ["--keep-events 30d --keep-summaries 365d"],
    "verify": ["--repair"],
    "migrate": ["--lake gs://my-bucket/lake"],
    "remove": ["my-job"],
}


def _with_examples(epilog: str | None, name: str) -> str:
    """The end of a command's help. Only its prose is wrapped, line by line, so that an example can be copied."""
    width = max(shutil.get_terminal_size().columns - 2, 20)
    prose = "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in (epilog or "").splitlines())
    examples = "".join(f"\n  podlake {name} {words}" for words in _EXAMPLES[name])
    return f"{prose}\n\nexamples:{examples}".lstrip()


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """The parser, which lists every command but has the arguments of only the `chosen` one."""
    parser = argparse.ArgumentParser(
        prog="podlake", description="Turn ML profiler dumps into Parquet, and query them with SQL."
    )
    parser.add_argument("--version", action="store_true", help="print podlake's version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            command.add_argument("--lake", help="folder or gs:// prefix (default: $PODLAKE_LAKE, then ./lake)")
            command.add_argument("--billing-project", metavar="PROJECT", help="pays for requester-pays buckets")
            module = importlib.import_module(f"podlake.cli.{name}")
            module.add_arguments(command)
            command.epilog = _with_examples(command.epilog, name)
            command.formatter_class = argparse.RawDescriptionHelpFormatter
            command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and give its exit code. What is no bug is printed as one line."""
    is_whole_process = argv is None
    try:
        with failures.interruptible():
            if is_whole_process:
                failures.suit_the_locale()
                process.start_quickly()
            return _explained(sys.argv[1:] if argv is None else list(argv), is_whole_process)
    except KeyboardInterrupt:
        failures.drop_output()
        print("\n" * sys.stderr.isatty() + "podlake: interrupted", file=sys.stderr, flush=True)
        if is_whole_process:  # The job has cleaned up, and Python would wait for the threads that still read.
            os._exit(128 + signal.SIGINT)
        return 128 + signal.SIGINT


def _explained(arguments: list[str], is_whole_process: bool) -> int:
    """Run a command and give its exit code, or print its failure as one line."""
    try:
        try:
            return _run(arguments, is_whole_process)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        failures.drop_output()
        return 128 + signal.SIGPIPE
    except Exception as error:
        from podlake.cli.terminal import plain
        from podlake.lake import PodlakeError

        if not (message := str(error) if isinstance(error, PodlakeError) else failures.one_line(error)):
            raise
        failures.drop_output()
        print(f"podlake: {plain(message)}", file=sys.stderr)
        return TROUBLE


def _run(arguments: list[str], is_whole_process: bool) -> int:
    """Parse the arguments, run their command, and give its exit code."""
    chosen = arguments[0] if arguments else None
    if is_whole_process and chosen in _WITHOUT_NUMPY:
        sys.modules.setdefault("numpy", None)  # type: ignore[arg-type]
    parser = _parser(chosen)
    args, left = parser.parse_known_args(arguments, argparse.Namespace(is_whole_process=is_whole_process))
    if args.version:
        print("podlake", importlib.import_module("importlib.metadata").version("podlake"))
        return 0
    if "handler" not in args:
        parser.print_help()
        return TROUBLE
    if "left" in args:  # The command hands what it does not know on to Beam.
        args.left = left
    elif left:
        parser.error(f"unrecognized arguments: {' '.join(left)}")
    if args.billing_project:
        from podlake.lake.storage.interface import BILLING_PROJECT

        os.environ[BILLING_PROJECT] = args.billing_project
    return int(args.handler(args))
