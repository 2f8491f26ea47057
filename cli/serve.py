"""`podlake serve`."""

from __future__ import annotations

import argparse
import os
import socket

import uvicorn

from podlake.cli.queries import explained
from podlake.cli.terminal import plain
from podlake.lake import Lake, PodlakeError
from podlake.report.server.app import make_app
from podlake.report.server.causes import Vocabulary
from podlake.transforms.vocabulary import single_events

VOCABULARY = Vocabulary(single_events.own_lines, single_events.awaited)

_LOOPBACK, _PORT = "127.0.0.1", 8086


def _port(text: str) -> int:
    """Parse a port, for argparse."""
    if not text.isdecimal() or int(text) >= 2**16:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port")
    return int(text)


def _own_address(text: str) -> str:
    """Refuse any address but this machine's own, for argparse."""
    if text not in (_LOOPBACK, "localhost"):
        raise argparse.ArgumentTypeError(
            f"there are no logins, so only {_LOOPBACK} is served; from another machine, use "
            f"`ssh -L {_PORT}:localhost:{_PORT} THIS_MACHINE`"
        )
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the port. `--host` is there only to tell those who try it what to do."""
    parser.add_argument("--port", type=_port, default=_PORT, help=f"default: {_PORT}; 0 takes any free one")
    parser.add_argument("--host", type=_own_address, help=argparse.SUPPRESS)
    parser.epilog = f"It only reads, and listens only on {_LOOPBACK}. From another machine, use an SSH tunnel."


def run(args: argparse.Namespace) -> int:
    """Print the address, and serve until interrupted."""
    with explained(args.lake):
        app = make_app(lake := Lake.at(args.lake), VOCABULARY)
    try:
        listener = socket.create_server((_LOOPBACK, args.port))
    except OSError as error:
        why = os.strerror(error.errno or 0).lower()
        raise PodlakeError(f"cannot listen on port {args.port}: {why}; choose another with --port") from error
    with listener:
        print(f"Serving {plain(lake.uri)}. Ctrl-C stops it.")
        print(f"Next: open http://localhost:{listener.getsockname()[1]}/", flush=True)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
    return 0
