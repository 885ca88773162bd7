"""Applying a program's operations to the amplitudes of any inputs, with no noise."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._backends.states.branch import Branch, Discard, Following
from shotgate._backends.states.branch_walk import NEGLIGIBLE, BranchWalk, WalkedPath, require_single, too_many_branches
from shotgate._errors import PanickedOnInput, ProgramPanicked
from shotgate._model.arrays import Indices
from shotgate._model.circuit import Kind, Operation, Record
from shotgate._model.experiment import Experiment
from shotgate._model.registers import ENTERING, LEAVING, Mark
from shotgate._quantum.amplitudes import Amplitudes
from shotgate._selene.failures import is_fatal
from shotgate._selene.replaying import Trace
from shotgate._stats.evidence import Floats

# So few branches are always followed, since a sample of them would be about as many.
_FEW_BRANCHES = 128
# Up to this many measurements, all their records are replayed in one launch.
_PREFETCHED_BITS = 12
# A drawn branch is first guessed this far past the measurements that the last one made.
_GUESSED_AHEAD = 16
# While the program runs, a qubit is numbered as its wire is. Those that are yet to enter, or have left, wait out here.
_ENTERING, _LEFT = 1 << 20, 2 << 20


@dataclass(kw_only=True)
class _PurePath(WalkedPath):
    state: Amplitudes
    inputs: Indices
    shares: Floats
    # How many qubits have entered and left.
    entered: int = 0
    left: int = 0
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


class PureWalk(BranchWalk[_PurePath]):
    """Follows one route through a program."""

    def __init__(self, experiment: Experiment, route: Following, last_chances: dict[int, float]) -> None:
        super().__init__(experiment.program)
        self._experiment, self._route = experiment, route
        self.skips_negligible = route.generator is None
        # Each measurement's chance of 1 when it was last met, to guess a record by. A wrong guess costs a launch.
        self._last_chances = last_chances
        self._draws: dict[int, float] = defaultdict(route.generator.random) if route.generator else {}
        if route.preferred is not None:
            # Only so many, or a loop that repeats until success would never end.
            [usual] = self.replayer.replay([b""])
            self._draws.update(dict.fromkeys(range(len(usual.record)), 1.0 - route.preferred))

    def branches(self, start: Amplitudes) -> Iterator[Branch]:
        """Each branch of the route, from these states of the borrowed registers."""
        state, width = start.copy(), sum(each.width for each in self._experiment.program.registers if each.borrowed)
        state.rename({qubit: _ENTERING + qubit for qubit in range(width)})
        first = _PurePath(
            state=state, inputs=np.arange(state.inputs), shares=np.ones(state.inputs), trace=self.trace(b"")
        )
        spent = 0.0
        allowance = (
            cost_model.EXACT_BRANCHES_ALLOWANCE if self._experiment.method == "exact" else cost_model.BRANCHES_ALLOWANCE
        )
        for count, path in enumerate(self.ends(first), 1):
            branch = self._finished(path)
            if self._route.generator is None:
                spent += (cost := branch.fixed_cost + branch.input_cost * len(branch.inputs))
                most = max(_FEW_BRANCHES, int(allowance / cost))
                # The first branch is the shortest, so if it forks this often there is no need to try the others.
                if (count == 1 and 1 << path.forks > most) or (count > _FEW_BRANCHES and spent > allowance):
                    raise too_many_branches(most)
                if count == 1 and len(path.record) <= min(path.forks + 1, _PREFETCHED_BITS):
                    self.replayer.replay(map(bytes, itertools.product((0, 1), repeat=len(path.record))))
            yield branch

    def trace(self, record: Record) -> Trace:
        if self._route.generator:
            ahead = range(len(record), len(self._last_chances) + _GUESSED_AHEAD)
            guess = bytes(self._draws[index] < self._last_chances.get(index, 0.5) for index in ahead)
            # A guess may be impossible, and send the program round a loop for ever.
            [trace] = self.replayer.replay([record + guess])
            if trace.followed:
                return trace
        return super().trace(record)

    def apply(self, path: _PurePath, gate: Operation) -> None:
        path.state.apply(gate)
        (path.measured if _restores_result(path) else path.used).update(gate.wires)

    def reset(self, path: _PurePath, wire: int) -> list[_PurePath] | None:
        return self._discard(path, wire, path.position - 1)

    def finish(self, path: _PurePath) -> list[_PurePath] | None:
        if not self._route.keeps_discarded and not path.trace.shot.ending:
            for wire in sorted(path.used | path.measured):
                if (forks := self._discard(path, wire, None)) is not None:
                    return forks
        return None

    def meet(self, path: _PurePath, mark: Mark) -> bool:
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
            require_single(path.trace, mark.tag)
            path.tagged = _numbered(path.state, mark.wires), path.inputs, len(mark.wires)
            return self._route.stops_at_tag
        return False

    def measure(self, path: _PurePath, wire: int) -> Iterator[tuple[int, _PurePath]]:
        index, chances = len(path.record), path.state.chances(wire)
        self._last_chances[index] = _rounded(chances[1, -1])
        return self._fork(path, wire, chances, self._draws[index] if self._route.generator else None)

    def _discard(self, path: _PurePath, wire: int, operation: int | None) -> list[_PurePath] | None:
        """Letting go of a qubit that is entangled, or that depends on the input, is a measurement that nobody sees."""
        if wire not in path.used and wire not in path.measured:
            return None
        chances = path.state.chances(wire)
        path.let_go += wire in path.used
        if wire in path.used and not path.after_dirty and chances[1].max() > NEGLIGIBLE:
            path.discards += (Discard(path.inputs, chances[1], path.record, operation),)
        forks = None
        if not path.state.forget(wire):
            generator, forks = self._route.generator, []
            for result, fork in self._fork(path, wire, chances, generator.random() if generator else None):
                fork.state.forget(wire)
                fork.unseen |= bool(chances.max(axis=1).min() > NEGLIGIBLE)
                fork.after_dirty |= bool(result and chances[1].max() < 0.5)
                forks.append(fork)
        for each in forks or [path]:
            each.used.discard(wire)
            each.measured.discard(wire)
        return forks

    def _fork(self, path: _PurePath, wire: int, chances: Floats, draw: float | None) -> Iterator[tuple[int, _PurePath]]:
        """A path for each result that is to be followed, the likeliest last."""
        possible = chances > NEGLIGIBLE
        if draw is not None:
            # Inputs on which the drawn result is impossible go the other way, so that none is left untried.
            drawn = int(draw < _rounded(chances[1, -1]) or not possible[0, -1])
            possible[1 - drawn] = ~possible[drawn]
        for result in np.argsort((chances * path.shares).max(axis=1), kind="stable").tolist():
            if not len(kept := np.flatnonzero(possible[result])):
                continue
            shares = (path.shares * chances[result])[kept]
            mass = path.mass * shares.max()
            state = path.state.copy(kept)
            state.collapse(wire, result)
            fork = replace(path, state=state, inputs=path.inputs[kept], shares=shares / shares.max(), mass=mass)
            fork.used, fork.measured = path.used - {wire}, path.measured | {wire}
            yield result, fork

    def _finished(self, path: _PurePath) -> Branch:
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
            fixed_cost=cost_model.LAUNCH + cost_model.AMPLITUDE_OPERATION * path.position,
            input_cost=cost_model.AMPLITUDE * path.state.work / len(path.inputs),
        )


def _numbered(state: Amplitudes, qubits: tuple[int, ...]) -> Amplitudes:
    """A copy in which these qubits are numbered from 0, and every other is below 0."""
    copy = state.copy()
    copy.rename({qubit: -1 - qubit for qubit in copy.qubits} | {qubit: index for index, qubit in enumerate(qubits)})
    return copy


def _rounded(chance: float) -> float:
    return 0.0 if chance <= NEGLIGIBLE else min(float(chance), 1.0)


def _restores_result(path: _PurePath) -> bool:
    """Whether the last gate ends a `project_z`, which measures, takes a fresh qubit and flips it to the result."""
    if path.position < 3 or path.record[-1:] != b"\1":
        return False
    measure, reset, flip = path.trace.circuit.operations[path.position - 3 : path.position]
    is_flip = flip.kind is Kind.RXY and math.isclose(abs(flip.angles[0]), math.pi)
    return is_flip and measure.kind is Kind.MEASURE and reset.kind is Kind.RESET and reset.wires == flip.wires
