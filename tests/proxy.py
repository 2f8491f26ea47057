"""Servers on loopback that stand in for Google's: a faulty proxy before the GCS emulator, and their base."""

import http.client
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@contextmanager
def serving(answer):
    """Gives the port. `answer(method, path, headers, body)` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self.command, self.path, dict(self.headers), sent)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def as_json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value).encode()


def refusal(status, message="refused"):
    return as_json({"error": {"code": status, "message": message}}, status)


def flipped(body, at):
    return body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]


class Proxy:
    """Passes requests on, in pages of `page_size`, and spoils each as `fault(method, path)` says."""

    def __init__(self, emulator):
        self._emulator = urlsplit(emulator).netloc
        self.requests, self.fault, self.page_size = [], lambda method, path: None, 1000
        self.unlisted = ()  # The fields that listings leave out, as they do the checksums under a customer's key.

    def __call__(self, method, path, headers, body):
        self.requests.append((method, unquote(path)))
        # An upload's name is in its body. `fault` finds it at the end of the path.
        name = re.search(rb'"name": "(.*?)"', body) if method == "POST" else None
        fault = self.fault(method, unquote(path) + (f"&name={name[1].decode()}" if name else ""))
        if isinstance(fault, int):
            return refusal(fault)
        if fault == "flip" and method == "POST":
            body = flipped(body, body.rindex(b"\r\n--") - 1)
        connection = http.client.HTTPConnection(self._emulator)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        kept = {key: value for key, value in response.getheaders() if key.lower() != "content-length"}
        if fault == "lost":  # The work is done, and the client never hears of it.
            return refusal(503)
        if fault == "cut":
            return response.status, kept | {"Content-Length": len(content)}, content[: len(content) // 2]
        if fault == "flip" and method == "GET":
            content = flipped(content, len(content) // 2)
        if method == "GET" and urlsplit(path).path.endswith("/o") and response.status == 200:
            return self._page(json.loads(content).get("items", []), parse_qs(urlsplit(path).query))
        return response.status, kept, content

    def _page(self, items, query):
        start = int(query.get("pageToken", ["0"])[0])
        stop = start + self.page_size
        items = [{key: value for key, value in item.items() if key not in self.unlisted} for item in items]
        page = {"items": items[start:stop]} | ({"nextPageToken": str(stop)} if stop < len(items) else {})
        return as_json({key: value for key, value in page.items() if key in query.get("fields", [key])[0]})
