"""The walk through a circuit's steps with all its branches, for any way of holding their states."""

import itertools
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from shotgate import _cost_model as cost_model
from shotgate._circuit.circuit import (
    UNFINISHED,
    Apply,
    Circuit,
    CircuitStep,
    ComputedGate,
    End,
    Free,
    Measure,
    StateOutput,
)
from shotgate._circuit.following import shot_of, with_angles
from shotgate._circuit.logic import TRUE, Bit
from shotgate._errors import ShotgateError, TooManyBranches
from shotgate._model.circuit import BasisChange, Kind, Operation, Record
from shotgate._model.lines import CallStack
from shotgate._model.outcomes import EXIT, Shot, make_shot
from shotgate._simulate.merging.bits import Totals, value_of
from shotgate._simulate.merging.plan import plan_for, releases, wires_of
from shotgate._simulate.merging.tally import CostTally

# A result that is less likely than this, given those before it, is rounding error.
NEGLIGIBLE = 1e-13
# A loop with no bound is followed until less than this is left.
MOST_LEFT_OUT = 1e-10
# Shots that end early are ignored while they come to less than this, as when a loop gives up after a hundred failures.
_LEAST_ENDING = 1e-12
# A long run of unlikely results mustn't round to a chance of 0.
_LEAST_MASS = 1e-280
# Past the first, half of the branches wait for the others to finish. The second is the limit for all of them.
_BYTES_TOGETHER, MOST_BYTES = 2**28, 2**30
# Branches are taken not to merge once there are this many, and they have grown this much at each of the last few runs
# of measurements. That growth is expected to go on for at most so many more runs.
_MANY_BRANCHES, _STEADY_GROWTH, _RUNS_SEEN, _RUNS_FORESEEN = 256, 1.6, 4, 6


class AngleIsNoNumber(ShotgateError):
    """A gate's angle is infinite or NaN."""

    def __init__(self, message: str = "A gate's angle isn't a number.") -> None:
        super().__init__(message, help="Look for a division by zero.")


class LoopsGoOn(Exception):
    """Too much probability goes round a retry loop more often than it was unrolled."""

    def __init__(self, left: float, most_left: float = MOST_LEFT_OUT) -> None:
        self.left, self.most_left = left, most_left


class BranchesOverAllowance(TooManyBranches):
    """Following every branch would take at least `needed` modelled seconds."""

    needed = math.inf


class Effort(NamedTuple):
    """How much a walk may cost."""

    # In modelled seconds.
    allowance: float = math.inf
    # This many branches are followed whatever they cost.
    free_branches: int = 0


def too_many_branches(most: float | None = None, needed: float = math.inf) -> BranchesOverAllowance:
    """The error for a program with more branches than can be followed."""
    limit = f": the limit for a program of this size is {most:,.0f}" if most else ""
    error = BranchesOverAllowance(
        f"The program has too many branches of measurement results to follow them all{limit}.",
        help="Test a smaller instance, or use `method: auto`, which samples them.",
        field=("method",),
    )
    error.needed = needed
    return error


@dataclass(kw_only=True)
class WalkedBranch:
    """One or more records that no later step can tell apart. A subclass adds the state."""

    # One of those records, and the chance of them all.
    record: Record = b""
    mass: float = 1.0
    totals: Totals = frozenset()
    # The End that it ran. It has none if it got to the last step, or was stopped at a `state_output`.
    end: End | None = None
    is_stopped: bool = False
    # What its shots have cost, if that is wanted.
    tally: CostTally | None = None


class MergingWalk[Walked: WalkedBranch](ABC):
    """Takes all branches through each step in turn. A subclass holds their states, and adds its work to `spent`.

    Only the outputs with these `tags` keep branches apart, or all outputs if that is None. The `deferred` measurements
    are left to the subclass, to be read at the end.
    """

    # False to keep each record apart.
    merges = True
    # False where branches are drawn, so that each one is wanted however unlikely it is.
    skips_negligible = True
    # Only branches with these values for these results are followed.
    fixed_results: Mapping[Bit, int] = MappingProxyType({})
    # The probability of the branches that a check reads. What may be left out is in proportion to it.
    accepted = 1.0

    def __init__(
        self,
        circuit: Circuit,
        effort: Effort,
        tags: Collection[str] | None = (),
        deferred: frozenset[Bit] = frozenset(),
    ) -> None:
        self.circuit, self._effort, self.deferred = circuit, effort, deferred
        self.plan = plan_for(circuit, None if tags is None else frozenset(tags), deferred)
        self.spent = 0.0
        # Unlikely branches may be left out up to this position. A loop with a limit is followed to its end.
        self.last_skipped = self.plan.last_loop
        # Where branches have tallies: how often a shot runs each operation from each call stack, on average.
        self.expected_steps = defaultdict[tuple[CallStack, Operation], float](float)
        self._skipped = self._unfinished = self._ended_early = 0.0
        self._finished = 0

    @property
    def left_out(self) -> float:
        """The probability so far of the unlikely branches that were skipped, and of those that outran a loop."""
        return self._skipped + self._unfinished

    @abstractmethod
    def apply(self, branch: Walked, operation: Operation, position: int) -> None:
        """Apply a gate or a barrier."""

    @abstractmethod
    def measure(self, branch: Walked, step: Measure, position: int) -> Iterable[tuple[int, Walked]]:
        """Each result to follow, with a branch whose `mass` has the chance of that result in it."""

    @abstractmethod
    def defer(self, branch: Walked, step: Measure, position: int) -> None:
        """Leave a measurement's result open, to be read at the end."""

    @abstractmethod
    def release(self, branch: Walked, wire: int, reset: Apply | None) -> list[Walked] | None:
        """Let go of a wire's qubit, and run any reset. If that splits the branch, give the parts."""

    @abstractmethod
    def meet(self, branch: Walked, step: StateOutput) -> bool:
        """Take note of a `state_output`. True stops the branch there."""

    @abstractmethod
    def key(self, branch: Walked) -> Hashable:
        """What two branches must share if they are to merge, besides their totals."""

    @abstractmethod
    def merged(self, branches: list[Walked], position: int) -> list[Walked]:
        """Merge branches that share a key into as few as possible. It must call `absorb` for each one that it drops."""

    @abstractmethod
    def bytes_of(self, branch: Walked) -> int:
        """The memory that the branch's state takes."""

    def absorb(self, branch: Walked, twin: Walked, position: int) -> None:
        """Add a twin's chance, and its costs, to a branch."""
        branch.mass += twin.mass
        if branch.tally and twin.tally:
            self.spent += (
                cost_model.COLLAPSE + cost_model.OUTCOME_BIT * (branch.tally.rows.size + twin.tally.rows.size) * 4
            )
            branch.tally = branch.tally.mixed(twin.tally, twin.mass / branch.mass, self.circuit, position)

    def finish(self, branch: Walked) -> Iterable[Walked]:
        """After the last step: the branches that it splits into."""
        return [branch]

    def shot(self, branch: Walked) -> Shot:
        """What a branch that has ended reports under the walk's tags. No result may be deferred."""
        if branch.is_stopped:
            return make_shot([])
        return shot_of(self.plan.reports, lambda bit: value_of(bit, branch.totals))

    def ends(self, first: Walked) -> Iterator[Walked]:
        """Every branch that this one leads to, at its end.

        It may raise TooManyBranches or LoopsGoOn after giving some.
        """
        steps, waiting = self.circuit.steps, [(0, [first])]
        while waiting:
            start, branches = waiting.pop()
            counts = list[int]()
            for position in range(start, len(steps)):
                step, ended = steps[position], list[Walked]()
                branches = self._after(branches, step, position, ended)
                self._finished += len(ended)
                yield from ended
                if not branches:
                    break
                if position in self.plan.merge_points:
                    branches = self._merge(branches, position)
                if position in self.plan.runs_ahead:
                    counts.append(len(branches))
                    self._require_affordable_growth(counts, position)
                if position in self.plan.merge_points or self.spent > self._effort.allowance:
                    self._require_affordable(branches, position, sum(len(part) for _, part in waiting))
                if len(branches) > 1 and (later := self._put_off(branches, step, waiting)):
                    waiting.append((position + 1, later))
            for branch in branches:
                for part in self.finish(branch):
                    self._finished += 1
                    self._require_affordable([], len(steps) - 1, 0)
                    yield part
        if self._unfinished and self.left_out > MOST_LEFT_OUT * self.accepted:
            raise LoopsGoOn(self._unfinished, MOST_LEFT_OUT * self.accepted)

    def _after(self, branches: list[Walked], step: CircuitStep, position: int, ended: list[Walked]) -> list[Walked]:
        """The branches that go on after a step. Those that end there are added to `ended`."""
        running, idle = branches, list[Walked]()
        if step.guard != TRUE:
            self.spent += cost_model.GUARD * len(branches)
            running = []
            for branch in branches:
                (running if value_of(step.guard, branch.totals) else idle).append(branch)
        for branch in running:
            if branch.tally:
                self._count(branch, step)
        if isinstance(step, Measure):
            for branch in idle:
                branch.totals = self.plan.bits.after(branch.totals, position, None)
            running = [part for branch in running for part in self._measured(branch, step, position)]
        elif isinstance(step, Free):
            running = self._released(running, step.wire, None)
        elif isinstance(step, Apply) and step.operation.kind is Kind.RESET:
            running = self._released(running, step.operation.wires[0], step)
        elif isinstance(step, Apply | ComputedGate):
            for branch in running:
                operation = (step if isinstance(step, Apply) else self._computed(branch, step)).operation
                if not math.isfinite(sum(operation.angles)):
                    raise AngleIsNoNumber
                self.apply(branch, operation, position)
        elif isinstance(step, StateOutput):
            for branch in running:
                branch.is_stopped = self.meet(branch, step)
            ended += (branch for branch in running if branch.is_stopped)
            running = [branch for branch in running if not branch.is_stopped]
        elif isinstance(step, End):
            ended += self._ending(running, step)
            running = []
        return [*idle, *running] if idle else running

    def _count(self, branch: Walked, step: CircuitStep) -> None:
        """Add a step to the branch's tally, unless it is a gate that Shotgate adds for a basis."""
        assert branch.tally is not None
        step = self._computed(branch, step) if isinstance(step, ComputedGate) else step
        if isinstance(step, Apply | Measure):
            if isinstance(step.operation, BasisChange):
                return
            self.expected_steps[step.stack, step.operation] += branch.mass
        branch.tally = branch.tally.after(step)

    def _computed(self, branch: Walked, gate: ComputedGate) -> Apply:
        self.spent += cost_model.COMPUTED_ANGLE
        return with_angles(self.circuit, gate, lambda bit: value_of(bit, branch.totals))

    def _measured(self, branch: Walked, step: Measure, position: int) -> list[Walked]:
        if step.result in self.deferred:
            self.defer(branch, step, position)
            branch.record += b"\0"
            return [branch]
        parts = []
        for result, part in self.measure(branch, step, position):
            part.record += bytes([result])
            part.mass = max(part.mass, _LEAST_MASS)
            part.totals = self.plan.bits.after(part.totals, position, step.result if result else None)
            if self.fixed_results.get(step.result, result) == result and not self._is_skipped(part, position):
                parts.append(part)
        return self._released(parts, step.operation.wires[0], None) if position in self.plan.last_uses else parts

    def _is_skipped(self, branch: Walked, position: int) -> bool:
        if branch.mass >= NEGLIGIBLE * self.accepted or position > self.last_skipped or not self.skips_negligible:
            return False
        if self._skipped + branch.mass > MOST_LEFT_OUT * self.accepted / 2:
            return False
        self._skipped += branch.mass
        return True

    def _released(self, branches: list[Walked], wire: int, reset: Apply | None) -> list[Walked]:
        return [part for branch in branches for part in self.release(branch, wire, reset) or [branch]]

    def _ending(self, branches: list[Walked], end: End) -> list[Walked]:
        mass = math.fsum(branch.mass for branch in branches)
        if end.ending == UNFINISHED:
            self._unfinished += mass if self.skips_negligible else len(branches)
            return []
        self._ended_early += mass
        for branch in branches:
            branch.end = end
        if self._ended_early > _LEAST_ENDING * self.accepted or not self.skips_negligible:
            return branches
        # However rare an exit is, its shot may be the one that costs the most.
        return [branch for branch in branches if branch.tally and end.ending == EXIT]

    def _merge(self, branches: list[Walked], position: int) -> list[Walked]:
        if expiring := self.plan.bits.expiring.get(position):
            for branch in branches:
                branch.totals -= expiring
        if len(branches) == 1 or not self.merges:
            return branches
        self.spent += cost_model.BRANCH_KEY * len(branches)
        groups = defaultdict[Hashable, list[Walked]](list)
        for branch in branches:
            groups[branch.totals, self.key(branch)].append(branch)
        return [
            branch
            for group in groups.values()
            for branch in (group if len(group) == 1 else self.merged(group, position))
        ]

    def _put_off(
        self, branches: list[Walked], step: CircuitStep, waiting: list[tuple[int, list[Walked]]]
    ) -> list[Walked]:
        """Where the branches take too much memory together, remove half of them and give those."""
        may_grow = isinstance(step, Measure) or releases(step) or len(wires_of(step)) > 1
        if not may_grow or (size := sum(map(self.bytes_of, branches))) <= _BYTES_TOGETHER:
            return []
        if size + sum(self.bytes_of(branch) for _, part in waiting for branch in part) > MOST_BYTES:
            raise too_many_branches()
        later = branches[len(branches) // 2 :]
        del branches[len(branches) // 2 :]
        return later

    def _require_affordable_growth(self, counts: list[int], position: int) -> None:
        """Give up early on branches that keep multiplying. `counts` has their number after each run of measurements."""
        if len(counts) <= _RUNS_SEEN or counts[-1] < max(_MANY_BRANCHES, self._effort.free_branches + 1):
            return
        growth = min(later / earlier for earlier, later in itertools.pairwise(counts[-_RUNS_SEEN - 1 :]))
        needed = self.spent * min(growth, 2) ** min(self.plan.runs_ahead[position], _RUNS_FORESEEN)
        if growth >= _STEADY_GROWTH and needed > self._effort.allowance:
            raise too_many_branches(needed=needed)

    def _require_affordable(self, branches: list[Walked], position: int, waiting: int) -> None:
        """Raise if these branches are expected to take the walk past its allowance.

        Branches that differ in what they report never merge, and those that hold no other bit seldom do.
        """
        allowance, free_branches = self._effort
        if len(branches) + waiting + self._finished <= free_branches:
            return
        lasting = self.plan.bits.lasting
        is_settled = all(branch.totals <= lasting for branch in branches) and position not in self.plan.measuring
        apart = len(branches) if is_settled else len({branch.totals & lasting for branch in branches})
        # A circuit may have no steps at all.
        gates_ahead = self.plan.gates_ahead[position] if branches else 0
        ahead = apart * gates_ahead * cost_model.LEAST_BRANCH_GATE
        # Branches that stay apart will most likely split again, if there is anything left to measure.
        expected = 4 * apart if is_settled and position < self.plan.last_split else len(branches)
        if (needed := max(self.spent + ahead, expected * cost_model.HELD_BRANCH)) > allowance:
            raise too_many_branches(needed=needed)
