"""Applying a program's native operations to any inputs, one branch of its measurements at a time.

Selene runs the program's classical code on each record, so a branch's operations are the ones that it really asks for.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from shotgate._errors import ProgramPanicked, ShotgateError
from shotgate._model.amplitudes import Amplitudes, Indices
from shotgate._model.branches import Branch, CannotFollow, Discard, PanickedOnInput, Route, TooManyBranches
from shotgate._model.circuit import Kind, Record
from shotgate._model.experiment import Experiment
from shotgate._model.registers import ENTERING, LEAVING, Mark
from shotgate._selene.failures import is_fatal
from shotgate._selene.replaying import LAUNCH_COST, MAX_OPERATIONS, Trace, replayer_for
from shotgate._stats.evidence import Floats

# A result or a branch that is less likely than this isn't followed, while all such come to less than the second.
_NEGLIGIBLE, _MOST_LEFT_OUT = 1e-13, 1e-10
# Modelled seconds for an operation, and for each amplitude that a two-qubit gate touches. Timed on a 2 GHz Xeon.
_OPERATION_COST, _AMPLITUDE_COST = 4e-5, 2e-8
# Modelled seconds for following every branch, with `method: auto` and with `exact`.
_ALLOWANCE, _EXACT_ALLOWANCE = 10.0, 40.0
# So few branches are always followed, since a sample of them would be about as many.
_FEW_BRANCHES = 128
# Up to this many measurements, all their records are replayed in one launch.
_PREFETCHED_BITS = 12
# A drawn branch is first guessed this far past the measurements that the last one made.
_GUESSED_AHEAD = 16
# While the program runs, a qubit is numbered as its wire is. Those that are yet to enter, or have left, wait out here.
_ENTERING, _LEFT = 1 << 20, 2 << 20


@dataclass(kw_only=True)
class _Path:
    """A branch as far as it has been followed."""

    state: Amplitudes
    inputs: Indices
    shares: Floats
    trace: Trace
    mass: float = 1.0
    # The next operation, the next mark, and how many qubits have entered and left.
    position: int = 0
    mark: int = 0
    entered: int = 0
    left: int = 0
    record: Record = b""
    # How often it could have gone another way.
    forks: int = 0
    # Wires that have had a gate since they were last reset or measured, and wires that hold a measured qubit.
    used: set[int] = field(default_factory=set)
    measured: set[int] = field(default_factory=set)
    unseen: bool = False
    # Once a qubit is taken to be dirty against the odds, the chances of later ones would be overstated.
    after_dirty: bool = False
    discards: tuple[Discard, ...] = ()
    let_go: int = 0
    # The state at the route's tag, with the inputs that it is for.
    tagged: tuple[Amplitudes, Indices, int] | None = None


class Follower:
    """Follows one route through a program, depth first."""

    def __init__(self, experiment: Experiment, route: Route, last_chances: dict[int, float]) -> None:
        self._experiment, self._route = experiment, route
        self._replayer = replayer_for(experiment.program)
        # Each measurement's chance of 1 when it was last met, to guess a record by. A wrong guess costs a launch.
        self._last_chances = last_chances
        self._draws: dict[int, float] = defaultdict(route.generator.random) if route.generator else {}
        self._left_out = 0.0
        if route.preferred is not None:
            # Only so many, or a loop that repeats until success would never end.
            [usual] = self._replayer.replay([b""])
            self._draws.update(dict.fromkeys(range(len(usual.record)), 1.0 - route.preferred))

    def branches(self, start: Amplitudes) -> Iterator[Branch]:
        """Each branch of the route, from these states of the borrowed registers."""
        state, width = start.copy(), sum(each.width for each in self._experiment.program.registers if each.borrowed)
        state.rename({qubit: _ENTERING + qubit for qubit in range(width)})
        stack = [
            _Path(state=state, inputs=np.arange(state.inputs), shares=np.ones(state.inputs), trace=self._trace(b""))
        ]
        spent = 0.0
        allowance = _EXACT_ALLOWANCE if self._experiment.method == "exact" else _ALLOWANCE
        for count, path in enumerate(self._ends(stack), 1):
            branch = self._finished(path)
            if self._route.generator is None:
                spent += (cost := branch.fixed_cost + branch.input_cost * len(branch.inputs))
                most = max(_FEW_BRANCHES, int(allowance / cost))
                # The first branch is the shortest, so if it forks this often there is no need to try the others.
                if (count == 1 and 1 << path.forks > most) or (count > _FEW_BRANCHES and spent > allowance):
                    raise _too_many(most)
                if count == 1 and len(path.record) <= min(path.forks + 1, _PREFETCHED_BITS):
                    self._replayer.replay(map(bytes, itertools.product((0, 1), repeat=len(path.record))))
            yield branch

    def _ends(self, stack: list[_Path]) -> Iterator[_Path]:
        while stack:
            if (forks := self._advance(path := stack.pop())) is None:
                yield path
                continue
            for fork in forks:
                fork.forks += len(forks) > 1
            # A loop that repeats until success is left by its shorter branch, before it is followed round again.
            stack += sorted(forks, key=lambda fork: -len(fork.trace.record))

    def _trace(self, record: Record) -> Trace:
        """A run that begins with these results."""
        ahead = range(len(record), len(self._last_chances) + _GUESSED_AHEAD) if self._route.generator else ()
        guess = bytes(self._draws[index] < self._last_chances.get(index, 0.5) for index in ahead)
        # A guess may be impossible, and send the program round a loop for ever.
        for script in dict.fromkeys([record + guess, record]):
            [trace] = self._replayer.replay([script])
            if trace.followed:
                return trace
        raise CannotFollow(
            f"A branch of the program can't be followed: it doesn't end within {MAX_OPERATIONS:,} operations.",
            help="Look for an endless loop, or test a smaller instance.",
            detail=trace.failure.message if trace.failure else None,
        )

    def _advance(self, path: _Path) -> list[_Path] | None:
        """Go on to the next collapse, and give the paths that it leads to. None at the end of the program."""
        operations, marks = path.trace.circuit.operations, path.trace.marks
        while True:
            while path.mark < len(marks) and marks[path.mark].position <= path.position:
                self._meet(path, marks[path.mark])
                path.mark += 1
            if path.tagged and self._route.stops_at_tag:
                return None
            if path.position == len(operations):
                break
            kind, wires, angles = operation = operations[path.position]
            path.position += 1
            if kind is Kind.MEASURE:
                return self._measure(path, wires[0])
            if kind is Kind.RESET:
                if (forks := self._discard(path, wires[0], path.position - 1)) is not None:
                    return forks
            elif not math.isfinite(sum(angles)):
                raise ShotgateError("A gate's angle isn't a number.", help="Look for a division by zero.")
            else:
                path.state.apply(operation)
                (path.measured if _restores_result(path) else path.used).update(wires)
        if not self._route.keeps_discarded and not path.trace.shot.ending:
            for wire in sorted(path.used | path.measured):
                if (forks := self._discard(path, wire, None)) is not None:
                    return forks
        return None

    def _meet(self, path: _Path, mark: Mark) -> None:
        if mark.tag == ENTERING:
            path.state.rename({_ENTERING + path.entered + index: wire for index, wire in enumerate(mark.wires)})
            path.entered += len(mark.wires)
            path.used.update(mark.wires)
        elif mark.tag == LEAVING:
            path.state.rename({wire: _LEFT + path.left + index for index, wire in enumerate(mark.wires)})
            path.left += len(mark.wires)
            path.used.difference_update(mark.wires)
            path.measured.difference_update(mark.wires)
        elif mark.tag == self._route.tag:
            if sum(each.tag == mark.tag for each in path.trace.marks) > 1:
                message = f"The program outputs the state `{mark.tag}` more than once in a shot."
                raise ShotgateError(message, help="Give each `state_output` a tag of its own.", field=("tag",))
            path.tagged = _numbered(path.state, mark.wires), path.inputs, len(mark.wires)

    def _measure(self, path: _Path, wire: int) -> list[_Path]:
        index, chances = len(path.record), path.state.chances(wire)
        self._last_chances[index] = _rounded(chances[1, -1])
        forks = []
        for result, fork in self._fork(path, wire, chances, self._draws[index] if self._route.generator else None):
            fork.record += bytes([result])
            if fork.trace.record[index] != result:
                fork.trace = self._trace(fork.record)
                if fork.trace.circuit.shared_measurements(path.trace.circuit) <= index:
                    raise ShotgateError("The program doesn't repeat itself on the same measurement results.")
            forks.append(fork)
        return forks

    def _discard(self, path: _Path, wire: int, operation: int | None) -> list[_Path] | None:
        """Letting go of a qubit that is entangled, or that depends on the input, is a measurement that nobody sees."""
        if wire not in path.used and wire not in path.measured:
            return None
        chances = path.state.chances(wire)
        path.let_go += wire in path.used
        if wire in path.used and not path.after_dirty and chances[1].max() > _NEGLIGIBLE:
            path.discards += (Discard(path.inputs, chances[1], path.record, operation),)
        forks = None
        if not path.state.forget(wire):
            generator, forks = self._route.generator, []
            for result, fork in self._fork(path, wire, chances, generator.random() if generator else None):
                fork.state.forget(wire)
                fork.unseen |= bool(chances.max(axis=1).min() > _NEGLIGIBLE)
                fork.after_dirty |= bool(result and chances[1].max() < 0.5)
                forks.append(fork)
        for each in forks or [path]:
            each.used.discard(wire)
            each.measured.discard(wire)
        return forks

    def _fork(self, path: _Path, wire: int, chances: Floats, draw: float | None) -> Iterator[tuple[int, _Path]]:
        """A path for each result that is to be followed, the likeliest last."""
        possible = chances > _NEGLIGIBLE
        if draw is not None:
            # Inputs on which the drawn result is impossible go the other way, so that none is left untried.
            drawn = int(draw < _rounded(chances[1, -1]) or not possible[0, -1])
            possible[1 - drawn] = ~possible[drawn]
        for result in np.argsort((chances * path.shares).max(axis=1), kind="stable").tolist():
            if not len(kept := np.flatnonzero(possible[result])):
                continue
            shares = (path.shares * chances[result])[kept]
            mass = path.mass * shares.max()
            if draw is None and mass < _NEGLIGIBLE:
                self._left_out += mass
                if self._left_out > _MOST_LEFT_OUT:
                    raise _too_many(None)
                continue
            state = path.state.copy(kept)
            state.collapse(wire, result)
            fork = replace(path, state=state, inputs=path.inputs[kept], shares=shares / shares.max(), mass=mass)
            fork.used, fork.measured = path.used - {wire}, path.measured | {wire}
            yield result, fork

    def _finished(self, path: _Path) -> Branch:
        trace, program, route = path.trace, self._experiment.program, self._route
        stopped = bool(path.tagged and route.stops_at_tag)
        if trace.failure and not stopped and is_fatal(trace.failure, counts_panics=self._experiment.counts_panics):
            error = trace.failure.error(program)
            if isinstance(error, ProgramPanicked):
                error = PanickedOnInput(error.message, help="Fix the cause.", location=error.location)
                error.index = int(path.inputs[0])
            raise error
        state, width = path.state, None
        if path.tagged:
            state, inputs, width = path.tagged
            state = state.copy(np.searchsorted(inputs, path.inputs))
        elif route.tag is None and not trace.shot.ending:
            state, width = _numbered(state, tuple(range(_LEFT, _LEFT + path.left))), path.left
        return Branch(
            record=path.record,
            unseen=path.unseen,
            inputs=path.inputs,
            shares=path.shares,
            mass=path.mass,
            state=state,
            width=width,
            shot=trace.shot,
            discards=path.discards,
            let_go=path.let_go,
            fixed_cost=LAUNCH_COST + _OPERATION_COST * path.position,
            input_cost=_AMPLITUDE_COST * path.state.work / len(path.inputs),
        )


def _numbered(state: Amplitudes, qubits: tuple[int, ...]) -> Amplitudes:
    """A copy in which these qubits are numbered from 0, and every other is below 0."""
    copy = state.copy()
    copy.rename({qubit: -1 - qubit for qubit in copy.qubits} | {qubit: index for index, qubit in enumerate(qubits)})
    return copy


def _rounded(chance: float) -> float:
    return 0.0 if chance <= _NEGLIGIBLE else min(float(chance), 1.0)


def _restores_result(path: _Path) -> bool:
    """Whether the last gate ends a `project_z`, which measures, takes a fresh qubit and flips it to the result."""
    if path.position < 3 or path.record[-1:] != b"\1":
        return False
    measure, reset, flip = path.trace.circuit.operations[path.position - 3 : path.position]
    is_flip = flip.kind is Kind.RXY and math.isclose(abs(flip.angles[0]), math.pi)
    return is_flip and measure.kind is Kind.MEASURE and reset.kind is Kind.RESET and reset.wires == flip.wires


def _too_many(most: float | None) -> TooManyBranches:
    limit = f": the limit for a program of this size is {most:,.0f}" if most else ""
    return TooManyBranches(
        f"The program has too many branches of measurement results to follow them all{limit}.",
        help="Test a smaller instance, or use `method: auto`, which samples them.",
        field=("method",),
    )
