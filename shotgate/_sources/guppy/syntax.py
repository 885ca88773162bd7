"""The user's functions as syntax trees, and what the names in them refer to."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Edited code calls helpers through names with this prefix.
HELPER = "_shotgate_"
# The number of qubits that each gate takes. Any further arguments are angles.
GATES = {
    **dict.fromkeys(["h", "x", "y", "z", "s", "sdg", "t", "tdg", "v", "vdg", "rx", "ry", "rz", "phased_x"], 1),
    **dict.fromkeys(["cx", "cy", "cz", "ch", "crz", "zz_max", "zz_phase"], 2),
    **dict.fromkeys(["phased_xx", "phased_xx_max", "xx_max", "yy_max"], 2),
    "toffoli": 3,
}
# The gates that edited code can call as helpers, whether or not the user's file imports them.
HELPER_GATES = ("ch", "cx", "cy", "cz", "h", "rx", "ry", "rz", "s", "sdg", "t", "tdg", "v", "vdg", "x", "y", "z")
# The gates that `chosen_gate` applies, in the order of their numbers.
CHOSEN_GATES = ("h", "x", "z", "s", "sdg", "y", "t", "tdg", "v", "vdg")


@dataclass(frozen=True)
class Gate:
    """One of the `GATES`, from Guppy's standard library."""

    name: str
    # Takes its qubits and gives them back, where others borrow them.
    functional: bool = False
    # Reached through a variable, which may hold a relative of it just as well.
    passed: bool = False


@dataclass(frozen=True)
class Indirect:
    """A variable that is called, and that may hold one of several gates or subroutines."""


@dataclass(eq=False)
class UserFunction:
    """A function in one of the user's files."""

    file: Path
    name: str
    # With the file's own line numbers.
    tree: ast.FunctionDef
    # Compiled by Guppy with no restrictions, as opposed to run by Python or required to be unitary.
    can_branch: bool
    # What a name or dotted name refers to, if it is a gate, another of the user's functions or a variable.
    lookup: "Callable[[ast.expr], Callee | None]"


type Callee = Gate | UserFunction | Indirect
type Position = tuple[type, int, int, int | None, int | None]


def position(node: ast.stmt | ast.expr) -> Position:
    """Identifies a node across copies of its tree."""
    return type(node), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def expression(text: str) -> ast.expr:
    """The syntax tree of one expression."""
    return ast.parse(text, mode="eval").body


def prepend(function: ast.FunctionDef, text: str) -> None:
    """Put these statements at the start of the function, after any docstring."""
    start = 0 if ast.get_docstring(function) is None else 1
    function.body[start:start] = ast.parse(text).body
