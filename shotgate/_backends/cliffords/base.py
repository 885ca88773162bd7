"""What the Clifford backends share: getting a program's circuit, and following its retry loops far enough."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Backend, Declined
from shotgate._backends.states.branch import left_no_state
from shotgate._circuit.circuit import UNFINISHED, Circuit
from shotgate._circuit.coins import Coins, as_float
from shotgate._circuit.logic import Bit
from shotgate._errors import CannotFollow, ProgramPanicked
from shotgate._lifting.programs import FIRST_ATTEMPTS, circuit_for, lifted_or_none, require_no_panic
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.outcomes import PANIC
from shotgate._model.program import Program
from shotgate._quantum.gates import clifford_images
from shotgate._simulate.frames.branches import AllBranches
from shotgate._simulate.frames.registers import PreparedCircuit, Start, prepared
from shotgate._simulate.merging.walk import MOST_LEFT_OUT

# `given` must accept this many times what is left, or that could matter among the accepted shots.
RARE_GIVEN = 10**6
_MOST_ATTEMPTS = 400
# States and operators are called exact, so an angle may be off by no more than doubles make it.
_ROUNDING = 1e-12
_SAMPLE_INSTEAD = "Checks on its outcomes, in any basis, are sampled at any width. Or test a smaller instance."


class Unsuited(Exception):
    """The question is one for amplitudes, such as the distance from a state that is no stabilizer state."""


class Branched(NamedTuple):
    """A program's own circuit, that circuit with its inputs, and all the branches of the second."""

    own: Circuit
    prepared: PreparedCircuit
    run: AllBranches


class CliffordBackend(Backend):
    """Runs the lifted circuit as Pauli frames over coins. Its cost is infinite for a program that isn't Clifford."""

    exact = True
    needs: ClassVar[tuple[type[Need], ...]]

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return isinstance(need, self.needs) and experiment.noise is None

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        return cost_model.TABLEAU_SETUP + frames_cost(experiment.program)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        if (cost := self.cost(experiment, need, math.inf)) == math.inf:
            raise Declined("it isn't a Clifford program whose branches can all be followed at once")
        try:
            if cost > cost_model.INSISTENT_ALLOWANCE:
                raise CannotFollow(f"Following its branches would take about {cost:,.0f} s.")
            return self.answer(experiment, need)
        except Unsuited as reason:
            raise Declined(str(reason)) from None
        except CannotFollow as error:
            raise self.refusal(error) from None

    def refusal(self, error: CannotFollow) -> Declined:
        """The refusal for a Clifford program that is past a limit, with advice on the checks that would work."""
        told = CannotFollow(error.message, help=_SAMPLE_INSTEAD, location=error.location, field=("type",))
        return Declined("its branches can't all be followed", error=told)

    @abstractmethod
    def answer(self, experiment: Experiment, need: Need) -> Evidence:
        """The evidence for the need. Raises Unsuited to leave it to another backend, or CannotFollow past a limit."""


def frames_cost(program: Program, rounding: float = _ROUNDING) -> float:
    """Modelled seconds to follow all the program's branches.

    Infinite if the program isn't Clifford to within `rounding`, can't be lifted, or reads the shot number.
    """
    circuit = None if program.binary.traits.reads_shot_number else lifted_or_none(program)
    return math.inf if circuit is None else circuit_cost(circuit, rounding)


def circuit_cost(circuit: Circuit, rounding: float = _ROUNDING) -> float:
    """Modelled seconds to follow all the circuit's branches. Infinite if it isn't Clifford to within `rounding`."""
    gates = {step.operation[::2] for step in circuit.quantum_steps if step.operation.angles}
    if not circuit.is_clifford or not all(clifford_images(*gate, rounding) for gate in gates):
        return math.inf
    collapses = len(circuit.measurements) + circuit.width
    return cost_model.FRAME_STEP * len(circuit.steps) + cost_model.TABLEAU_ENTRY * collapses * circuit.width**2


def branched(
    experiment: Experiment, starts: Sequence[Start], measured: Sequence[int] = (), coins: Coins | None = None
) -> Branched:
    """Run every branch of a subroutine, with each borrowed qubit starting as `starts` says.

    `measured` are the places, among the qubits of all its registers, of those to measure at the end.
    """
    # One basis input has this share of the probability, and its loops too must be followed to their ends.
    share = 0.5 ** sum(start in (Start.EITHER, Start.ENTANGLED) for start in starts)

    def follow(circuit: Circuit) -> tuple[Branched, AllBranches]:
        ready = prepared(circuit, starts, measured)
        return Branched(circuit, ready, run := AllBranches(ready.circuit, coins)), run

    return unrolled(experiment, follow, MOST_LEFT_OUT * share)


def unrolled[Found](
    experiment: Experiment, follow: Callable[[Circuit], tuple[Found, AllBranches]], most_left: float = MOST_LEFT_OUT
) -> Found:
    """Call `follow` on the experiment's circuit, with its retry loops unrolled far enough, and return its result.

    Far enough means that shots which are still retrying have a probability of at most `most_left`.
    """
    attempts = FIRST_ATTEMPTS
    while True:
        found, run = follow(circuit_for(experiment, attempts=attempts))
        if (left := as_float(run.coins.chance(run.unfinished))) <= most_left:
            return found
        # What is left falls by about the same factor with each attempt.
        needed = attempts * math.log(most_left or math.ulp(0)) / math.log(left) if left < 0.99 else 4 * attempts
        more = min(math.ceil(needed) + 2, 10 * attempts, _MOST_ATTEMPTS)
        if more == attempts or circuit_cost(run.circuit, 1e-9) * more / attempts > cost_model.BRANCHES_ALLOWANCE:
            raise _endless(run, attempts, left)
        attempts = more


def _endless(run: AllBranches, attempts: int, left: float) -> CannotFollow:
    stacks = (end.stack for end, _ in run.endings if end.ending == UNFINISHED)
    location = next((frame.location for stack in stacks for frame in stack if frame.is_users), None)
    return CannotFollow(
        f"A loop is still repeating after {attempts} attempts in {left:.2g} of shots.", location=location
    )


def require_no_panics(experiment: Experiment, run: AllBranches, given: Sequence[Bit] = (), words: str = "") -> None:
    """Raise the program's panic, with `words` added to its message, if a branch that meets `given` reaches one."""
    for end, where in run.endings:
        if end.ending == PANIC and run.coins.is_possible(where, *given):
            try:
                require_no_panic(experiment, end)
            except ProgramPanicked as error:
                error.message += words
                raise


def early_endings(run: AllBranches) -> Bit:
    """A bit that is true on the branches that exit or panic."""
    return run.coins.logic.xor(run.completed ^ 1, run.unfinished)


def record_on(found: Branched, ones: frozenset[Bit]) -> bytes:
    """The results of the program's own measurements, on the branch where just the coins in `ones` are 1."""
    return found.run.shot(ones, found.own).record


def require_finished(experiment: Experiment, found: Branched) -> None:
    """Raise if some branch panics or exits, and so leaves no state."""
    require_no_panics(experiment, found.run)
    if (ones := found.run.coins.simplest(early_endings(found.run))) is not None:
        shot = found.run.shot(ones, found.own)
        raise left_no_state(shot.shot, shot.record)
