"""The backend for Clifford programs that have no Clifford circuit: it replays them branch by branch, on Stim's tableau.

They can't be lifted, or they have other gates on branches that never happen. `_backends/cliffords/` serves the rest.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import stim

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Backend, Declined, declining
from shotgate._backends.cliffords.base import frames_cost
from shotgate._backends.states.branch_walk import BranchWalk, WalkedPath, require_repeatable, require_single
from shotgate._backends.states.readings import sample_for_panics
from shotgate._backends.states.selecting import QubitSelector, nothing_met
from shotgate._errors import CannotFollow
from shotgate._model.circuit import Kind, Operation, Record
from shotgate._model.coverage import EVERY_RESULT
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.registers import ENTERING, LEAVING, Mark
from shotgate._model.state_questions import (
    Expectations,
    Fidelity,
    NeedExpectations,
    NeedFidelity,
    NeedOnQubits,
    ReadQubits,
)
from shotgate._quantum.bit_order import starting_bits
from shotgate._quantum.gates import clifford_images
from shotgate._selene.failures import is_fatal
from shotgate._selene.replaying import replayer_for
from shotgate._simulate.frames.references import gate_tableau

# A tableau takes memory as the square of its qubits: 32 MB for this many.
_MOST_QUBITS = 8192
# The values are called exact, so an angle may be off by no more than doubles make it.
_ROUNDING = 1e-12


class Stabilizers(Backend):
    """Answers for expectations, and for the stabilizers of a state."""

    exact = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        wanted = (
            not need.qubits.measured
            if isinstance(need, NeedExpectations)
            else isinstance(need, NeedFidelity) and need.vector is None
        )
        return wanted and experiment.noise is None and frames_cost(experiment.program) == math.inf

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        [trace] = replayer_for(experiment.program).replay([b""])
        return cost_model.TABLEAU_SETUP + cost_model.TABLEAU_OPERATION * len(trace.circuit.operations)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        assert isinstance(need, NeedExpectations | NeedFidelity)
        selector = QubitSelector(need.qubits, experiment.program.registers)
        with declining():
            require_repeatable(experiment.program)
            states = _TableauWalk(experiment, need.qubits).states(selector)
            found = _expectations(need, states) if isinstance(need, NeedExpectations) else _fidelity(need, states)
        if need.qubits.tag and need.qubits.given is None:
            _look_for_later_panics(experiment, need)
        found.accepted, found.coverage = selector.accepted, EVERY_RESULT
        return found


def _look_for_later_panics(experiment: Experiment, need: NeedOnQubits) -> None:
    """A state is read at its tag, and the program may panic after that. Raises if it does."""
    try:
        for path in _TableauWalk(experiment, ReadQubits()).paths():
            if (failure := path.trace.failure) and is_fatal(failure, counts_panics=experiment.counts_panics):
                raise failure.error(experiment.program)
    except (Declined, CannotFollow):
        sample_for_panics(experiment, need)


@dataclass(kw_only=True)
class _TableauPath(WalkedPath):
    simulator: Any
    # Each wire's qubit in the tableau. One that is reset while it is entangled stays there, and its wire gets another.
    qubits: dict[int, int] = field(default_factory=dict)
    allocated: int = 0
    entered: int = 0
    left: tuple[int, ...] = ()
    # The state at the tag that is read, and its qubits there.
    tagged: tuple[Any, list[int]] | None = None

    def qubit(self, wire: int) -> int:
        if wire not in self.qubits:
            if self.allocated == _MOST_QUBITS:
                raise Declined(f"it uses more than {_MOST_QUBITS:,} qubits in all")
            self.qubits[wire], self.allocated = self.allocated, self.allocated + 1
        return self.qubits[wire]


class _TableauState(NamedTuple):
    """A branch that meets `given`: its chance, its state and the qubits that are read."""

    record: Record
    chance: float
    simulator: Any
    read: list[int]

    def pauli(self, letters: str) -> Any:
        product = stim.PauliString(max(self.read) + 1)
        for qubit, letter in zip(self.read, letters, strict=True):
            product[qubit] = letter
        return product


@functools.lru_cache(maxsize=1024)
def _tableau(kind: Kind, angles: tuple[float, ...]) -> stim.Tableau:
    if clifford_images(kind, angles, _ROUNDING) is None:
        raise Declined("it has a gate that isn't a Clifford gate")
    return gate_tableau(kind, angles)


class _TableauWalk(BranchWalk[_TableauPath]):
    def __init__(self, experiment: Experiment, qubits: ReadQubits) -> None:
        super().__init__(experiment.program)
        self._experiment, self._read = experiment, qubits
        borrowed = (register for register in experiment.program.registers if register.borrowed)
        self._start = starting_bits(borrowed, experiment.endian)
        self._ended = self._most = 0

    def paths(self) -> Iterator[_TableauPath]:
        trace = self.trace(b"")
        branch_cost = cost_model.LAUNCH + cost_model.TABLEAU_OPERATION * len(trace.circuit.operations)
        self._most = max(1, int(cost_model.BRANCHES_ALLOWANCE / branch_cost))
        for path in self.ends(_TableauPath(trace=trace, simulator=stim.TableauSimulator())):
            self._ended += 1
            yield path

    def states(self, selector: QubitSelector) -> Iterator[_TableauState]:
        for path in self.paths():
            if state := self._state(path, selector):
                yield state
        if not selector.met:
            raise nothing_met()

    def _state(self, path: _TableauPath, selector: QubitSelector) -> _TableauState | None:
        failure, stopped = path.trace.failure, path.tagged and self._read.given is None
        if failure and not stopped and is_fatal(failure, counts_panics=self._experiment.counts_panics):
            raise failure.error(self._experiment.program)
        selector.seen += path.mass
        reached = path.tagged is not None if self._read.tag else not path.trace.shot.ending
        if not selector.admits(path.trace.shot, path.record, reached=reached):
            return None
        simulator, read = path.tagged or (path.simulator, [path.left[place] for place in selector.read])
        chance = path.mass
        for place, bit in selector.required_bits():
            if (mean := simulator.peek_z(path.left[place])) == 2 * bit - 1:
                return None
            simulator.postselect_z(path.left[place], desired_value=bool(bit))
            chance *= 1 if mean else 0.5
        selector.met += chance
        return _TableauState(path.record, chance, simulator, read)

    def apply(self, path: _TableauPath, gate: Operation) -> None:
        path.simulator.do_tableau(_tableau(gate.kind, gate.angles), list(map(path.qubit, gate.wires)))

    def reset(self, path: _TableauPath, wire: int) -> None:
        if path.simulator.peek_z(qubit := path.qubit(wire)):
            path.simulator.reset_z(qubit)
        elif self._read.tag and self._read.given:
            # A later result may reveal how it collapsed, which the state at the tag would have to reflect.
            raise Declined("it resets a qubit that is in superposition")
        else:
            del path.qubits[wire]

    def measure(self, path: _TableauPath, wire: int) -> Iterator[tuple[int, _TableauPath]]:
        if mean := path.simulator.peek_z(qubit := path.qubit(wire)):
            yield int(mean < 0), path
            return
        # The first path to end is the shortest, so if that one forks this often there is no need to try the others.
        if (self._ended or 2 << path.forks) > self._most:
            raise Declined("it has too many branches to follow")
        for result in (0, 1):
            fork = replace(path, simulator=path.simulator.copy(), qubits=dict(path.qubits), mass=path.mass / 2)
            fork.simulator.postselect_z(qubit, desired_value=bool(result))
            yield result, fork

    def meet(self, path: _TableauPath, mark: Mark) -> bool:
        qubits = list(map(path.qubit, mark.wires))
        if mark.tag == ENTERING:
            bits = self._start[path.entered : path.entered + len(qubits)]
            path.simulator.x(*(qubit for qubit, bit in zip(qubits, bits, strict=True) if bit == "1"))
            path.entered += len(qubits)
        elif mark.tag == LEAVING:
            path.left += tuple(map(path.qubits.pop, mark.wires))
        elif mark.tag == self._read.tag:
            require_single(path.trace, mark.tag)
            path.tagged = path.simulator.copy(), qubits
            return self._read.given is None
        return False


def _expectations(need: NeedExpectations, states: Iterable[_TableauState]) -> Expectations:
    totals, met = dict.fromkeys(need.paulis, 0.0), 0.0
    for state in states:
        need.require_width(len(state.read))
        met += state.chance
        for letters in totals:
            totals[letters] += state.chance * state.simulator.peek_observable_expectation(state.pauli(letters))
    return Expectations(values={letters: total / met for letters, total in totals.items()})


def _fidelity(need: NeedFidelity, states: Iterable[_TableauState]) -> Fidelity:
    answers = []
    for state in states:
        need.require_width(len(state.read))
        paulis = [sign * state.pauli(letters) for sign, letters in need.stabilizers]
        means = list(map(state.simulator.peek_observable_expectation, paulis))
        # A tagged state is shared with the other branches that came from it.
        simulator, inside = state.simulator.copy(), 1.0
        for pauli in paulis:
            inside *= (1 + simulator.peek_observable_expectation(pauli)) / 2
            if not inside:
                break
            simulator.postselect_observable(pauli)
        answers.append(
            Fidelity(shortfall=1 - inside, width=len(state.read), record=state.record, stabilizer_means=means)
        )
    return max(answers, key=lambda answer: answer.shortfall)
