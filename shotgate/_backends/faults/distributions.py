"""The backend that solves a program's whole distribution under each set of faults, from replays.

It is for programs whose circuits can't be had or followed.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Backend, Declined
from shotgate._backends.faults.injected import injection_cost, require_unrotated
from shotgate._backends.faults.solved_trials import with_fault
from shotgate._backends.outcomes.ideal_exact import QuestForecaster
from shotgate._backends.outcomes.result_tree import ResultTree
from shotgate._backends.reusing import answered
from shotgate._errors import PANICKED, ProgramPanicked, ShotgateError
from shotgate._model.circuit import ReplayedPath
from shotgate._model.coverage import EVERY_RESULT
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.faults import (
    Fault,
    FaultSet,
    FaultSweep,
    FaultSweeps,
    Harm,
    NeedFaults,
    Route,
    Search,
    route_of,
    route_through,
    too_many_sets,
)
from shotgate._model.program import Program
from shotgate._quantum.channels import paulis_at
from shotgate._selene.replaying import Replayer, Script, Trace, replayer_for
from shotgate._workers import inside


class SolvedFaults(Backend):
    """Puts each set of faults into the program's traces, and walks its tree of results."""

    exact = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return isinstance(need, NeedFaults) and need.of_distributions and experiment.noise is None

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        # To solve the program takes at least as long as a shot.
        return injection_cost(experiment, 1)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        assert isinstance(need, NeedFaults)
        require_unrotated(experiment)

        def sweep(search: Search) -> FaultSweep:
            return _Sweeper(experiment, search, need.seconds).until_fatal()

        return FaultSweeps(
            search=lambda search: answered(sweep, search, "solved faults", experiment, need.seconds),
            coverage=EVERY_RESULT,
        )


class _Faulting(Replayer):
    """Replays a program with these faults of `circuit` put in. A trace gets a fault if it has the same operations as
    `circuit` up to there.
    """

    def __init__(self, program: Program, circuit: ReplayedPath, faults: FaultSet) -> None:
        super().__init__(program)
        self._route, self._faults, self._edited = route_through(circuit.operations), faults, dict[int, ReplayedPath]()

    def run(self, scripts: Sequence[Script]) -> list[Trace]:
        traces = replayer_for(self.program).run(scripts)
        return [
            replace(trace, circuit=self._with_faults(trace.circuit)) if trace.followed else trace for trace in traces
        ]

    def _with_faults(self, circuit: ReplayedPath) -> ReplayedPath:
        if circuit.digest not in self._edited:
            operations, route = list(circuit.operations), route_through(circuit.operations)
            for index, pauli in reversed(self._faults):
                if route.passes(self._route, index):
                    operations[index : index + 1] = with_fault(operations[index], pauli)
            self._edited[circuit.digest] = replace(circuit, operations=tuple(operations))
        return self._edited[circuit.digest]


class _Sweeper:
    def __init__(self, experiment: Experiment, search: Search, seconds: float) -> None:
        self._experiment, self._search, self._seconds = experiment, search, seconds
        if reason := experiment.program.binary.traits.irreproducible:
            raise _unsolved(reason)
        self._replayer = replayer_for(experiment.program)
        self._routes: dict[int, Route] = {}

    def until_fatal(self) -> FaultSweep:
        """A further fault lies after the others, on a path that they may lead down."""
        [first] = self._replayer.replay([b""])
        before = self._seconds
        reached: list[tuple[FaultSet, list[Trace]]] = [((), self._solved(first, ())[1])]
        cost, sets, most, harms = before - self._seconds, 0, 0, list[Harm]()
        while most < self._search.most and not harms:
            most += 1
            count = sum(1 for _ in itertools.islice(self._next_sets(reached), int(self._seconds / cost) + 1))
            if count * cost > self._seconds:
                raise too_many_sets(self._search.most, sets + count, "A longer `timeout` allows more")
            further = []
            for faults, trace in self._next_sets(reached):
                harm, paths = self._solved(trace, faults)
                harms += [harm] if harm else []
                further.append((faults, paths))
                if harms and self._search.stops_at_first:
                    break
            sets, reached = sets + count, further
        return FaultSweep(most=most, sets=sets, fatal=len(harms), harms=harms, shots=0)

    def _route(self, trace: Trace) -> Route:
        if trace.circuit.digest not in self._routes:
            self._routes[trace.circuit.digest] = route_of(trace.circuit)
        return self._routes[trace.circuit.digest]

    def _next_sets(self, reached: Sequence[tuple[FaultSet, Sequence[Trace]]]) -> Iterator[tuple[FaultSet, Trace]]:
        for faults, paths in reached:
            seen = set[int]()
            for trace in paths:
                route = self._route(trace)
                for index in range(faults[-1].operation + 1 if faults else 0, len(route.operations)):
                    if route.places[index] not in seen:
                        seen.add(route.places[index])
                        yield from (
                            ((*faults, Fault(index, pauli)), trace) for pauli in paulis_at(route.operations[index])
                        )

    def _solved(self, trace: Trace, faults: FaultSet) -> tuple[Harm | None, list[Trace]]:
        """Any harm that these faults do, and the paths that may follow the last of them."""
        assert self._search.objection is not None
        program, route = self._experiment.program, self._route(trace)
        faulty = replace(program, replayer=_Faulting(program, trace.circuit, faults))
        harm = Harm(sets=[faults], route=route, record=trace.record, shot_number=0, shot=trace.shot)
        try:
            tree = ResultTree(replace(self._experiment, program=faulty), QuestForecaster())
            chances = tree.explore(self._seconds).weights
        except ProgramPanicked as panic:
            return replace(harm, breakdown=f"panic: {panic.message.removeprefix(f'{PANICKED}: ')}"), []
        except Declined as declined:
            raise _unsolved(declined.reason) from None
        self._seconds -= tree.spent * cost_model.KNOWN_TRACES_SHARE
        inside.pulse().count(1)
        paths = self._replayer.replay(path.record for path in tree.paths.values())
        paths = [path for path in paths if not faults or self._route(path).passes(route, faults[-1].operation)]
        objection = self._search.objection(tuple(chances.items())) if faults else None
        return replace(harm, objection=objection) if objection else None, paths


def _unsolved(reason: str) -> ShotgateError:
    return ShotgateError(
        f"`faults` on this check needs the exact distribution under each set, and {reason}.",
        help="Test a smaller gadget, allow a longer `timeout`, or put `faults` on `allowed_states`.",
        field=("faults",),
    )
