"""The backend that gives a program's state on each branch of its measurements."""

import functools
from collections.abc import Iterator

from shotgate._backends.base import Backend
from shotgate._backends.branch_following import Follower
from shotgate._backends.noisy_branches import noisy_branches
from shotgate._errors import Location
from shotgate._model.amplitudes import Amplitudes
from shotgate._model.branches import Branch, Branches, CannotFollow, NeedBranches, Route
from shotgate._model.circuit import Record
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.program import Program
from shotgate._selene.replaying import Script, replayer_for
from shotgate._selene.traits import OUTPUTS_STATE


def _line_of(program: Program, record: Record, operation: int) -> Location | None:
    """The user's own line, or else the innermost that is in a library's file and not in Guppy's."""
    calls = replayer_for(program).lines_of(Script(record), operation)
    others = (each for each in calls if each.file.suffix == ".py" and "guppylang" not in each.file.parts)
    return program.first_own(calls) or next(others, None)


class StateOnBranches(Backend):
    """Applies the operations of each branch to whatever inputs a check chooses."""

    exact = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return isinstance(need, NeedBranches)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        program, last_chances = experiment.program, dict[int, float]()

        # It refuses only when it is asked to follow, as a check that can sample still needs the registers.
        def follow(start: Amplitudes, route: Route) -> Iterator[Branch]:
            if (reason := program.binary.traits.irreproducible) not in (None, OUTPUTS_STATE):
                hint = "Check its outcomes instead."
                raise CannotFollow(f"The program's state can't be followed: {reason}.", help=hint, field=("type",))
            if experiment.noise:
                return noisy_branches(experiment, start, route)
            return Follower(experiment, route, last_chances).branches(start)

        line_of = functools.partial(_line_of, program)
        return Branches(registers=program.registers, identity=program.identity, follow=follow, line_of=line_of)
