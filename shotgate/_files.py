"""Small things that several parts do with files."""

import contextlib
import fcntl
import glob
import os
import stat
import uuid
from collections.abc import Iterator
from pathlib import Path

from shotgate._errors import Location, ShotgateError


def shown(path: Path) -> str:
    """The path as reports give it: relative to the working directory."""
    return Path(os.path.relpath(path)).as_posix()


def absolute(path: Path) -> Path:
    """Absolute and free of `..`, with links left as the user named them."""
    return Path(os.path.normpath(path.absolute()))


def read_limited(path: Path, megabytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(megabytes * 2**20 + 1)
    except OSError as error:
        raise ShotgateError(f"Can't read {shown(path)}: {error.strerror}.", location=Location(path)) from None
    if len(data) > megabytes * 2**20:
        raise ShotgateError(
            f"{shown(path)} is larger than the limit of {megabytes} MiB.",
            help="Split it into smaller files.",
            location=Location(path, 0),
        )
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Readers, and whoever comes after a crash, see the old content or the new and never a part."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def one_writer(path: Path) -> Iterator[None]:
    """Inside, no other process is in this block for the file. It first clears the drafts of any that was killed."""
    (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
    # The folder is locked, since the file is replaced.
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for draft in folder.glob(f".{glob.escape(path.resolve().name)}.*.tmp"):
            draft.unlink()
        yield
    finally:
        os.close(lock)
