"""Applying a program to amplitudes, on all its branches or on a sample of them."""

from collections.abc import Callable, Iterator

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._backends.states.branch import Branch, Following
from shotgate._backends.states.branch_walk import require_repeatable
from shotgate._backends.states.noisy_branches import noisy_branches
from shotgate._backends.states.pure_branches import PureWalk
from shotgate._errors import TooManyBranches
from shotgate._model.experiment import Experiment
from shotgate._model.program import Program
from shotgate._model.state_questions import BRANCH_DETECT, MOST_STATE_QUBITS, NeedOnQubits
from shotgate._quantum.amplitudes import Amplitudes
from shotgate._selene.replaying import replayer_for
from shotgate._stats.bounds import draws_needed


class Branches:
    """A marked program that can be applied to any state of its borrowed registers, whose qubits are numbered from 0."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.registers = experiment, experiment.program.registers
        self._last_chances: dict[int, float] = {}

    def follow(self, start: Amplitudes, route: Following) -> Iterator[Branch]:
        """Each branch. Raises CannotFollow, or TooManyBranches, perhaps after giving some."""
        require_repeatable(self.experiment.program)
        if self.experiment.noise:
            return noisy_branches(self.experiment, start, route)
        return PureWalk(self.experiment, route, self._last_chances).branches(start)

    def all_or_drawn[Result](
        self, judge: Callable[[list[Following]], Result], need: NeedOnQubits
    ) -> tuple[Result, int]:
        """What `judge` makes of every branch, or else of a sample of them; and the size of that sample."""
        try:
            return judge([Following()]), 0
        except TooManyBranches:
            if self.experiment.method == "exact" or self.experiment.noise:
                raise
        count = draws_needed(need.share or BRANCH_DETECT, need.alpha)
        return judge(list(drawn_routes(count, np.random.default_rng(need.seed)))), count


def branches_of(program: Program) -> Branches:
    """What a marked Program does, with no noise."""
    return Branches(Experiment(program=program))


def amplitudes_cost(program: Program) -> float:
    """What one branch would cost if every qubit were entangled, which is the most that it can."""
    [trace] = replayer_for(program).replay([b""])
    size = 2.0 ** min(trace.circuit.width, 2 * MOST_STATE_QUBITS)
    return len(trace.circuit.operations) * (cost_model.AMPLITUDE_OPERATION + cost_model.AMPLITUDE * size)


def drawn_routes(count: int, generator: np.random.Generator) -> Iterator[Following]:
    """The branch with the most 0s, the one with the most 1s, and this many fair draws."""
    for preferred in (0, 1, *[None] * count):
        yield Following(generator=generator, preferred=preferred)
