"""What a program does to its qubits, on each branch of its measurements."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shotgate._errors import Location, ProgramPanicked, ShotgateError
from shotgate._model.amplitudes import Amplitudes, Indices
from shotgate._model.circuit import Record
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Need
from shotgate._model.outcomes import Shot
from shotgate._model.registers import Form, Register
from shotgate._stats.evidence import Floats


class CannotFollow(ShotgateError):
    """The program's state can't be had, though it may still be sampled."""


class TooManyBranches(CannotFollow):
    """Following every branch would cost too much."""


class PanickedOnInput(ProgramPanicked):
    """A panic, with the index of an input that leads to it."""

    index = 0


@dataclass(frozen=True, kw_only=True)
class NeedBranches(Need):
    """What the program does to any state of its registers: Branches."""

    form: Form = "marked"


@dataclass(frozen=True, kw_only=True)
class Route:
    """Which branches to follow, and how far."""

    # None follows every branch. Otherwise each input follows one, which is drawn fairly for the last input.
    generator: np.random.Generator | None = None
    # In place of a fair draw: the result to take wherever it is possible.
    preferred: int | None = None
    # Read the qubits of this `state_output`, and not the registers.
    tag: str | None = None
    # With a `tag`: stop there, as nothing that the shot reports is needed.
    stops_at_tag: bool = False
    # Leave the qubits that are discarded last in the state, where they would otherwise split it into branches.
    keeps_discarded: bool = False


class Discard(NamedTuple):
    """A qubit that was let go unmeasured, with the chance that it was 1 on each of the inputs that got that far."""

    inputs: Indices
    chances: Floats
    record: Record
    # The operation that resets its wire. None if nothing does.
    operation: int | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Branch:
    """One result for every measurement, and for every discarded qubit that was as good as measured."""

    record: Record
    # Whether a discarded qubit could have gone another way.
    unseen: bool
    # The inputs that can take this branch. Each one's chance of it is its share times `mass`, which may be tiny.
    inputs: Indices
    shares: Floats
    mass: float
    # The qubits that are read are numbered from 0. `width` is how many they are, or None if they weren't reached.
    state: Amplitudes
    width: int | None
    shot: Shot
    # Those that weren't certainly 0.
    discards: tuple[Discard, ...]
    # How many qubits were let go unmeasured after a gate, whether they were 0 or not.
    let_go: int = 0
    # Modelled seconds to follow it: for any number of inputs, and for each one.
    fixed_cost: float
    input_cost: float

    def name(self) -> str:
        """A phrase that says which branch this is. Empty if the program measures nothing."""
        return record_phrase(self.record)


def record_phrase(record: Record) -> str:
    """The words for these measurement results, to follow an input in a witness."""
    return f", when the measurements give {''.join(map(str, record))}" if record else ""


@dataclass(kw_only=True, eq=False)
class Branches(Evidence):
    """A program that can be applied to any state of its borrowed registers, whose qubits are numbered from 0."""

    registers: tuple[Register, ...]
    # That of its Program.
    identity: str = ""
    # Raises TooManyBranches, perhaps after giving some.
    follow: Callable[[Amplitudes, Route], Iterator[Branch]]
    # The line of one operation of the run that begins with a record. None unless the Program was built with lines.
    line_of: Callable[[Record, int], Location | None]


def empty_body(registers: tuple[Register, ...]) -> Branches:
    """A subroutine that takes these registers and does nothing."""

    def follow(start: Amplitudes, route: Route) -> Iterator[Branch]:
        yield Branch(
            record=b"",
            unseen=False,
            inputs=np.arange(start.inputs),
            shares=np.ones(start.inputs),
            mass=1.0,
            state=start.copy(),
            width=sum(each.width for each in registers),
            shot=Shot(()),
            discards=(),
            fixed_cost=0.0,
            input_cost=0.0,
        )

    return Branches(registers=registers, follow=follow, line_of=lambda record, operation: None)
