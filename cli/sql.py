"""`podlake sql`: one query, or a shell."""

from __future__ import annotations

import argparse
import contextlib
import sys

import duckdb

from podlake.cli import arguments
from podlake.cli.failures import interruptible
from podlake.cli.formats import WRITERS
from podlake.cli.queries import explained, stoppable
from podlake.cli.terminal import plain
from podlake.lake import PodlakeError
from podlake.sql import main_views
from podlake.sql.connection import connect, connect_for
from podlake.sql.text import literal

_NO_VARIABLES = "SET python_enable_replacements = false"  # Or `FROM query` would mean a variable of this module.
_HELP = """End a query with ;
.views          list the main views
.views all      list every view
.columns VIEW   describe a view's columns
.quit           leave (or Ctrl-D)"""

_VIEWS = "SELECT view_name AS view, comment FROM duckdb_views() WHERE comment IS NOT NULL ORDER BY ALL"
_COLUMNS = "SELECT column_name AS name, data_type AS type, comment FROM duckdb_columns() WHERE table_name = "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the query, its output format, and the run to narrow it to."""
    parser.add_argument(
        "query", nargs="?", metavar="QUERY", help="SQL, .views or .columns VIEW (default: standard input, or a shell)"
    )
    parser.add_argument("--format", choices=WRITERS, default="table")
    arguments.add_run(parser)


def run(args: argparse.Namespace) -> int:
    """Answer the query in the arguments or on standard input, or else open a shell."""
    with explained(args.lake):
        if args.query is None and sys.stdin.isatty():
            _shell(connect(args.lake, args.run).execute(_NO_VARIABLES), args.format, args.lake)
        elif args.query is not None and args.query.startswith("."):
            _describe(connect(args.lake, args.run), args.query, args.format)
        else:
            query = sys.stdin.read() if args.query is None else args.query
            _answer(connect_for(query, args.lake, args.run).execute(_NO_VARIABLES), query, args.format)
    return 0


def _answer(database: duckdb.DuckDBPyConnection, query: str, form: str) -> None:
    """Run the statements, and write the result of the last."""
    query.encode()  # Raises for bytes that are no text, which DuckDB would take for a wrong type.
    if not database.extract_statements(query):
        raise PodlakeError('no query was given; try `podlake sql "FROM overview"`')
    with stoppable(database):
        WRITERS[form](database.execute(query))


def _describe(database: duckdb.DuckDBPyConnection, line: str, form: str) -> None:
    """Answer a dot command that lists views or columns. Any other raises `PodlakeError`."""
    match line.strip().rstrip(";").split(maxsplit=1):
        case [".views"]:
            print(main_views.listing(), "For every view, your own included: .views all", sep="\n\n")
        case [".views", "all"]:
            _answer(database, _VIEWS, form)
        case [".columns", view]:
            _answer(database, _COLUMNS + literal(view.strip()), form)
        case _:
            raise PodlakeError("try .views, .views all or .columns VIEW")


def _shell(database: duckdb.DuckDBPyConnection, form: str, lake: str | None) -> None:
    """Read queries and dot commands from the terminal and answer them, until the user leaves."""
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  # Gives `input` a history and line editing.
    print(_HELP)

    typed = ""
    while True:
        try:
            typed += input("     ... " if typed else "podlake> ") + "\n"
            command = typed.strip().rstrip(";").partition(" ")[0]
            if command in (".quit", ".exit", "quit", "exit"):
                return
            if command in (".views", ".columns"):
                with interruptible(), explained(lake):
                    _describe(database, typed, "table")
            elif command.startswith("."):
                print(_HELP)
            elif command and not _is_complete(typed):
                continue
            elif command:
                with interruptible(), explained(lake):
                    _answer(database, typed, form)
        except PodlakeError as error:
            print(plain(str(error)))
        except KeyboardInterrupt:
            print()
        except EOFError:
            print()
            return
        typed = ""


def _is_complete(text: str) -> bool:
    """Whether the text ends with a semicolon that closes a statement."""
    import sqlite3  # Its test for a last semicolon knows quotes and comments.

    return sqlite3.complete_statement(text)
