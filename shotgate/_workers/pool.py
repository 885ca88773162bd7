"""Running tasks in forked processes that can be timed out, and ended with all their children.

Forking lets every task share one import of Guppy, and lets a task be any closure, even over a program
defined in a notebook. Only results are pickled.
"""

import contextlib
import functools
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Protocol, Self

from shotgate._errors import CutShort, ShotgateError, TimedOut
from shotgate._workers.guardian import Guardian, fork
from shotgate._workers.inside import STOPS, serve
from shotgate._workers.output import OutputTail

_LONGEST_BUILD = 1200.0
_SLOW_BUILD = 8.0


class Progress(Protocol):
    """Receives news of a run while its tasks are under way."""

    def advance(self, phase: str, done: int, total: int) -> None:
        """Show that `done` of this phase's `total` tasks have finished."""

    def say(self, message: str) -> None:
        """Show a message to whoever is waiting."""

    def finished(self, phase: str, result: object) -> None:
        """Take note of a task's result, which an interrupt would otherwise lose."""


@dataclass(frozen=True)
class Task[Result]:
    """A function to call in a worker, and the seconds that it may take, not counting builds."""

    run: Callable[[], Result]
    timeout: float


class Abandon(BaseException):
    """Ends a task with its one argument, a CutShort, as the result. No fallback on the way up can catch it."""


type _Surroundings = Callable[[], contextlib.AbstractContextManager[object]]


def _unless_abandoned(run: Callable[[], object], surroundings: _Surroundings) -> object:
    try:
        with surroundings():
            return run()
    except Abandon as abandoned:
        return abandoned.args[0]


@dataclass
class _Worker:
    index: int
    pid: int
    channel: "Connection[Any, Any]"
    output: OutputTail
    folder: Path
    timeout: float
    deadline: float
    building_since: float | None = None
    # The phase, the work done and the work in all, if the task has said.
    progress: tuple[str, int, int] | None = None

    @property
    def limit(self) -> float:
        return self.deadline if self.building_since is None else self.building_since + _LONGEST_BUILD


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _has_native_threads() -> bool:
    threads = Path("/proc/self/task")
    return not threads.is_dir() or len(list(threads.iterdir())) > len(sys._current_frames())


class Workers:
    """Runs each task in a forked process of its own, at most `jobs` at a time.

    Use it in a `with` block. Leaving the block ends any worker still running and removes the temporary files.
    """

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        self.jobs = jobs or _available_cores()
        self._progress = progress
        self._running: list[_Worker] = []
        self._warned_of_slow_build = False
        self._cut_short: list[CutShort] = []
        self._surroundings: _Surroundings = contextlib.nullcontext

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix="shotgate-"))
        self._guardian: Guardian | None = None
        return self

    def __exit__(self, *_: object) -> None:
        with _signals_held():
            for worker in list(self._running):
                self._end(worker)
            shutil.rmtree(self._folder, ignore_errors=True)
            if self._guardian:
                self._guardian.dismiss()

    def map[Result](self, phase: str, tasks: Sequence[Task[Result]]) -> list[Result | ShotgateError]:
        """Run the tasks and return their results in order, with an error for each that raised, crashed or timed out."""
        results: dict[int, Result | ShotgateError] = {}
        started = 0
        while len(results) < len(tasks):
            while started < len(tasks) and len(self._running) < self.jobs:
                self._start(started, tasks[started])
                started += 1
            if self._progress:
                # Once every task has started, the progress within one says more than the count of tasks.
                within = (each.progress for each in self._running if each.progress and started == len(tasks))
                self._progress.advance(*next(within, (phase, len(results), len(tasks))))
            patience = min(worker.limit for worker in self._running) - time.monotonic()
            pipes = [pipe for worker in self._running for pipe in (worker.channel.fileno(), worker.output.reader)]
            wait(pipes, timeout=min(max(patience, 0), 0.25))
            for worker in list(self._running):
                if finished := self._poll(worker):
                    results[worker.index] = finished[0]
                    if self._progress:
                        self._progress.finished(phase, finished[0])
        ordered = [results[index] for index in range(len(tasks))]
        self._cut_short += [each for each in ordered if isinstance(each, CutShort)]
        return ordered

    @contextlib.contextmanager
    def reporting_cut_short(self, report: Callable[[CutShort], object]) -> Iterator[None]:
        """For work that does without a task that fails: `report` gets each that timed out or was killed inside."""
        before = len(self._cut_short)
        yield
        for error in self._cut_short[before:]:
            report(error)

    @contextlib.contextmanager
    def within(self, surroundings: _Surroundings) -> Iterator[None]:
        """Each task that is started inside runs in this context, which only its worker enters."""
        before, self._surroundings = self._surroundings, surroundings
        try:
            yield
        finally:
            self._surroundings = before

    def _poll(self, worker: _Worker) -> tuple[Any] | None:
        now = time.monotonic()
        worker.output.read()
        while worker.channel.poll():
            try:
                kind, result = worker.channel.recv()
            except (EOFError, OSError):
                return (self._crashed(worker),)
            if kind == "done":
                self._end(worker)
                return (result,)
            if kind == "progress":
                worker.progress = result
                continue
            if kind == "result":
                if self._progress:
                    self._progress.finished("", result)
                continue
            if worker.building_since is not None:
                worker.deadline += now - worker.building_since
            worker.building_since = now if kind == "building" else None
        if now > worker.limit:
            self._end(worker)
            hint = "Look for an endless loop in the program or its imports. If it is only slow, raise `timeout`."
            return (TimedOut(f"Timed out after {worker.timeout:g} s.", help=hint, field=("timeout",)),)
        slow = worker.building_since is not None and now - worker.building_since > _SLOW_BUILD
        if slow and self._progress and not self._warned_of_slow_build:
            self._warned_of_slow_build = True
            self._progress.say("Still building. A machine's first build compiles zig's runtime: up to a minute.")
        return None

    def _crashed(self, worker: _Worker) -> ShotgateError:
        worker.output.read()
        code = self._end(worker)
        cause = f"was ended by {signal.strsignal(-code)!r}" if code < 0 else f"exited with code {code}"
        return CutShort(
            f"The process running this test {cause}.",
            help="Check that the program doesn't end the process or run out of memory.",
            detail=worker.output.text() or None,
        )

    def _start(self, index: int, task: Task[Any]) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        sys.stdout.flush()
        sys.stderr.flush()
        with _signals_held():
            self._guardian = self._guardian or Guardian(self._folder)
            ours, theirs = Pipe(duplex=False)
            output = OutputTail()
            threaded = _has_native_threads()
            if (pid := fork()) == 0:
                os.setpgid(0, 0)
                self._guardian.adopt_caller()
                os.close(output.reader)
                run = functools.partial(_unless_abandoned, task.run, self._surroundings)
                serve(run, theirs, output.writer, folder, lost_threads=threaded, jobs=self.jobs)
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)
            deadline = time.monotonic() + task.timeout
            self._running.append(_Worker(index, pid, ours, output, folder, task.timeout, deadline))
            theirs.close()
            os.close(output.writer)

    def _end(self, worker: _Worker) -> int:
        with _signals_held():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(worker.pid, signal.SIGKILL)
            if self._guardian:
                self._guardian.forget(worker.pid)
            _, status = os.waitpid(worker.pid, 0)
            self._running.remove(worker)
            worker.channel.close()
            os.close(worker.output.reader)
            shutil.rmtree(worker.folder, ignore_errors=True)
        return os.waitstatus_to_exitcode(status)


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """An interrupt halfway through starting or ending a worker would lose track of it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
