"""The largest value that each count of a circuit can have, over all assignments of the bits in its guards."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import networkx

from shotgate._circuit.circuit import Allocate, Apply, Circuit, CircuitStep, ComputedGate, End, Free, Measure
from shotgate._circuit.counting import shot_cost
from shotgate._circuit.logic import FALSE, TRUE, Bit, Logic
from shotgate._circuit.satisfiability import Solver, TooHardToSolve
from shotgate._lifting.integers import VectorArithmetic, constant
from shotgate._lifting.values import BitVector
from shotgate._model.circuit import Kind, Operation
from shotgate._model.costs import ExpectedSteps, ShotCost
from shotgate._model.lines import CallStack

# The counts that add up over a shot's steps. Qubits and depth don't.
SUMMED = tuple(name for name in ShotCost._fields if name not in ("qubits", "depth"))
_MOST_CONFLICTS, _MOST_NEW_NODES = 5000, 50_000
# A gate whose angle results decide is given this one, and so is counted as a rotation.
_ANY_ANGLE = 1.0

# A step, and the condition under which a shot gets to it and runs it.
type ReachedStep = tuple[CircuitStep, Bit]


class _AnyTurn(Apply):
    """Stands for a ComputedGate. In some shots it may be a T gate, and not a rotation."""


def reached_steps(circuit: Circuit, logic: Logic, value: Callable[[Bit], Bit]) -> list[ReachedStep]:
    """The steps that may run. `value` gives each guard as a bit of `logic`."""
    running, reached = TRUE, list[ReachedStep]()
    condition_of = functools.cache(lambda guard, running: logic.and_(value(guard), running))
    for step in circuit.steps:
        if (condition := condition_of(step.guard, running)) == FALSE:
            continue
        if isinstance(step, ComputedGate):
            step = _AnyTurn(step.guard, step.operation._replace(angles=(_ANY_ANGLE,) * len(step.angles)), step.stack)
        reached.append((step, condition))
        running = logic.xor(running, condition) if isinstance(step, End) else running
    return reached


def costs_by_condition(reached: Sequence[ReachedStep]) -> dict[Bit, ShotCost]:
    """What the steps with each condition add to the SUMMED counts."""
    grouped = defaultdict[Bit, list[CircuitStep]](list)
    for step, condition in reached:
        grouped[condition].append(step)
    return {condition: shot_cost(steps) for condition, steps in grouped.items()}


class Extremes:
    """Bounds on the counts of some steps. Each is the true maximum, unless that is too hard for the SAT solver.

    A gate with a computed angle counts towards both the T gates and the rotations, so those two are then only bounds.
    """

    def __init__(self, reached: Sequence[ReachedStep], logic: Logic) -> None:
        self._reached, self._logic = reached, logic
        self._solver, self._arithmetic = Solver(logic, _MOST_CONFLICTS), VectorArithmetic(logic)
        self._most_nodes = len(logic.nodes) + _MOST_NEW_NODES
        # For each count whose maximum was found: the variables that are 1 in a shot which has it.
        self.examples: dict[str, frozenset[Bit]] = {}
        self._largest = functools.cache(self._largest_sum)

    def ceiling(self) -> ShotCost:
        """No shot has more of any count."""
        costs, most = costs_by_condition(self._reached), dict[str, int]()
        for step, condition in self._reached:
            if isinstance(step, _AnyTurn):
                costs[condition] = costs[condition]._replace(t_gates=costs[condition].t_gates + 1)
        for name in SUMMED:
            weights = {condition: weight for condition, cost in costs.items() if (weight := getattr(cost, name))}
            most[name] = weights.pop(TRUE, 0)
            found = [self._largest(tuple((bit, weights[bit]) for bit in group)) for group in self._independent(weights)]
            most[name] += sum(total for total, _ in found)
            if all(ones is not None for _, ones in found):
                self.examples[name] = frozenset().union(*(ones or () for _, ones in found))
        # It has the most qubits and depth if every step runs that can add to them.
        adding = [
            step for step, condition in self._reached if condition == TRUE or not isinstance(step, Allocate | Free)
        ]
        wires = {step.wire for step, _ in self._reached if isinstance(step, Allocate)}
        bounds = {"qubits": (len(wires), self._qubits), "depth": (shot_cost(adding).depth, self._depth)}
        for name, (bound, count) in bounds.items():
            most[name] = self._maximum(name, bound, count)
        return ShotCost(**most)

    def _independent(self, weights: Mapping[Bit, int]) -> list[list[Bit]]:
        """The conditions, in groups that share no variable."""
        sets = networkx.utils.UnionFind(weights)
        for condition in weights:
            sets.union(condition, *self._logic.support([condition]))
        return [sorted(group & weights.keys()) for group in sets.to_sets()]

    def _largest_sum(self, terms: Sequence[tuple[Bit, int]]) -> tuple[int, frozenset[Bit] | None]:
        try:
            if (ones := self._solver.example(*(condition for condition, _ in terms))) is not None:
                return sum(weight for _, weight in terms), ones
            sums = [self._arithmetic.choose(condition, constant(weight), constant(0)) for condition, weight in terms]
            while len(sums) > 1:
                self._require_small()
                sums = [*sums[2:], self._arithmetic.add(*sums[:2])]
            return self._largest_value(sums[0])
        except TooHardToSolve:
            return sum(weight for _, weight in terms), None

    def _largest_value(self, number: BitVector) -> tuple[int, frozenset[Bit] | None]:
        """Each bit from the highest is made 1 if it can be."""
        chosen, value = list[Bit](), 0
        for bit in reversed(number.bits[:-1]):
            can_be_one = self._solver.is_possible(bit, *chosen)
            chosen, value = [*chosen, bit ^ (not can_be_one)], 2 * value + can_be_one
        return value, self._solver.example(*chosen)

    def _maximum(self, name: str, bound: int, count: Callable[[], BitVector]) -> int:
        for ones in {frozenset[Bit](), *self.examples.values()}:
            if getattr(self.cost_of(ones), name) == bound:
                self.examples[name] = ones
                return bound
        try:
            value, example = self._largest_value(count())
        except TooHardToSolve:
            return bound
        self.examples[name] = example or frozenset()
        return value

    def cost_of(self, ones: frozenset[Bit]) -> ShotCost:
        """The cost of the shot in which just these variables are 1."""
        conditions = list({condition for _, condition in self._reached})
        runs = dict(zip(conditions, self._logic.evaluate(conditions, lambda bit: int(bit in ones), 1), strict=True))
        return shot_cost(step for step, condition in self._reached if runs[condition])

    def _require_small(self) -> None:
        if len(self._logic.nodes) > self._most_nodes:
            raise TooHardToSolve("Its counts depend on too many results.")

    def _larger(self, a: BitVector, b: BitVector) -> BitVector:
        self._require_small()
        return self._arithmetic.choose(self._arithmetic.less(a, b), b, a)

    def _qubits(self) -> BitVector:
        live = peak = constant(0)
        for step, condition in self._reached:
            if isinstance(step, Allocate | Free):
                changed = self._arithmetic.add(live, constant(1), subtracts=isinstance(step, Free))
                peak = self._larger(peak, live := self._arithmetic.choose(condition, changed, live))
        return peak

    def _depth(self) -> BitVector:
        depth, deepest = defaultdict[int, BitVector](lambda: constant(0)), constant(0)
        for step, condition in self._reached:
            if isinstance(step, Allocate):
                deepest = self._larger(deepest, depth[step.wire])
                depth[step.wire] = self._arithmetic.choose(condition, constant(0), depth[step.wire])
            elif isinstance(step, Apply | Measure) and step.operation.kind not in (Kind.RESET, Kind.BARRIER):
                latest = functools.reduce(self._larger, (depth[wire] for wire in step.operation.wires))
                level = self._arithmetic.add(latest, constant(1))
                depth |= {wire: self._arithmetic.choose(condition, level, depth[wire]) for wire in step.operation.wires}
        return functools.reduce(self._larger, depth.values(), deepest)


def expected_steps(reached: Sequence[ReachedStep], chances: Mapping[Bit, float]) -> ExpectedSteps:
    """`chances` has that of each condition."""
    totals = defaultdict[tuple[CallStack, Operation], float](float)
    for step, condition in reached:
        if isinstance(step, Apply | Measure):
            totals[step.stack, step.operation] += chances[condition]
    return dict(totals)
