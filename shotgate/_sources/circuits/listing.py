"""A circuit as plain data, whichever format it came in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MEASURE, RESET, BARRIER, SET, COPY = "measure", "reset", "barrier", "set", "copy"


class Step(NamedTuple):
    """A Guppy gate with its angles in half-turns, or one of the names above.

    Qubits and bits are numbered through all their registers in order. `set` gives its bit its one value, and `copy`
    gives its second bit the value of its first.
    """

    name: str
    qubits: tuple[int, ...] = ()
    values: tuple[float, ...] = ()
    bits: tuple[int, ...] = ()
    # Its statement's line, if it comes from a file.
    line: int = 0


class Conditional(NamedTuple):
    """Steps that run only if these bits, the lowest first, spell the value."""

    bits: tuple[int, ...]
    value: int
    steps: Sequence["Step | Conditional"]


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A circuit's registers, each with its width, and what it does."""

    quantum: Mapping[str, int]
    classical: Mapping[str, int]
    steps: Sequence[Step | Conditional]
    # For a qubit that ends on another's wire, that wire.
    ending_on: Mapping[int, int] = field(default_factory=dict)
    # The line that declares each register, if they come from a file.
    declared_at: Mapping[str, int] = field(default_factory=dict)

    @property
    def measures(self) -> bool:
        """Whether any step measures. A circuit that doesn't is a subroutine."""
        return any(step.name == MEASURE for step in flattened(self.steps))


def flattened(steps: Iterable[Step | Conditional]) -> Iterator[Step]:
    """Every step, conditional or not."""
    for step in steps:
        yield from flattened(step.steps) if isinstance(step, Conditional) else [step]


def at_line(step: Step | Conditional, line: int) -> Step | Conditional:
    """The step, knowing its statement's line."""
    if isinstance(step, Conditional):
        return step._replace(steps=[at_line(each, line) for each in step.steps])
    return step._replace(line=line)
