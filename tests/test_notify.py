"""`podlake check --notify`, against a server on loopback."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from nights import nights
from traces import write

from podlake.cli import notifying
from podlake.cli.main import main
from podlake.cli.standings import Standing
from podlake.lake import Lake
from podlake.pipelines import compact, ingest

NAME = "@everyone <!channel> [x](y)"


@pytest.fixture
def hook(monkeypatch):
    """A webhook that keeps what it gets in `heard`, and fails while `is_down`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.heard += [] if server.is_down else [message]
            self.send_response(500 if server.is_down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.is_down = [], False
        server.url = f"json://127.0.0.1:{server.server_port}/hook/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_what_a_recipient_hears(hook, tmp_path):
    def tell(*kinds, run=NAME):
        found = [{"alert": kind, "kind": kind, "capture": "c", "message": kind, "is_pending": False} for kind in kinds]
        runs = [Standing(run, run, "c", "", None, None, None, None, found)]
        failures = notifying.notify(lake, recipients, runs, is_whole_lake=True)
        heard, hook.heard = hook.heard, []
        return failures or [message["message"].splitlines() for message in heard]

    lake, recipients = Lake.at(tmp_path).create(), notifying.recipients([hook.url], "")
    hook.is_down = True
    assert tell("regression") == ["1 message could not be delivered to URL 1 (JSON); the next check tries again"]
    hook.is_down = False
    assert [tell("regression"), tell("regression")] == [[["regression"]], []]
    assert tell("cannot_judge") == [["cannot_judge"]]
    assert sorted(line.partition(".")[0] for line in tell("silent")[0]) == [
        "Its newest capture can be judged",
        "The regression is gone",
        "silent",
    ]
    assert tell() == []  # A silence that ends without a new capture is no recovery.
    assert tell("<!here>", run="other") == [["<\u200b!here>"]]
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.rglob("*.*"))


@pytest.mark.slow
def test_each_alert_and_its_end_arrive_once(hook, tmp_path, capsys, caplog, monkeypatch):
    def check(*words):
        code = main(["check", "--notify", "--lake", str(lake), *words])
        heard, hook.heard = hook.heard, []
        return code, heard

    def add(day, *captures):
        ingest(write(tmp_path / "logs", nights(NAME, *captures, first=day)), lake)

    caplog.set_level(logging.DEBUG, "apprise")
    monkeypatch.setenv("PODLAKE_NOTIFY", hook.url)
    lake, hook.is_down = tmp_path / "lake", True
    add(1, 40, 40, 52)
    assert check() == (1, [])
    hook.is_down = False
    code, (alert,) = check()
    assert (code, alert["type"], "29.9% longer" in alert["message"]) == (1, "warning", True)
    assert alert["title"] == "podlake: @\u200beveryone <\u200b!channel> [x]\u200b(y): regression"
    add(4, 53)
    compact(lake)
    assert check() == (1, [])

    add(5, 40)
    hook.is_down = True
    assert check() == (2, [])
    hook.is_down = False
    code, (end,) = check()
    assert (code, end["type"], end["message"].startswith("The regression is gone.")) == (0, "success", True)
    add(6, 60)
    assert len(check()[1]) == 1
    assert check("--run", NAME, "--accept")[1][0]["message"].startswith("Accepted: ")

    printed = capsys.readouterr()
    assert printed.err.count("1 message could not be delivered to URL 1 (JSON)") == 2
    assert "s3cret" not in printed.out + printed.err + caplog.text
    assert not any(b"s3cret" in file.read_bytes() for file in lake.rglob("*.*"))


def test_a_url_that_is_not_understood_is_not_repeated(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("PODLAKE_NOTIFY", raising=False)
    assert main(["check", "--notify", "nothing://s3cret", "--lake", str(tmp_path)]) == 2
    assert main(["check", "--notify", "--lake", str(tmp_path)]) == 2
    said = capsys.readouterr().err
    assert ("URL 1 of --notify" in said, "$PODLAKE_NOTIFY" in said, "s3cret" in said) == (True, True, False)
