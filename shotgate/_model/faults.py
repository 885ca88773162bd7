"""Faults, the paths that they lie on, and what a sweep over them finds."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from shotgate._errors import Location, ShotgateError
from shotgate._model.circuit import Kind, Noiseless, Operation, Record, ReplayedPath
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Need
from shotgate._model.lines import CallStack
from shotgate._model.outcomes import Shot

COLLAPSING = (Kind.RESET, Kind.MEASURE)
# Where results can't all be followed, a set that does harm in this share of its shots must be found.
HARMFUL_SHARE = 0.1
# No code that can be simulated corrects more, and counting the sets would itself be slow.
MOST_FAULTS = 16


class Fault(NamedTuple):
    """What goes wrong at one operation of a path: a Pauli before a gate, or a flip of a reset or a read-out."""

    operation: int
    # By its number in `_quantum/paulis.py`. A flip is 1.
    pauli: int


type FaultSet = tuple[Fault, ...]
# Shots, each with its probability.
type Chances = tuple[tuple[Shot, float], ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Route:
    """One path through a program: its operations, each with a digest that identifies it on every path through it."""

    operations: Sequence[Operation]
    places: Sequence[int]

    @cached_property
    def digest(self) -> int:
        """A hash of the whole path, which is equal for two routes only if their operations are."""
        return self.places[-1] if self.places else 0

    @cached_property
    def collapses(self) -> list[int]:
        """Where the measurements and the resets are among the operations."""
        return [index for index, operation in enumerate(self.operations) if operation.kind in COLLAPSING]

    def passes(self, other: "Route", operation: int) -> bool:
        """Whether this route is the same as the other, up to and including that operation of the other's."""
        return operation < len(self.places) and self.places[operation] == other.places[operation]


def route_through(operations: Sequence[Operation]) -> Route:
    """The Route for a list of operations that no plugin has logged. Its hashes can't be compared with the plugins'."""

    def place_after(before: int, operation: Operation) -> int:
        # As a tuple, a Noiseless operation equals the noisy one, which another branch may have in the same position.
        return hash((before, isinstance(operation, Noiseless), operation.kind.value, *operation[1:]))

    places = itertools.accumulate(operations, place_after, initial=0)
    return Route(operations=operations, places=list(places)[1:])


def route_of(circuit: ReplayedPath) -> Route:
    """The Route for a replayed path. Only its last hash, that of the whole path, can be compared with the plugins'."""
    places = route_through(circuit.operations).places
    return Route(operations=circuit.operations, places=[*places[:-1], circuit.digest][: len(places)])


@dataclass(frozen=True, kw_only=True)
class Harm:
    """A shot that went wrong, and sets of faults that each lead to it."""

    sets: Sequence[FaultSet]
    route: Route
    record: Record
    shot_number: int
    shot: Shot
    # What the program did, if it failed to end or to give an outcome: "hang", or "panic" and the message.
    breakdown: str | None = None
    # What is wrong with the distribution, where that is judged and no one shot is to blame.
    objection: str | None = None
    # For a path of a lifted circuit, the stack of each operation. They are empty unless the build has lines.
    stacks: Sequence[CallStack] | None = None


@dataclass(frozen=True, kw_only=True)
class FaultSweep:
    """What came of trying every set of up to `most` faults."""

    most: int
    sets: int
    fatal: int
    harms: Sequence[Harm]
    shots: int
    # Selene's sweeps count a set once for each path that it can lie on. This is how many paths there were.
    paths: int = 1
    # How many shots each set got. None if every measurement result was followed.
    repeats: int | None = None
    # False if it stopped at a fatal set, so that the counts are of what was tried until then.
    finished: bool = True
    # Whether one fault stood for all that flip the same bits, so that the counts are of sets of those.
    by_symptom: bool = False
    # From a lifted circuit: how many fatal sets have their faults at each list of stacks.
    fatal_stacks: Mapping[tuple[CallStack, ...], int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Search:
    """The settings of a fault sweep: how many faults, which shots are wrong, and how sure it must be."""

    most: int
    is_disallowed: Callable[[Shot], bool]
    # The chance of missing a set that does harm in a tenth of its shots, where results can't all be followed.
    alpha: float
    # The share of shots that count. The fewer do, the more repeats are worth making.
    counted: float = 1.0
    # Whether one fatal set is enough.
    stops_at_first: bool = False
    # For a need `of_distributions`, in place of `is_disallowed`: words on why one is fatal, or None if it isn't.
    objection: Callable[[Chances], str | None] | None = None


@dataclass(frozen=True, kw_only=True)
class NeedFaults(Need):
    """Asks what the program reports under each small set of faults. The answer is a FaultSweeps."""

    # The modelled seconds that a sweep may take.
    seconds: float
    # Whether each set is judged by its whole distribution, and not shot by shot.
    of_distributions: bool = False


@dataclass(kw_only=True, eq=False)
class FaultSweeps(Evidence):
    """Evidence that runs a fault sweep on request. Sweeps aren't made in advance, as the first fatal set makes larger
    sets needless.
    """

    # Tries single faults, then pairs, and so on, and gives the first sweep with a fatal set, or else the last.
    search: Callable[[Search], FaultSweep]


@dataclass(frozen=True, kw_only=True)
class Witness:
    """One fatal set of faults, and what followed."""

    faults: FaultSet
    harm: Harm
    # Completes a sentence whose subject is the faults, as in "gives the outcome 1".
    consequence: str
    # By the operation of each fault. Empty if there are no lines.
    stacks: Mapping[int, CallStack] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class FatalFaults:
    """Why a program isn't fault tolerant: its smallest witnesses, and the fatal places on the first one's path."""

    witnesses: Sequence[Witness]
    places: Sequence[Fault]
    harms: Sequence[Harm]
    # As in FaultSweep.
    fatal_stacks: Mapping[tuple[CallStack, ...], int] = field(default_factory=dict)
    # How many fatal sets have a fault at each of the user's lines, by the stack of that fault. Empty with no lines.
    by_line: Mapping[Location | None, Counter[CallStack]] = field(default_factory=dict)


def too_many_sets(most: int, sets: int, limit: str) -> ShotgateError:
    """The error for a sweep that would take too long."""
    count = f"{sets:,}" if sets < 10**15 else f"{Decimal(sets):.1e}"
    return ShotgateError(
        f"There are too many sets of faults to try them all: `faults: {most}` gives at least {count}.",
        help=f"Lower `faults`, or test a smaller gadget. {limit}.",
        field=("faults",),
    )
