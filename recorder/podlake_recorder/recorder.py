"""The recorder: it counts the job's steps, and takes a recording when one is due."""

from __future__ import annotations

import atexit
import os
import re
import signal
import socket
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from podlake_recorder import frameworks, notes
from podlake_recorder.annotations import CHECKPOINT
from podlake_recorder.courier import Courier
from podlake_recorder.frameworks import Framework, Settings
from podlake_recorder.guard import Guard
from podlake_recorder.schedule import Pace, Schedule, is_chosen
from podlake_recorder.take import Take


class Recorder:
    """Records a few steps now and then. Make one on every rank, and call `step` at the end of each step.

    Bad arguments raise here. After that nothing raises: a failure costs a recording, and one warning.

    Args:
        to: The run's folder or `gs://` prefix. All ranks should share it.
        every: How often to record: a time such as `30m`, `1h` or `1d`, or a number of steps. None records only once.
        first: How many steps pass before the first recording. None leaves that one out.
        steps: The steps in a recording.
        ranks: The ranks that record, or how many, spread evenly. By default, all.
        labels: Such as `tokens_per_step`. They go into each recording, and `labels` can be changed later.
        on_signal: A signal, such as `signal.SIGUSR2`, that asks for a recording. One rank need get it.
        start_step: The job's own number for its next step, if it has resumed.
        framework: `torch`, `jax` or `tensorflow`. By default, the one that the job uses.
        stacks: Record Python's calls too. That names your functions, and slows the recorded steps.
        memory: Record each of PyTorch's allocations too.
        poll_s: How often the ranks of a job look in `to` for a recording that one of them has asked for.
    """

    def __init__(
        self,
        to: str | os.PathLike[str],
        *,
        every: int | str | None = "1h",
        first: int | None = 50,
        steps: int = 10,
        ranks: int | Collection[int] | None = None,
        labels: Mapping[str, object] | None = None,
        on_signal: int | None = None,
        start_step: int = 0,
        framework: str | None = None,
        stacks: bool = False,
        memory: bool = False,
        poll_s: float = 10.0,
    ) -> None:
        if framework not in (None, *frameworks.NAMES):
            raise ValueError(f"framework must be one of {', '.join(frameworks.NAMES)}, not {framework!r}")
        if (isinstance(ranks, int) and ranks < 1) or poll_s <= 0:
            raise ValueError("a number of ranks, and poll_s, must be positive")
        self.labels: dict[str, object] = {**notes.source_labels(), **(labels or {})}
        self.start_step = start_step
        self._schedule, self._pace, self._guard = Schedule(first, every, steps), Pace(), Guard()
        self._courier = Courier(os.fspath(to), poll_s, self._guard)
        self._ranks, self._name, self._settings = ranks, framework, Settings(stacks, memory)
        self._count, self._pid = 0, os.getpid()
        self._framework: Framework | None = None
        self._take: Take | None = None
        self._rank, self._world_size = 0, 1
        self._is_chosen = self._is_wanted = self._is_closed = False
        self._asked_at = time.monotonic()
        if on_signal is not None:
            signal.signal(on_signal, lambda *_: self.request())
        atexit.register(self.close)

    def step(self) -> None:
        """End a step. Call it once for each, on every rank, and always from the same thread."""
        if self._is_closed:
            return
        self._count += 1
        try:
            self._advance()
        except Exception as error:
            self._guard.warn("a recording failed", error)
            self._is_closed = self._framework is None
            self._drop_take()

    def request(self) -> None:
        """Ask for a recording soon, on all the chosen ranks. Any thread or signal handler of any rank may."""
        self._is_wanted = True

    @contextmanager
    def checkpoint(self) -> Iterator[None]:
        """Mark the block as saving a checkpoint. The savers of the usual libraries are marked without it."""
        if self._take and self._take.annotations:
            with self._take.annotations.marked(CHECKPOINT):
                yield
        else:
            yield

    def pause(self, timeout_s: float = 120.0) -> None:
        """Drop an unfinished recording, and wait for the finished ones to be written. More steps may follow."""
        self._drop_take()
        self._courier.wait(timeout_s)

    def close(self, timeout_s: float = 120.0) -> None:
        """As `pause`, for good. Python's exit does this too, but not that of a forked process."""
        if os.getpid() == self._pid:  # A forked loader has neither the profiler nor the threads.
            self._is_closed = True
            self._courier.stop_listening()
            self.pause(timeout_s)
            atexit.unregister(self.close)

    def _advance(self) -> None:
        """Do what is due after the step that has just ended."""
        count, now, schedule = self._count, time.monotonic(), self._schedule
        framework = self._framework or self._join_job()
        self._pace.tick(count, now)
        if self._take is None:
            if self._world_size > 1:
                schedule.requested = self._courier.requested
            if self._is_wanted or (self._rank == 0 and now - self._asked_at > schedule.every_s):
                self._ask(now)
            start = schedule.start_after(count)
            if self._is_chosen and start is not None and count >= start - schedule.lead:
                self._take = Take(framework, self._settings, self._guard, start, schedule.steps)
        if self._take and self._take.advance(count, self.start_step + count):
            self._send(self._take, framework)

    def _join_job(self) -> Framework:
        """Find the framework and this process's place in the job, which are known by the end of the first step."""
        framework, self._pid = frameworks.load(self._name), os.getpid()
        self._rank, self._world_size = framework.place()
        self._is_chosen = is_chosen(self._ranks, self._rank, self._world_size)
        if self._world_size > 1 and self._is_chosen:
            self._courier.listen()
        self._framework = framework
        return framework

    def _ask(self, now: float) -> None:
        """Plan a recording, unless one is coming. Among several ranks it lies far enough ahead for all to hear."""
        self._is_wanted, self._asked_at, schedule = False, now, self._schedule
        if schedule.requested > self._count:
            return
        start = self._count + schedule.lead + 1
        if self._world_size == 1:
            schedule.requested = start
        else:
            self._courier.announce(start + self._pace.steps_in(3 * self._courier.poll_s))

    def _send(self, take: Take, framework: Framework) -> None:
        """Hand a finished recording over, with all that its trace lacks."""
        facts = take.facts | self._pace.long_run(take.began)
        facts["labels"] = notes.as_text(framework.labels() | self.labels)
        self._take = None
        self._pace.restart(self._count + 1)  # The next step waits for the other ranks to stop their profilers.
        host = re.sub(r"[^\w.-]", "_", socket.gethostname())
        folder = (
            f"{time.strftime('%Y_%m_%d_%H_%M_%S', time.gmtime(take.started_at))}_step{self.start_step + take.start}"
        )
        name = f"plugins/profile/{folder}/{host}_rank{self._rank}{framework.suffix}"
        self._courier.deliver(name, partial(notes.with_notes, take.file, facts), take.discard)

    def _drop_take(self) -> None:
        take, self._take = self._take, None
        if take:
            self._schedule.skipped = take.start
            take.abort()
