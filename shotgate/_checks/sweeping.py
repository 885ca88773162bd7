"""Running a subroutine on basis inputs: all of them where that is affordable, and else edge values and random ones."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shotgate._checks.base import Terms
from shotgate._checks.branch_check import (
    BRANCH_DETECT,
    bits_of,
    drawn_note,
    drawn_routes,
    draws_needed,
    named_values,
    values_text,
)
from shotgate._errors import ShotgateError
from shotgate._model.amplitudes import MOST_QUBITS, Amplitudes, TooEntangled
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches, PanickedOnInput, Route, TooManyBranches
from shotgate._model.registers import Register

# A value for each register.
type Values = tuple[int, ...]

# Inputs are cheap, so a sample can be fine: 6,905 of them at the default alpha.
INPUT_DETECT = 0.001
# Modelled seconds for a sweep of every input, with `method: auto` and with `exact`; and for the Python that handles
# one input, as timed on a 2 GHz Xeon.
_ALLOWANCE, _EXACT_ALLOWANCE, _INPUT_COST = 20.0, 60.0, 1.5e-5
# Registers this narrow in all get every value, whatever that costs. The sample would be no smaller.
_ALWAYS_WHOLE = 12
# A batch's arrays stay in the processor's cache, and one that outgrows 2^21 amplitudes is split.
_BATCH, _BATCH_QUBITS = 4096, 21
_PILOT_INPUTS = 16
# Random inputs that a function leaves out are drawn again, up to this many times in all.
_MOST_REDRAWS = 1_000_000


def edge_values(width: int) -> list[int]:
    """Zero, all ones, alternating bits, each single bit, each missing bit, and each run of ones that carries."""
    ones = (1 << width) - 1
    patterns = ((1 << bit, ones ^ 1 << bit, (1 << bit) - 1) for bit in range(width))
    return list(dict.fromkeys([0, ones, ones // 3, ones ^ ones // 3, *itertools.chain(*patterns)]))


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """What a sweep tries."""

    inputs: Sequence[Values]
    # The fair draws among the inputs, repeats and all. Empty if `inputs` are all that there are.
    drawn_inputs: Sequence[Values] = ()
    # 0 if every branch is followed.
    drawn_branches: int = 0

    @property
    def complete(self) -> bool:
        """Whether nothing is sampled."""
        return not self.drawn_inputs and not self.drawn_branches


class Sweep:
    """Chooses inputs and branches by the cost model, and runs them in batches."""

    def __init__(
        self, program: Branches, bench: Bench, terms: Terms, detect: float | None, accepts: Callable[[Values], bool]
    ) -> None:
        """Only the inputs that `accepts` are tried."""
        self.registers = [each for each in program.registers if each.borrowed]
        self._program, self._bench, self._terms, self._accepts = program, bench, terms, accepts
        # The share of wrong inputs or runs that a sample must find. None for the default.
        self.share_sought = detect
        self._free_bits = sum(each.width for each in self.registers if each.start is None)
        self._random = random.Random(terms.seed)
        self._redraws, self._batch = 0, _BATCH
        # Given the random inputs that a sample has, it finds others that are worth trying too.
        self.seek: Callable[[Sequence[Values]], Iterable[Values]] = lambda sample: ()
        # If set, it leads every batch, so that phases in different batches can be compared.
        self.anchor: Values | None = None
        if self._free_bits <= _ALWAYS_WHOLE:
            self._known = self._every_input()
            self.pilot_inputs = self._known[:: max(1, len(self._known) // _PILOT_INPUTS) | 1]
        else:
            self._known = list(filter(accepts, self.inputs_with(edge_values)))
            self.pilot_inputs = [*self._known[:1], *self._drawn(_PILOT_INPUTS)]
        pilots = self.run(self.pilot_inputs, Route(generator=np.random.default_rng(0)))
        # One branch, with its batch: it shows what an input costs.
        self.pilot = max(pilots, key=lambda pilot: len(pilot[1].inputs))

    def _every_input(self) -> list[Values]:
        ranges = [range(1 << each.width) if each.start is None else [each.start] for each in self.registers]
        if inputs := list(filter(self._accepts, itertools.product(*ranges))):
            return inputs
        message = "`function` returns None for every input, so nothing would be checked."
        raise ShotgateError(message, help="Return the registers that change, or {} if none does.", field=("function",))

    def inputs_with(self, special: Callable[[int], Iterable[int]]) -> Iterable[Values]:
        """Inputs in which one register has a value that is special for its width, and the others a related one."""

        def value(register: Register, wanted: int) -> int:
            return wanted % (1 << register.width) if register.start is None else register.start

        return dict.fromkeys(
            tuple(value(each, edge if each is chosen else others) for each in self.registers)
            for chosen in self.registers
            for edge in special(chosen.width)
            for others in (0, 1, -1, edge, -edge, ~edge)
        )

    def random_input(self) -> Values:
        """A fair draw, which may be one that isn't accepted."""
        return tuple(self._random.getrandbits(e.width) if e.start is None else e.start for e in self.registers)

    def _drawn(self, count: int) -> list[Values]:
        found: list[Values] = []
        while len(found) < count:
            if self._accepts(values := self.random_input()):
                found.append(values)
            elif (redraws := self._redraws + 1) < _MOST_REDRAWS:
                self._redraws = redraws
            else:
                raise ShotgateError(
                    "`function` returns None for nearly every input, so they can't be sampled.",
                    help="Fix in `inputs` any register that it takes only one value of.",
                    field=("function",),
                )
        return found

    def _cost(self, runs: float) -> float:
        branch = self.pilot[1]
        return _INPUT_COST + runs * (branch.input_cost + branch.fixed_cost / self._batch)

    @property
    def affordable_inputs(self) -> int:
        """How many inputs there is time to draw."""
        return int(_ALLOWANCE / self._cost(1 / max(self.pilot[1].mass, 1e-9)))

    def coverages(self, sample_size: int) -> Iterator[Coverage]:
        """What to try, best first. The next is for when the program has too many branches for the last."""
        exact, branch = self._bench.method == "exact", self.pilot[1]
        allowance = _EXACT_ALLOWANCE if exact else _ALLOWANCE

        def affordable(runs: float) -> bool:
            return self._free_bits <= _ALWAYS_WHOLE or self._free_bits <= math.log2(allowance / self._cost(runs))

        drawn = draws_needed(self.share_sought or BRANCH_DETECT, self._terms.alpha)
        # With drawn branches, each input is run three times.
        whole = affordable(1 / max(branch.mass, 1e-9))
        if whole or (affordable(3) and not exact):
            inputs = self._known if self._free_bits <= _ALWAYS_WHOLE else self._every_input()
            yield from [Coverage(inputs=inputs)] * whole
            yield from [Coverage(inputs=inputs, drawn_branches=drawn)] * (not exact)
        elif exact:
            raise ShotgateError(
                f"Trying all 2^{self._free_bits} inputs on every branch is past the limit of {allowance:g} s of work.",
                help="Test a smaller instance, or use `method: auto`, which samples them.",
                field=("method",),
            )
        else:
            sample = self._drawn(sample_size)
            self._known = list(dict.fromkeys([*self._known, *self.seek(sample)]))
            coverage = Coverage(inputs=list(dict.fromkeys([*self._known, *sample])), drawn_inputs=sample)
            yield from (coverage, replace(coverage, drawn_branches=drawn))

    def judged[Result](
        self, judge: Callable[[Coverage], Result], sample_size: int | None = None
    ) -> tuple[Result, Coverage]:
        """What `judge` makes of the best coverage that can be had."""
        refusal = None
        for coverage in self.coverages(
            sample_size or draws_needed(self.share_sought or INPUT_DETECT, self._terms.alpha)
        ):
            try:
                return judge(coverage), coverage
            except TooManyBranches as error:
                refusal = error
        assert refusal is not None
        raise refusal

    def branches(self, coverage: Coverage) -> Iterator[tuple[Sequence[Values], Branch]]:
        """Each branch of each batch, with the batch that its `inputs` index."""
        if not coverage.drawn_branches:
            yield from self.run(coverage.inputs, Route())
            return
        inputs, count = coverage.inputs, coverage.drawn_branches
        for index, route in enumerate(drawn_routes(count, np.random.default_rng(self._terms.seed)), -2):
            # A branch is drawn for the last input, so that input must itself be a fair draw.
            fair = self._drawn(1) if coverage.drawn_inputs else [self._random.choice(inputs)]
            yield from self.run(inputs if index < 0 else [*inputs[index::count], *fair], route)

    def run(self, inputs: Sequence[Values], route: Route) -> Iterator[tuple[Sequence[Values], Branch]]:
        """The route's branches on these inputs, in batches that shrink until they fit in memory."""
        done = 0
        while done < len(inputs):
            batch = [*([] if self.anchor is None else [self.anchor]), *inputs[done : done + self._batch]]
            bits = bits_of(batch, self.registers, self._bench.endian)
            start = Amplitudes.of_bits(bits, most_qubits=_BATCH_QUBITS if self._batch > 1 else MOST_QUBITS)
            try:
                for branch in self._program.follow(start, route):
                    yield batch, branch
                done += self._batch
            except PanickedOnInput as error:
                if self.registers:
                    error.message += f" (on {values_text(named_values(batch[error.index], self.registers))})"
                raise
            except TooEntangled:
                if self._batch == 1:
                    raise
                self._batch = max(1, min(self._batch, len(batch)) // 8)

    def left_out(self, coverage: Coverage) -> int:
        """How many inputs weren't accepted: of all that there are, or else of those that were drawn."""
        return self._redraws if coverage.drawn_inputs else (1 << self._free_bits) - len(coverage.inputs)

    def notes(self, coverage: Coverage) -> Iterator[str]:
        """What a pass shows, where something was sampled."""
        if not coverage.drawn_inputs and (left_out := self.left_out(coverage)):
            yield f"Not checked: `function` returns None for {left_out:,} of the {1 << self._free_bits:,} inputs."
        if coverage.drawn_inputs:
            share, alpha = self.share_sought or INPUT_DETECT, self._terms.alpha
            promise = f" A bug in {100 * share:g}% of inputs passes with a chance of at most {alpha:g}."
            yield (
                f"Of its 2^{self._free_bits} inputs, {len(self._known):,} edge values and "
                f"{len(coverage.drawn_inputs):,} random ones were tried.{'' if coverage.drawn_branches else promise}"
            )
        if coverage.drawn_branches:
            yield drawn_note(coverage.drawn_branches, self.share_sought, self._terms.alpha)

    def detect(self, coverage: Coverage) -> float | None:
        """The share of wrong runs that this coverage is sure to find."""
        return (
            None
            if coverage.complete
            else self.share_sought or (BRANCH_DETECT if coverage.drawn_branches else INPUT_DETECT)
        )
