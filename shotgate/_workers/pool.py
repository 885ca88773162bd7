"""Running tasks in forked processes that can be timed out, and ended with all their children.

Forking lets every task share one import of Guppy, and lets a task be any closure, even over a program
defined in a notebook. Only results are pickled.
"""

import contextlib
import functools
import itertools
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

from shotgate._errors import CutShort, ShotgateError, TimedOut
from shotgate._workers.guardian import Guardian, fork
from shotgate._workers.inside import STOPS, serve
from shotgate._workers.output import OutputTail
from shotgate._workers.progress import Progress, Status
from shotgate._workers.pulse import Pulse
from shotgate._workers.scratch import scratch_folder

_LONGEST_BUILD = 1200.0
_SLOW_BUILD = 8.0
# A worker takes this many tasks of a group at most, and few enough that each core gets this many turns.
_MOST_SHARING, _TURNS = 25, 4


@dataclass(frozen=True)
class Task[Result]:
    """A function to call in a worker, and the seconds that it may take, not counting builds."""

    run: Callable[[], Result]
    timeout: float
    # The name of the test that the task is for.
    name: str = ""
    # Adjacent tasks of the same group may run in one worker, in turn, which spares each a fork and a warm-up.
    group: Hashable = None


class Abandon(BaseException):
    """Raised to end a task at once, with its one argument, a CutShort, as the result. It isn't an Exception, so that no
    fallback catches it.
    """


type _Surroundings = Callable[[], contextlib.AbstractContextManager[object]]


def _unless_abandoned(run: Callable[[], object], surroundings: _Surroundings) -> object:
    try:
        with surroundings():
            return run()
    except Abandon as abandoned:
        return abandoned.args[0]


@dataclass(eq=False)
class _Worker:
    # The tasks that it has still to finish, by their places. The first is running.
    tasks: list[tuple[int, Task[Any]]]
    pid: int
    channel: "Connection[Any, Any]"
    output: OutputTail
    folder: Path
    pulse: Pulse
    deadline: float
    building_since: float | None = None
    # What the running task last gave to `keep_result`.
    kept: tuple[Any] | None = None

    @property
    def task(self) -> Task[Any]:
        return self.tasks[0][1]

    @property
    def limit(self) -> float:
        return self.deadline if self.building_since is None else self.building_since + _LONGEST_BUILD


def _shared_out(tasks: Sequence[Task[Any]], jobs: int) -> Iterator[list[tuple[int, Task[Any]]]]:
    """Split the tasks into a batch for each worker. Each task comes with its position in `tasks`."""
    for group, alike in itertools.groupby(enumerate(tasks), lambda pair: pair[1].group):
        placed = list(alike)
        size = 1 if group is None else max(1, min(_MOST_SHARING, len(placed) // (_TURNS * jobs)))
        yield from map(list, itertools.batched(placed, size))


def _timed_out(worker: _Worker, phase: str) -> TimedOut:
    timeout, shots = worker.task.timeout, worker.pulse.shots
    done = f"{shots:,} shot{'s' * (shots != 1)} had ended" if shots else "no shot had been drawn"
    message = f"Timed out after {timeout:g} s. The phase was {phase.lower()}, and {done}."
    if activity := worker.pulse.activity:
        message += f" It was running {activity}."
        hint = "Check that it returns. If it is only slow, raise `timeout`."
    elif waited := worker.pulse.stuck_for(timeout):
        message += f" One shot had run for {waited:.2g} s, and never ended."
        hint = "Look for an endless loop in the program. If it is only slow, raise `timeout`."
    else:
        hint = "Raise `timeout`" + (", or let the check take fewer shots with a larger `detect`." if shots else ".")
    return TimedOut(message, help=hint, field=("timeout",))


def _zig_has_run() -> bool:
    """Whether zig, which links every build, has already compiled anything on this machine."""
    cache = os.environ.get("ZIG_GLOBAL_CACHE_DIR") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "zig")
    return Path(cache, "o").expanduser().is_dir()


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _has_native_threads() -> bool:
    threads = Path("/proc/self/task")
    return not threads.is_dir() or len(list(threads.iterdir())) > len(sys._current_frames())


class Workers:
    """Runs tasks in forked processes, at most `jobs` at a time.

    Use it in a `with` block. Leaving the block ends any worker still running and removes the temporary files.
    """

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        self.jobs = jobs or _available_cores()
        self._progress = progress
        self._running: list[_Worker] = []
        self._warned_of_slow_build, self._is_first_build = False, not _zig_has_run()
        self._cut_short: list[CutShort] = []
        self._surroundings: _Surroundings = contextlib.nullcontext

    def __enter__(self) -> Self:
        self._scratch = contextlib.ExitStack()
        self._folder = self._scratch.enter_context(scratch_folder())
        self._guardian: Guardian | None = None
        return self

    def __exit__(self, *_: object) -> None:
        with _signals_held():
            for worker in list(self._running):
                self._end(worker)
            self._scratch.close()
            if self._guardian:
                self._guardian.dismiss()

    def map[Result](self, phase: str, tasks: Sequence[Task[Result]]) -> list[Result | ShotgateError]:
        """Run the tasks and return their results in order, with an error for each that raised, crashed or timed out."""
        results: dict[int, Result | ShotgateError] = {}
        waiting, started = deque(_shared_out(tasks, self.jobs)), time.monotonic()
        while len(results) < len(tasks):
            while waiting and len(self._running) < self.jobs:
                self._start(waiting.popleft())
            if self._progress:
                self._progress.advance(self._status(phase, len(results), len(tasks), time.monotonic() - started))
            patience = min(worker.limit for worker in self._running) - time.monotonic()
            pipes = [pipe for worker in self._running for pipe in (worker.channel.fileno(), worker.output.reader)]
            wait(pipes, timeout=min(max(patience, 0), 0.25))
            for worker in list(self._running):
                if finished := self._poll(worker, phase):
                    results[worker.tasks.pop(0)[0]] = finished[0]
                    if worker.tasks and worker not in self._running:
                        waiting.appendleft(worker.tasks)
                    elif worker.tasks:
                        worker.deadline = time.monotonic() + worker.task.timeout
                    if self._progress:
                        self._progress.finished(phase, finished[0])
        ordered = [results[index] for index in range(len(tasks))]
        self._cut_short += [task for task in ordered if isinstance(task, CutShort)]
        return ordered

    def _status(self, phase: str, done: int, total: int, seconds: float) -> Status:
        oldest = self._running[0]
        estimates = [seconds / done * (total - done)] if done else []
        for worker in self._running:
            if (left := worker.pulse.seconds_left()) is not None:
                estimates.append(min(left, max(0.0, worker.deadline - time.monotonic())))
        return Status(phase, done, total, oldest.task.name, oldest.pulse.shots, max(estimates, default=None))

    @contextlib.contextmanager
    def reporting_cut_short(self, report: Callable[[CutShort], object]) -> Iterator[None]:
        """A context manager for code that carries on when a task fails. On leaving it, `report` is called with the
        error of each task that timed out or was killed inside it.
        """
        before = len(self._cut_short)
        yield
        for error in self._cut_short[before:]:
            report(error)

    @contextlib.contextmanager
    def within(self, surroundings: _Surroundings) -> Iterator[None]:
        """A context manager. Each task that is started inside it runs within `surroundings()`, a context that only the
        worker enters.
        """
        before, self._surroundings = self._surroundings, surroundings
        try:
            yield
        finally:
            self._surroundings = before

    def _poll(self, worker: _Worker, phase: str) -> tuple[Any] | None:
        """Read a worker's messages. Returns its task's result or error in a 1-tuple, or None if the task is still
        running.
        """
        now = time.monotonic()
        worker.output.read()
        while worker.channel.poll():
            try:
                kind, result = worker.channel.recv()
            except (EOFError, OSError):
                return (self._crashed(worker),)
            if kind == "kept":
                worker.kept = (result,)
                continue
            if kind == "done":
                worker.kept = None
                if len(worker.tasks) == 1:
                    self._end(worker)
                return (result,)
            if kind == "result":
                if self._progress:
                    self._progress.finished("", result)
                continue
            if worker.building_since is not None:
                worker.deadline += now - worker.building_since
            worker.building_since = now if kind == "building" else None
        if now > worker.limit:
            error = _timed_out(worker, phase)
            self._end(worker)
            return worker.kept or (error,)
        slow = worker.building_since is not None and now - worker.building_since > _SLOW_BUILD
        if slow and self._progress and not self._warned_of_slow_build:
            self._warned_of_slow_build = True
            reason = " A machine's first build compiles zig's runtime, which takes up to a minute."
            self._progress.say(f"Still building {worker.task.name or 'the program'}.{reason * self._is_first_build}")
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

    def _start(self, tasks: list[tuple[int, Task[Any]]]) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        sys.stdout.flush()
        sys.stderr.flush()
        with _signals_held():
            self._guardian = self._guardian or Guardian(self._folder)
            ours, theirs = Pipe(duplex=False)
            output, pulse = OutputTail(), Pulse()
            threaded = _has_native_threads()
            if (pid := fork()) == 0:
                os.setpgid(0, 0)
                self._guardian.adopt_caller()
                os.close(output.reader)
                runs = [functools.partial(_unless_abandoned, task.run, self._surroundings) for _, task in tasks]
                serve(runs, theirs, output.writer, folder, pulse, lost_threads=threaded, jobs=self.jobs)
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)
            deadline = time.monotonic() + tasks[0][1].timeout
            self._running.append(_Worker(tasks, pid, ours, output, folder, pulse, deadline))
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
    """Delay SIGINT and SIGTERM, since an interrupt halfway through starting or ending a worker would lose
    track of it.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
