"""Every branch of a Clifford circuit at once, with no noise: each bit as a function of fair coins."""

import contextlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from shotgate._circuit.blame import deciding_results, failing_branches
from shotgate._circuit.circuit import UNFINISHED, Circuit, End, Measure, StateOutput
from shotgate._circuit.coins import Coins
from shotgate._circuit.diagrams import TooHardToCount
from shotgate._circuit.following import Followed, follow
from shotgate._circuit.logic import FALSE, TRUE, Bit
from shotgate._model.branches import BranchShare, FailingBranches
from shotgate._simulate.frames.program import FrameSnapshot, ReferenceState
from shotgate._simulate.frames.references import frame_program
from shotgate._simulate.frames.running import BitAlgebra, FrameRun
from shotgate._simulate.frames.views import StateView

# A share that can't be computed is estimated from this many branches, if at least the second of them fail.
_DRAWS, _LEAST_HITS = 2**16, 20
# After this many questions to the SAT solver, any further result is taken to matter.
_MOST_QUESTIONS = 400


class Faults(NamedTuple):
    """A way to fail: all the conditions hold, and some fault is true."""

    conditions: Sequence[Bit]
    faults: Sequence[Bit]


class AllBranches:
    """One run of a circuit over coins. Raises NoFrameProgram.

    Two runs on the same `coins` use them in the same order, so circuits that do the same give the same bits.
    """

    def __init__(self, circuit: Circuit, coins: Coins | None = None) -> None:
        self.circuit, self.coins = circuit, coins or Coins()
        # The coin of each collapse that can go either way, by its step's place.
        self.coin_at = dict[int, Bit]()
        program, logic = frame_program(circuit), self.coins.logic
        self._run = run = FrameRun(program, BitAlgebra(TRUE, logic.xor, logic.and_, self._coin))
        # For each StateOutput: its place, the branches that reach it, and the state there.
        self.snapshots = list[tuple[int, Bit, list[StateView]]]()
        for step in program.steps:
            run.do(step)
            if isinstance(step, FrameSnapshot) and isinstance(output := circuit.steps[step.place], StateOutput):
                reached = logic.and_(run.running, run.value(step.guard))
                self.snapshots.append((step.place, reached, self._views(step.references, output.wires)))
        # The branches that run to the circuit's end, and those that a loop's unrolling cuts short.
        self.completed = run.running
        self.unfinished = self.coins.sum_of(where for end, where in self.endings if end.ending == UNFINISHED)

    def _coin(self, place: int, _: int) -> Bit:
        return self.coin_at.setdefault(place, self.coins.coin(len(self.coin_at)))

    def value(self, bit: Bit) -> Bit:
        """A bit of the circuit's own logic, as a function of coins."""
        return self._run.value(bit)

    def found(self, place: int) -> Bit:
        """Where the measurement, reset or Free at this place finds its qubit at 1."""
        return self._run.found.get(place, FALSE)

    @property
    def endings(self) -> list[tuple[End, Bit]]:
        """Each End, with the branches that stop at it."""
        steps = ((self.circuit.steps[place], where) for place, where in self._run.ended.items())
        return [(step, where) for step, where in steps if isinstance(step, End) and where != FALSE]

    @cached_property
    def _coin_of(self) -> dict[Bit, Bit]:
        """By the result of each measurement that can go either way."""
        steps = ((self.circuit.steps[place], coin) for place, coin in self.coin_at.items())
        return {step.result: coin for step, coin in steps if isinstance(step, Measure)}

    @cached_property
    def unseen_coins(self) -> set[Bit]:
        """The coins of resets and discards, whose results the program doesn't get."""
        return set(self.coin_at.values()).difference(self._coin_of.values())

    def final_views(self, wires: Sequence[int]) -> list[StateView]:
        """The state of these wires at the end. Each branch that is `completed` is in exactly one view."""
        return self._views(self._run.program.final_references, wires)

    def _views(self, references: Iterable[ReferenceState], wires: Sequence[int]) -> list[StateView]:
        x, z = list(self._run.x), list(self._run.z)
        return [
            StateView(coins=self.coins, where=where, reference=state, wires=wires, x=x, z=z)
            for guard, state in references
            if (where := self.value(guard)) != FALSE
        ]

    def shot(self, ones: frozenset[Bit], circuit: Circuit | None = None) -> Followed:
        """The branch on which just these coins are 1. `circuit` may be the one that this run's was made from."""
        read = self.coins.reader(ones)
        return follow(circuit or self.circuit, lambda step: read(self.value(step.result)))

    def results_like(self, ones: frozenset[Bit], circuit: Circuit) -> list[Bit]:
        """Conditions that hold on just the branches with the same results as that one."""
        read, results = self.coins.reader(ones), (self.value(step.result) for step in circuit.measurements)
        return [result ^ 1 ^ read(result) for result in results]

    def failing(self, ways: Iterable[Faults]) -> Bit:
        """Whether a branch fails in one of these ways."""
        return self.coins.any_of(self.coins.all_of([*way.conditions, self.coins.any_of(way.faults)]) for way in ways)

    def failing_chance(self, ways: Iterable[Faults], given: Sequence[Bit] = ()) -> Fraction:
        """The probability of that together with `given`. No branch may meet the conditions of two ways."""
        chance = self.coins.chance
        return sum(
            chance(*given, *conditions) - chance(*given, *conditions, *(fault ^ 1 for fault in faults))
            for conditions, faults in ways
        ) or Fraction(0)

    def blame(
        self,
        own: Circuit,
        ways: Sequence[Faults],
        ones: frozenset[Bit],
        given: Sequence[Bit] = (),
        share: BranchShare | None = None,
    ) -> FailingBranches | None:
        """The share and the deciding results of the branches that fail in these ways, among those that meet `given`.

        `own` is the program's circuit, without the steps that were added to it. The coins `ones` make a branch fail.
        A caller that knows the `share` may give only some of the ways.
        """
        coins, read, questions = self.coins, self.coins.reader(ones), itertools.count()
        passing = [self.failing(ways) ^ 1, self.unfinished ^ 1, *given]
        made = [step.result for step in self.shot(ones, own).steps if isinstance(step, Measure)]
        values, was_cut_short = {result: read(self.value(result)) for result in made}, False

        def conditions(results: Mapping[Bit, int]) -> list[Bit]:
            return [self.value(result) ^ 1 ^ value for result, value in results.items()]

        def always_fails(results: Mapping[Bit, int]) -> bool:
            nonlocal was_cut_short
            if next(questions) < _MOST_QUESTIONS:
                with contextlib.suppress(TooHardToCount):
                    return not coins.is_possible(*passing, *conditions(results))
            was_cut_short = True
            return False

        if not (is_decided := always_fails(values)):
            # A discarded qubit has a part in it. The results are then those that matter when it falls as it does here.
            seen = {self._coin_of.get(step.result) for step in own.measurements}
            passing += [coin ^ 1 ^ read(coin) for coin in self.coin_at.values() if coin not in seen]
        results_at_one, deciding = {result for result in made if values[result]}, self._pivotal(made, passing, ones)
        if not always_fails({result: values[result] for result in deciding}):
            deciding = deciding_results(own, results_at_one, always_fails)
        share = share or self._share(ways, given)
        if not is_decided and share.method == "exact":
            share = share._replace(method="at_least")
        found = failing_branches(own, results_at_one, deciding, share)
        return found and replace(found, search_was_cut_short=was_cut_short)

    def _pivotal(self, results: Sequence[Bit], passing: Sequence[Bit], ones: frozenset[Bit]) -> list[Bit]:
        """The random results whose flip alone makes the branch pass. Often, as for a parity, no others matter."""
        coin_of = self._coin_of
        random = [result for result in results if result in coin_of]
        every = (1 << len(random)) - 1
        lanes_of = dict.fromkeys(ones, every)
        for lane, result in enumerate(random):
            lanes_of[coin_of[result]] = lanes_of.get(coin_of[result], 0) ^ 1 << lane
        lanes = self.coins.lanes_where(passing, lanes_of, every)
        return [result for lane, result in enumerate(random) if lanes >> lane & 1]

    def _share(self, ways: Sequence[Faults], given: Sequence[Bit]) -> BranchShare:
        coins = self.coins
        try:
            return BranchShare(float(self.failing_chance(ways, given) / coins.chance(*given)))
        except TooHardToCount:
            failing, every = self.failing(ways), (1 << _DRAWS) - 1
        lanes_of = coins.random_lanes([failing, *given], _DRAWS)
        # Conditions on single coins, such as an input's, are met and not left to chance.
        lanes_of |= {bit & ~1: 0 if bit & 1 else every for bit in given if bit & ~1 in lanes_of}
        hits, draws = (coins.lanes_where(bits, lanes_of, every).bit_count() for bits in ([failing, *given], given))
        if hits >= _LEAST_HITS:
            return BranchShare(hits / draws, "estimate", draws)
        return BranchShare(0.5 ** len(coins.logic.support([failing, *given])), "at_least")

    def tagged_views(self, tag: str) -> list[tuple[Bit, list[StateView]]]:
        """For each `state_output` with this tag: the branches that reach it, and the state there."""
        outputs = ((self.circuit.steps[place], reached, views) for place, reached, views in self.snapshots)
        return [
            (reached, [replace(view, where=self.coins.logic.and_(view.where, reached)) for view in views])
            for step, reached, views in outputs
            if isinstance(step, StateOutput) and step.tag == tag and reached != FALSE
        ]
