"""The server's routes. A request names a page by its hash, and gives numbers and texts, which are only ever values."""

from __future__ import annotations

import glob
import hashlib
import mimetypes
import os
import tempfile
from collections.abc import Awaitable, Callable

import duckdb
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from podlake.lake import Lake, PodlakeError
from podlake.report.data import as_script
from podlake.report.server.causes import Vocabulary
from podlake.report.server.keeping import Kept
from podlake.report.server.live_site import TURNS, LiveSite, MissingError
from podlake.report.server.live_timeline import Chosen, LiveTimeline
from podlake.report.server.stage import Stage
from podlake.report.timeline import LATEST_MS
from podlake.report.trace import write_trace

_OWN_NAMES = ("localhost", "127.0.0.1", "[::1]")
_TIMELINES = 6
_SLICES = 5_000_000  # In memory, of all timelines. A stage counts for at least
_LEAST_SLICES = 500_000  # this many, for its connection.
_HEADERS = {
    "Cache-Control": "no-cache",
    # A page's data are scripts, which any other site could otherwise load and read.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(lake: Lake, vocabulary: Vocabulary) -> Starlette:
    """The application that serves a lake. Raises `PodlakeError` if there is none."""
    answers = _Answers(lake, vocabulary)
    routes = {
        "/": lambda _: RedirectResponse("index.html"),
        "/index.html": answers.fleet,
        "/assets/{name:path}": answers.asset,
        "/runs/{name}.js": answers.run,
        "/fleet.js": answers.fleet_tables,
        "/diffs.js": answers.diffs,
        "/diffs/{name}.html": answers.diff,
        "/captures/{name}.html": answers.capture,
        "/captures/{name}/{profile}.js": answers.host,
        "/captures/{name}/tabs/{tab}.js": answers.tab,
        "/captures/{name}/window": answers.window,
        "/captures/{name}/event": answers.event,
        "/captures/{name}/count": answers.count,
        "/captures/{name}/find": answers.find,
        "/captures/{name}/trace.pftrace": answers.trace,
    }
    return Starlette(
        routes=[Route(path, answer) for path, answer in routes.items()],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=_OWN_NAMES),
            Middleware(GZipMiddleware, compresslevel=1),
            Middleware(BaseHTTPMiddleware, dispatch=_only_for_own_pages),
        ],
        exception_handlers=dict.fromkeys((MissingError, PodlakeError, duckdb.Error), _failure),
    )


async def _only_for_own_pages(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Refuse what another site asks for, unless the user follows a link there."""
    is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign and request.headers.get("sec-fetch-dest") != "document":
        return PlainTextResponse("Only podlake's own pages may ask for this.", 403)
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _failure(_: Request, error: Exception) -> Response:
    """An error in one line."""
    message = str(error).partition("\n")[0]
    if isinstance(error, MissingError):
        return PlainTextResponse(message, 404)
    if isinstance(error, duckdb.Error):
        message = f"The lake could not be read. Reload the page; `podlake verify` finds damaged files. {message}"
    return PlainTextResponse(message, 500)


class _Answers:
    """The answer to each route. Loading a page looks for new ingests, and what it then asks for does not."""

    def __init__(self, lake: Lake, vocabulary: Vocabulary) -> None:
        self._site, self._vocabulary = LiveSite(lake), vocabulary
        self._assets = self._site.assets
        self._tag = f'"{hashlib.sha256(ascii(self._assets).encode()).hexdigest()[:16]}"'
        self._timelines: Kept[LiveTimeline] = Kept(_TIMELINES)
        self._stages: Kept[Stage] = Kept(_SLICES, lambda stage: max(stage.slices, _LEAST_SLICES))

    def fleet(self, _: Request) -> Response:
        return HTMLResponse(self._site.refresh().fleet_page())

    def fleet_tables(self, _: Request) -> Response:
        return _script(self._site.last.fleet_script())

    def diffs(self, _: Request) -> Response:
        return _script(self._site.last.diffs_script())

    def diff(self, request: Request) -> Response:
        return HTMLResponse(self._site.refresh().diff_page(request.path_params["name"]))

    def capture(self, request: Request) -> Response:
        return HTMLResponse(self._site.refresh().capture_page(request.path_params["name"]))

    def run(self, request: Request) -> Response:
        return _script(self._site.last.run_script(request.path_params["name"]))

    def host(self, request: Request) -> Response:
        return _script(self._site.last.host_script(request.path_params["name"], request.path_params["profile"]))

    def tab(self, request: Request) -> Response:
        return _script(self._site.last.tab_script(request.path_params["name"], request.path_params["tab"]))

    def asset(self, request: Request) -> Response:
        if (name := f"assets/{request.path_params['name']}") not in self._assets:
            raise MissingError("There is no such file.")
        if request.headers.get("if-none-match") == self._tag:
            return Response(status_code=304)
        return Response(self._assets[name], 200, {"ETag": self._tag}, mimetypes.guess_type(name)[0] or "text/plain")

    def window(self, request: Request) -> Response:
        span = _span(request) if "from" in request.query_params else None
        return Response(self._timeline(request).window(_chosen(request), span), media_type="application/json")

    def event(self, request: Request) -> Response:
        if not (chosen := _chosen(request)).event:
            raise HTTPException(400, "An event must be given.")
        return Response(as_script(self._timeline(request).event(chosen, chosen.event)), media_type="application/json")

    def count(self, request: Request) -> Response:
        return Response(as_script(self._timeline(request).count(_chosen(request))), media_type="application/json")

    def find(self, request: Request) -> Response:
        direction = -1 if "back" in request.query_params else 1
        found = self._timeline(request).find(_chosen(request), _time(request, "from"), direction)
        return Response(as_script(found), media_type="application/json")

    def trace(self, request: Request) -> Response:
        capture, (first, last) = self._timeline(request).capture, _span(request)
        hosts = [glob.escape(host) for host in request.query_params.getlist("host")]
        folder = tempfile.TemporaryDirectory(prefix="podlake-")  # It also goes if the trace fails.
        lake, run, file = self._site.lake.uri, capture.run_id, os.path.join(folder.name, "trace.pftrace")
        with TURNS:
            write_trace(lake, run, file, capture=capture.capture, hosts=hosts, from_ms=first / 1e6, to_ms=last / 1e6)
        kind = "application/octet-stream"
        return FileResponse(file, media_type=kind, filename="trace.pftrace", background=BackgroundTask(folder.cleanup))

    def _timeline(self, request: Request) -> LiveTimeline:
        """A capture's timeline, which outlasts the ingests of other captures."""
        contents = self._site.last.capture(request.path_params["name"])
        return self._timelines.get(contents.fingerprint, lambda: LiveTimeline(contents, self._stages, self._vocabulary))


def _script(text: str) -> Response:
    return Response(text, media_type="text/javascript")


def _number(text: str, limit: int) -> int:
    """A whole number of at most some size."""
    try:
        if abs(number := int(text)) <= limit:
            return number
    except ValueError:
        pass
    raise HTTPException(400, f"{text[:40]!r} is not a whole number up to {limit:,}.")


def _time(request: Request, name: str) -> int:
    return _number(request.query_params.get(name, ""), LATEST_MS * 10**6)


def _span(request: Request) -> tuple[int, int]:
    if (first := _time(request, "from")) >= (last := _time(request, "to")):
        raise HTTPException(400, "A window must start before it ends.")
    return first, last


def _chosen(request: Request) -> Chosen:
    asked = request.query_params
    host, colon, event_id = asked.get("event", "").rpartition(":")
    event = (host, _number(event_id, 2**31 - 1)) if colon else None
    return Chosen(asked.get("step"), asked.get("host"), event, asked.get("text", ""))
