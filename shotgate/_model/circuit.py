"""The native operations of one run of a program."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

# The result of each measurement in a shot, one byte each, in the order that the emulator made them.
type Record = bytes


class Kind(Enum):
    """Selene's native operations. Allocating a qubit shows as a reset of its wire."""

    RXY = auto()
    RZ = auto()
    RZZ = auto()
    RPP = auto()
    RESET = auto()
    MEASURE = auto()


class Operation(NamedTuple):
    """One native operation. Angles are in radians: theta, then for RXY and RPP the axis phi."""

    kind: Kind
    wires: tuple[int, ...]
    angles: tuple[float, ...] = ()


class Noiseless(Operation):
    """An operation whose noise is switched off, to see what that does. Only exact backends heed this."""

    __slots__ = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Circuit:
    """The operations of one path through a program, in the order that noise and the simulator meet them."""

    operations: tuple[Operation, ...]
    # Equal for two circuits only if the program asked for the same operations.
    digest: int
    # The digest as it stood at each measurement. It identifies that measurement on every path that reaches it.
    measurement_ids: tuple[int, ...]

    @cached_property
    def width(self) -> int:
        """The number of wires."""
        return 1 + max((wire for operation in self.operations for wire in operation.wires), default=0)

    @cached_property
    def gates(self) -> set[Operation]:
        """The distinct operations other than resets and measurements."""
        return {operation for operation in self.operations if operation.angles}

    @cached_property
    def measurements(self) -> tuple[int, ...]:
        """Where each measurement is among the operations."""
        return tuple(index for index, operation in enumerate(self.operations) if operation.kind is Kind.MEASURE)

    def shared_measurements(self, other: "Circuit") -> int:
        """How many measurements the two circuits make before their operations first differ."""
        if self.digest == other.digest:
            return len(self.measurement_ids)
        pairs = enumerate(zip(self.measurement_ids, other.measurement_ids, strict=False))
        shorter = min(len(self.measurement_ids), len(other.measurement_ids))
        return next((index for index, (ours, theirs) in pairs if ours != theirs), shorter)


def record_phrase(record: Record) -> str:
    """The words for these measurement results, to follow an input in a witness."""
    return f", when the measurements give {''.join(map(str, record))}" if record else ""
