"""Sends each alert once, and its end, through Apprise. The lake remembers what was delivered to whom.

A URL holds a token or a password, so none is ever printed, logged or stored.
"""

from __future__ import annotations

import hashlib
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from podlake.cli import terminal
from podlake.cli.results import Row
from podlake.cli.standings import Standing
from podlake.lake import Lake, PodlakeError
from podlake.lake.log import alerts

if TYPE_CHECKING:
    from apprise import Apprise

URLS = "PODLAKE_NOTIFY"

_MOST_FAILURES = 3  # In a row. Then the recipient is taken to be down until the next check.
# Chat services turn what follows these into a mention, a link or markup.
_ACTIVE = re.compile(r"[@<]|\](?=\()|:(?=//)")
_ENDS = {
    "regression": "The regression is gone.",
    "unreadable": "Its newest capture can be read.",
    "cannot_judge": "Its newest capture can be judged.",
    "finding": "A finding is gone.",
    "silent": "Profiles are coming again.",
}


@dataclass(frozen=True)
class Recipient:
    """Where alerts go. `name` is safe to print, and `key` to store."""

    name: str
    key: str
    service: Apprise = field(repr=False)

    def send(self, title: str, lines: Sequence[str], *, is_good: bool) -> bool:
        """Deliver one message as plain text, and say whether that worked."""
        body, kind = "\n".join(map(_inert, lines)), "success" if is_good else "warning"
        return bool(self.service.notify(body, _inert(title), kind, body_format="text"))


def _inert(text: str) -> str:
    """Text in which no name can call a channel or hide a link: a space of no width breaks those up."""
    return _ACTIVE.sub("\\g<0>\u200b", terminal.plain(text))


def recipients(given: Sequence[str | None], settings: str) -> list[Recipient]:
    """The recipients at some URLs, where None stands for those in the environment. Raises if one is not understood.

    Checks with other `settings` have other alerts, so each remembers its own.
    """
    if not given:
        return []
    from apprise import Apprise

    logger = logging.getLogger("apprise")  # It quotes URLs and replies.
    logger.propagate, logger.handlers = False, [logging.NullHandler()]
    if None in given and not os.environ.get(URLS, "").split():
        raise PodlakeError(f"--notify needs a URL, or some in ${URLS}")
    urls = dict.fromkeys(url for each in given for url in (os.environ[URLS].split() if each is None else [each]))
    found = []
    for number, url in enumerate(urls, 1):
        if not (service := Apprise()).add(url):
            raise PodlakeError(f"URL {number} of --notify is none that Apprise knows; see `apprise --details`")
        key = hashlib.scrypt(os.fsencode(url), salt=os.fsencode(settings), n=2**14, r=8, p=1, dklen=4).hex()
        found.append(Recipient(f"URL {number} ({service[0].service_name})", key, service))
    return found


def notify(lake: Lake, to: Sequence[Recipient], runs: Sequence[Standing], *, is_whole_lake: bool) -> list[str]:
    """Send what each recipient has yet to hear of some runs, a message for each run. Gives a line for each failure."""
    held = alerts.open_notices(lake) if to else []
    accepted = alerts.accepted_at(lake) if held else {}
    failures, noted = [], []
    try:
        for recipient in to:
            sent: dict[str, dict[str, Row]] = defaultdict(dict)
            for notice in (notice for notice in held if notice["recipient"] == recipient.key):
                sent[notice["run_id"]][notice["alert"]] = notice
            failed = in_a_row = 0
            for run in runs:
                news = list(_news(run, recipient, sent.pop(run.run_id, {}), accepted))
                lines = [line for _, line in news if line]
                is_good = not any(notice["is_open"] for notice, _ in news)
                title = f"podlake: {run.run}: {'resolved' if is_good else run.alerts[0]['kind'].replace('_', ' ')}"
                if lines and (in_a_row >= _MOST_FAILURES or not recipient.send(title, lines, is_good=is_good)):
                    failed, in_a_row = failed + 1, in_a_row + 1
                    continue
                in_a_row *= not lines
                noted += [notice for notice, _ in news]
            if is_whole_lake:  # What is left is of runs that the lake no longer has.
                noted += [notice | {"is_open": False} for own in sent.values() for notice in own.values()]
            if failed:
                count = terminal.counted(failed, "message")
                failures.append(f"{count} could not be delivered to {recipient.name}; the next check tries again")
    finally:
        if noted:
            alerts.note(lake, noted)
    return failures


def _news(run: Standing, to: Recipient, sent: dict[str, Row], accepted: Row) -> Iterator[tuple[Row, str | None]]:
    """The record of each alert of a run that has begun or ended since some were sent, with what to say of it."""
    for alert in run.alerts:
        if sent.pop(alert["alert"], None) is None and not alert["is_pending"]:
            notice: Row = {"run_id": run.run_id, "recipient": to.key, "is_open": True}
            notice |= {name: alert[name] for name in ("alert", "capture", "message")}
            yield notice | {"notice_id": f"{to.key}:{run.run_id}:{alert['alert']}"}, alert["message"]
    if any(alert["kind"] in ("unreadable", "cannot_judge") for alert in run.alerts):
        return  # What cannot be seen has not recovered.
    for notice in sent.values():
        kind = notice["alert"].partition(":")[0]
        end: str | None = f"{_ENDS[kind]} It was: {notice['message']}"
        if accepted.get(run.run_id, notice["sent_at"]) > notice["sent_at"]:
            end = f"Accepted: {notice['message']}"
        elif kind == "silent" and notice["capture"] == run.capture:
            end = None  # The job is taken to have ended.
        yield notice | {"is_open": False}, end
