"""The code that runs inside a worker: it calls the task, and answers the task's questions about the worker."""

import contextlib
import gc
import os
import pickle
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from shotgate._errors import ShotgateError
from shotgate._workers.pulse import Pulse

STOPS = {signal.SIGINT, signal.SIGTERM}
# The image moves PYTHONPATH here, where it can't replace the libraries of the command or of pip.
WORKERS_PYTHON_PATH = "SHOTGATE_WORKERS_PYTHONPATH"

# Set once, when this process becomes a worker.
_channel: "Connection[Any, Any] | None" = None
_shared_folder: Path | None = None
_lost_native_threads = False
_cores = 1
_pulse = Pulse()


def shared_folder() -> Path:
    """The folder where a task may leave files for later tasks of the same run."""
    return _shared_folder or Path(tempfile.gettempdir())


def lost_native_threads() -> bool:
    """Whether this worker's parent may have had threads of a native library, which forking doesn't copy."""
    return _lost_native_threads


def cores() -> int:
    """How many processes a task may keep busy, if it has the work for them."""
    return _cores


def deferred_python_path() -> list[str]:
    """The folders of the user's PYTHONPATH, which the image hides from the command and keeps for its workers. Relative
    ones start at the working directory.
    """
    if path := os.environ.get(WORKERS_PYTHON_PATH):
        return [os.path.normpath(Path(entry).absolute()) for entry in path.split(os.pathsep)]
    return []


def pulse() -> Pulse:
    """The shared memory in which the running task reports its shots to the parent process."""
    return _pulse


def show_result(result: object) -> None:
    """Send part of the task's result to the parent now, so that it can still be printed if the run is interrupted."""
    if _channel:
        _channel.send(("result", result))


def keep_result(result: object) -> None:
    """Give the parent a result that is complete in itself, to stand for the task's own if the task times out."""
    if _channel:
        _channel.send(("kept", result))


@contextlib.contextmanager
def building() -> Iterator[None]:
    """A context manager that pauses the task's timeout. A toolchain's first build takes a minute, which isn't the
    program's doing.
    """
    if _channel:
        _channel.send(("building", None))
    try:
        yield
    finally:
        if _channel:
            _channel.send(("built", None))


def serve(
    runs: Sequence[Callable[[], object]],
    channel: "Connection[Any, Any]",
    output: int,
    folder: Path,
    task_pulse: Pulse,
    *,
    lost_threads: bool,
    jobs: int,
) -> NoReturn:
    """Call each of `runs` in this newly forked process, send each result down `channel`, and exit.

    Whatever it prints goes to the file descriptor `output`, and its temporary files go in `folder`.
    """
    global _channel, _shared_folder, _lost_native_threads, _cores, _pulse
    try:
        _cores, _pulse = jobs, task_pulse
        _channel, _shared_folder, _lost_native_threads = channel, folder.parent, lost_threads
        for stop in STOPS:
            signal.signal(stop, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
        # Collecting inherited objects would only copy their pages.
        gc.freeze()
        # Compiling makes millions of objects, and few cycles.
        gc.set_threshold(200_000)
        _isolate(folder, output)
        _restore_python_path()
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for run in runs:
            _print_to(output)
            _pulse.clear()
            message = pickle.dumps(("done", _result(run)))
            # The parent reads no output while it receives a result, so a thread still printing could stall us both.
            _print_to(nowhere)
            channel.send_bytes(message)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _result(run: Callable[[], object]) -> object:
    """Call a task, and return its result or its error. An unexpected exception becomes a ShotgateError."""
    try:
        return run()
    except ShotgateError as error:
        return error
    except Exception as error:
        hint = "Please report this, with the details above."
        return ShotgateError(f"Shotgate itself failed: {error!r}.", help=hint, detail=traceback.format_exc())


def _isolate(folder: Path, output: int) -> None:
    """Keep temporary files in the worker's own folder, and the program away from the terminal."""
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _print_to(output)
    sys.stdout = sys.stderr = os.fdopen(1, "w", buffering=1, encoding="utf-8", errors="replace", closefd=False)


def _restore_python_path() -> None:
    if folders := deferred_python_path():
        os.environ["PYTHONPATH"] = os.pathsep.join(folders)
        # Last, so that the libraries which a worker imports late are still Shotgate's own.
        sys.path += folders


def _print_to(descriptor: int) -> None:
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
