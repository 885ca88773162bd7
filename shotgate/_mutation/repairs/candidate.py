"""An edit that might repair a program: as text, and as what a shared build must do for it."""

import ast
import difflib
import itertools
import re
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shotgate._files import shown
from shotgate._sources.guppy.syntax import Position

# How unlikely each kind of repair is, from how easily its bug is typed and how many others of its kind there are.
SLIP, NEAR_MISS, OTHER_CHOICE, OMISSION, FAR_OMISSION = range(5)


class TextEdit(NamedTuple):
    """New text from one place in a file to another. Each is a line from 1, and a column in UTF-8 bytes."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str

    @classmethod
    def of(cls, node: ast.stmt | ast.expr, text: str) -> "TextEdit":
        """This text in place of the node's."""
        return cls((node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0), text)


class AddedGate(NamedTuple):
    """One of the CHOSEN_GATES, or `cx` or `cz`, beside a statement."""

    gate: str
    qubits: tuple[str, ...]
    before: bool = False


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One edit at one statement."""

    file: Path
    line: int
    description: str
    rank: int
    splices: tuple[TextEdit, ...]
    at: Position
    # For a shared build: whether the statement is left out, a gate to add, new code for whole statements, and a new
    # test or range for this one.
    skips: bool = False
    added: AddedGate | None = None
    statements: tuple[tuple[Position, str], ...] = ()
    header: str | None = None
    # False if it must be built alone.
    switchable: bool = True
    # Whether a program of Clifford gates is still one with it.
    keeps_clifford: bool = True

    def applied(self, text: str) -> str:
        """The file's text with this edit."""
        return spliced(text, self.splices)

    def diff(self) -> str:
        """The edit as a unified diff, with the file's own line endings."""
        with tokenize.open(self.file) as source:
            text, ending = source.read(), "\r\n" if source.newlines == "\r\n" else "\n"
        old, new = (re.findall(r".*\n|.+", each.replace("\n", ending)) for each in (text, self.applied(text)))
        lines = difflib.unified_diff(old, new, f"a/{shown(self.file)}", f"b/{shown(self.file)}", n=2)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def spliced(text: str, splices: Iterable[TextEdit]) -> str:
    """The text with these changes, which don't overlap."""
    return excerpt(text, (1, 0), (text.count("\n") + 2, 0), splices)


def excerpt(text: str, first: tuple[int, int], last: tuple[int, int], splices: Iterable[TextEdit]) -> str:
    """The text from one place to another, with these changes inside it."""
    data = text.encode()
    starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in data.split(b"\n"))]
    data = data[: starts[last[0]] + last[1]]
    for start, end, new in sorted(splices, reverse=True):
        data = data[: starts[start[0]] + start[1]] + new.encode() + data[starts[end[0]] + end[1] :]
    return data[starts[first[0]] + first[1] :].decode()


def source_text(file: Path) -> str:
    """The file as Python reads it."""
    with tokenize.open(file) as source:
        return source.read()
