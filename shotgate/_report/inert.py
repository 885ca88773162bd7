"""Keeping printed text from being read as a workflow command by GitHub's runner."""

import contextlib
import io
import re
import sys
from collections.abc import Iterator
from typing import TextIO

# The runner ends a line at either character, and ignores indentation.
_COMMAND_START = re.compile(r"((?:\A|[\r\n])[^\S\r\n]*:)(?=:)")


def inert(text: str) -> str:
    """The text with a space put into each `::` that starts a line, and into each `##[`."""
    return _COMMAND_START.sub(r"\1 ", text).replace("##[", "## [")


class _InertStream(io.TextIOBase):
    """Passes text on made inert, however it is split between writes.

    It has no `buffer`, through which click would write round it.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        # As much of the unfinished line as could be part of a command's opening.
        self._line = ""

    def write(self, text: str) -> int:
        whole = inert(self._line + text)
        self._stream.write(whole[len(self._line) :])
        self._line = whole[max(whole.rfind("\n"), whole.rfind("\r")) + 1 :].lstrip()
        if len(self._line) > 2:
            self._line = f"_{self._line[-2:]}"
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def close(self) -> None:
        """Leave the stream open, and unflushed: this runs whenever the wrapper is collected, even in a worker."""

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding


@contextlib.contextmanager
def inert_output() -> Iterator[None]:
    """Inside, whatever this process prints to either stream is made inert."""
    with contextlib.redirect_stdout(_InertStream(sys.stdout)), contextlib.redirect_stderr(_InertStream(sys.stderr)):
        yield
