"""The assertion that a subroutine computes a classical function."""

import functools
import itertools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from shotgate._checks.base import BLUNTEST_MULTIPLE, SHARPEST_MULTIPLE, Terms
from shotgate._checks.branch_check import (
    BranchCheck,
    bits_of,
    borrowed_registers,
    commonest,
    named_values,
    no_free_register,
    phase_text,
    require_finished,
    values_of,
    values_text,
)
from shotgate._checks.holding import means_exactly
from shotgate._checks.specifications import SpecificationField, keyword_names, raised
from shotgate._checks.sweeping import INPUT_DETECT, Coverage, Sweep, Values
from shotgate._checks.user_functions import constants_in, falls_off_its_end
from shotgate._checks.values import suggestion
from shotgate._errors import ShotgateError
from shotgate._model.amplitudes import Complexes, weights
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches
from shotgate._model.finding import Finding, Quantity
from shotgate._model.registers import Register
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.sequential import Verdict

# An output is right if its probability is within the first of 1. Two amplitudes are alike within the second.
_CERTAIN, _ALIKE = 1e-10, 1e-6
# A hint is checked on this many wrong inputs.
_HINTED = 32
# Where a sample has fewer inputs that the function changes than the first, up to the second more are searched.
_CHANGED_WANTED, _MOST_SEARCHED = 64, 200_000
# This many of the inputs that a function leaves out are studied for whether it meant to.
_LEFT_OUT_STUDIED = 4096


class _Function:
    """The user's function, from the values of all the registers to their values afterwards."""

    def __init__(self, function: Any, registers: Sequence[Register], arguments: Mapping[str, Any]) -> None:
        if not callable(function) or hasattr(function, "wrapped"):
            hint = "Name a plain Python function. To compare two subroutines, use `unitary`."
            raise ShotgateError("`function` is not a Python function.", help=hint, field=("function",))
        self._registers, self._places = registers, {each.name: index for index, each in enumerate(registers)}
        names = keyword_names(function, {**arguments, **self._places}, "function")
        self._taken = [(name, self._places[name]) for name in names if name in self._places]
        self._function = functools.partial(function, **{n: arguments[n] for n in names if n not in self._places})
        self.output: Callable[[Values], Values | None] = functools.cache(self._output)
        self.left_out: list[Values] = []

    def changes(self, values: Values) -> bool:
        """Whether it gives this input another output."""
        return self.output(values) not in (None, values)

    def seek_changed(self, sweep: Sweep, sample: Sequence[Values]) -> Iterator[Values]:
        """Inputs that it changes, which a fair sample may miss: an oracle marks one in millions."""
        near = [number + step for number in constants_in(self._function) for step in (0, -1, 1)]
        yield from filter(self.changes, sweep.inputs_with(lambda _: near))
        if sum(map(self.changes, sample)) < _CHANGED_WANTED:
            more = (sweep.random_input() for _ in range(_MOST_SEARCHED))
            yield from itertools.islice(filter(self.changes, more), _CHANGED_WANTED)

    def forgotten_input(self) -> Values | None:
        """An input that it leaves out only by falling off its end."""
        studied = self.left_out[:: len(self.left_out) // _LEFT_OUT_STUDIED | 1]
        calls = ((values, functools.partial(self._function, **self._keywords(values))) for values in studied)
        return next((values for values, call in calls if falls_off_its_end(call)), None)

    def _keywords(self, values: Values) -> dict[str, int]:
        return {name: values[index] for name, index in self._taken}

    def _output(self, values: Values) -> Values | None:
        try:
            changes = self._function(**self._keywords(values))
        except Exception as error:
            raise raised(error, "function", f" on {self._text(values)}") from None
        if changes is None:
            self.left_out.append(values)
            return None
        if not isinstance(changes, Mapping):
            hint = f"Return the registers that change, like {{{self._registers[-1].name!r}: 3}}."
            raise self._misfit(f"a `{type(changes).__name__}`", values, hint)
        output = list(values)
        for name, value in changes.items():
            if (index := self._places.get(name)) is None:
                raise self._misfit(
                    f"the unknown register `{name}`", values, suggestion(str(name), self._places, "registers")
                )
            if type(value) is not int and not isinstance(value, numbers.Integral | np.bool_):
                raise self._misfit(f"`{value!r}` for `{name}`", values, "Return whole numbers.")
            output[index] = int(value) % (1 << self._registers[index].width)
        return tuple(output)

    def _text(self, values: Values) -> str:
        return values_text(named_values(values, self._registers))

    def _misfit(self, what: str, values: Values, hint: str) -> ShotgateError:
        return ShotgateError(f"`function` returns {what} on {self._text(values)}.", help=hint, field=("function",))


@dataclass(frozen=True, kw_only=True)
class _Mistake:
    """How one input goes wrong. `got` is its likeliest output, if the expected one isn't certain."""

    values: Values
    text: str
    got: Values | None = None


class _Comparison:
    """Finds the inputs on which a subroutine and a function differ."""

    def __init__(self, sweep: Sweep, function: _Function, endian: str, *, same_phase: bool) -> None:
        self._sweep, self._function, self._endian, self._same_phase = sweep, function, endian, same_phase
        self._registers = sweep.registers
        self._expected: tuple[Sequence[Values], Any] = ((), None)
        self.wrong: set[Values] = set()
        self.wrong_outputs: list[_Mistake] = []
        self.wrong_phases: list[_Mistake] = []
        if same_phase:
            # The others are compared with an input whose phase is the usual one, so that the odd one out is blamed.
            batch, branch = sweep.pilot
            amplitudes = self._amplitudes(batch, branch)
            sweep.anchor = batch[branch.inputs[commonest(amplitudes, weights(amplitudes))]]

    def _amplitudes(self, batch: Sequence[Values], branch: Branch) -> Complexes:
        require_finished(branch, f" on {self._text(batch[branch.inputs[0]])}")
        if self._expected[0] is not batch:
            outputs: Any = list(map(self._function.output, batch))
            self._expected = batch, bits_of(outputs, self._registers, self._endian)
        return branch.state.amplitude_of(self._expected[1][:, branch.inputs])

    def run(self, coverage: Coverage, *, stops_early: bool) -> None:
        """Look at every input and branch of the coverage."""
        for batch, branch in self._sweep.branches(coverage):
            amplitudes = self._amplitudes(batch, branch)
            right = weights(amplitudes) >= 1 - _CERTAIN
            self._note(batch, branch, ~right, self.wrong_outputs, self._wrong_output)
            if self._same_phase:
                amplitudes = amplitudes * np.sqrt(branch.shares)
                anchored = branch.inputs[0] == 0 and right[0]
                ratios = amplitudes / amplitudes[0] if anchored else np.zeros(len(right), complex)
                explain = functools.partial(self._wrong_phase, ratios)
                self._note(batch, branch, right & ~(np.abs(ratios - 1) <= _ALIKE), self.wrong_phases, explain)
            if self.wrong and stops_early:
                return

    def _note(
        self,
        batch: Sequence[Values],
        branch: Branch,
        wrong: Any,
        mistakes: list[_Mistake],
        explain: Callable[[Values, Branch, int], _Mistake],
    ) -> None:
        for column in np.flatnonzero(wrong).tolist():
            self.wrong.add(values := batch[branch.inputs[column]])
            if len(mistakes) < _HINTED:
                mistakes.append(explain(values, branch, column))

    def _text(self, values: Values) -> str:
        return values_text(named_values(values, self._registers))

    def _wrong_output(self, values: Values, branch: Branch, column: int) -> _Mistake:
        bits, chance = branch.state.likeliest(branch.width or 0, column)
        got, wanted = values_of(bits, self._registers, self._endian), self._function.output(values) or ()
        differing = [index for index, value in enumerate(got) if value != wanted[index]] or range(len(got))
        expected, found = (values_text({self._registers[i].name: each[i] for i in differing}) for each in (wanted, got))
        likelihood = "" if chance >= 1 - _CERTAIN else f" with probability {chance:.10g}"
        text = f"{self._text(values)}{branch.name()}: expected {expected}, got {found}{likelihood}"
        return _Mistake(values=values, text=text, got=None if likelihood else got)

    def _wrong_phase(self, ratios: Complexes, values: Values, branch: Branch, column: int) -> _Mistake:
        anchor = self._text(self._sweep.anchor or ())
        if abs(abs(ratios[column]) - 1) <= _ALIKE:
            fault = f"its phase is off by {phase_text(ratios[column])} from that of {anchor}"
        else:
            culprit = "a discarded qubit" if branch.unseen else "a measurement"
            fault = f"{culprit} can tell this input from {anchor}, which ruins their superposition"
        return _Mistake(values=values, text=f"{self._text(values)}{branch.name()}: the output is right, but {fault}")


class _Plan(NamedTuple):
    """For a sample of inputs: the share of wrong ones to rule out, how many to draw, and how many may be wrong."""

    detect: float | None
    size: int | None = None
    tolerated: int = 0
    # False if `allow` is written, and there is no time for the inputs that would hold it.
    holds_limit: bool = True


class Computes(BranchCheck):
    """Every basis input goes to the output that a Python function gives."""

    type: Literal["computes"] = "computes"
    function: SpecificationField
    """file.py:name of a function that takes registers by name, and returns those that change."""
    phases: Literal["same", "any"] = "same"
    """`same` requires every input to get one phase, so that superpositions are right too."""

    def _validate_thresholds(self) -> None:
        super()._validate_thresholds()
        if self.allow and self.detect and self.allow >= self.detect:
            raise ShotgateError("`allow` must be below `detect`.", help="Lower it.", field=("allow",))

    def describe(self) -> str:
        return f"the outputs of {self.function.text}" + (", all with one phase" if self.phases == "same" else "")

    def _judge(self, program: Branches, bench: Bench, terms: Terms) -> Finding:
        registers, allow = borrowed_registers(program, self.type), self._allowed(terms)
        with bench.opened(self.function, "function") as found:
            function = _Function(found, registers, bench.arguments)
            sweep = Sweep(program, bench, terms, self.detect, lambda values: function.output(values) is not None)
            sweep.seek = functools.partial(function.seek_changed, sweep)
            plan = self._plan(allow, sweep.affordable_inputs, terms.alpha)
            sweep.share_sought = plan.detect

            def compare(coverage: Coverage) -> _Comparison:
                if allow and coverage.drawn_branches:
                    raise ShotgateError(
                        "The program has too many branches to count the inputs that are wrong on any of them.",
                        help="Remove `allow`, or test a smaller instance.",
                        field=("allow",),
                    )
                comparison = _Comparison(sweep, function, bench.endian, same_phase=self.phases == "same")
                comparison.run(coverage, stops_early=not (allow or terms.explain))
                return comparison

            comparison, coverage = sweep.judged(compare, plan.size)
            # Edge values are no fair sample, so they count only where no input may be wrong.
            tolerant = bool(allow) and not means_exactly(allow, 1.0)
            counted = coverage.drawn_inputs if tolerant and coverage.drawn_inputs else coverage.inputs
            wrong = sum(values in comparison.wrong for values in counted)
            most = plan.tolerated if coverage.drawn_inputs else allow * len(counted) * (1 + ROUNDING)
            finding = Finding(
                verdict=Verdict.FAIL if wrong > most or (comparison.wrong and not allow) else Verdict.PASS,
                distance=wrong / len(counted),
                allow=allow,
                detect=sweep.detect(coverage),
                quantity=Quantity(name="share of wrong inputs", value=wrong / len(counted), most=allow),
                alpha=terms.alpha if allow and coverage.drawn_inputs else 0.0,
                exact=coverage.complete,
                shots=0 if coverage.complete else len(coverage.inputs),
                inputs_tried=len(coverage.inputs),
                inputs_left_out=sweep.left_out(coverage),
            )
            if finding.verdict is Verdict.FAIL:
                tally = f"{wrong:,} of {len(counted):,} inputs{' tried' * bool(coverage.drawn_inputs)}"
                first = (comparison.wrong_outputs or comparison.wrong_phases)[0]
                witness = f"{first.text} ({tally} {'is' if wrong == 1 else 'are'} wrong)"
                hints = tuple(_hints(comparison, function, registers, bench.endian))
                return replace(finding, witness=witness, notes=hints)
            if coverage.drawn_inputs and not plan.holds_limit:
                note = (
                    f"A pass must rule out {BLUNTEST_MULTIPLE} times the limit, and the inputs that there is time "
                    f"for can't. For a blunter check, add `detect: {plan.detect:.2g}` to the check."
                )
                return replace(finding, verdict=Verdict.INCONCLUSIVE, notes=(note,))
            finding = replace(finding, notes=tuple(sweep.notes(coverage)))
            return self._with_weaknesses(finding, function, counted, most, registers) if terms.explain else finding

    def _plan(self, allow: float, affordable: int, alpha: float) -> _Plan:
        if not allow:
            return _Plan(self.detect)
        usual = self.detect or min(2 * allow + INPUT_DETECT, (1 + allow) / 2)
        too_blunt = not (self.detect or usual <= BLUNTEST_MULTIPLE * allow or means_exactly(allow, 1.0))
        for multiple in range(SHARPEST_MULTIPLE, BLUNTEST_MULTIPLE + 1) if too_blunt else ():
            size, tolerated = _sample_plan(allow, multiple * allow, alpha)
            if size <= (affordable if multiple == BLUNTEST_MULTIPLE else affordable // 2):
                return _Plan(multiple * allow, size, tolerated)
        return _Plan(usual, *_sample_plan(allow, usual, alpha), holds_limit=not too_blunt)

    def _with_weaknesses(
        self, finding: Finding, function: _Function, tried: Sequence[Values], most: float, registers: Sequence[Register]
    ) -> Finding:
        weaknesses, changed = list(no_free_register(registers)), sum(map(function.changes, tried))
        if (forgotten := function.forgotten_input()) is not None:
            weaknesses.append(
                ShotgateError(
                    f"`function` falls off its end on {values_text(named_values(forgotten, registers))}, "
                    "so such inputs weren't checked.",
                    help="Return {} where no register changes. To leave an input out, write `return None`.",
                    field=("function",),
                )
            )
        every_input = not function.left_out and all(each.start is None for each in registers)
        return replace(
            finding,
            weaknesses=tuple(weaknesses),
            would_pass=frozenset(["empty"] if changed <= most else []),
            expects_identity=finding.exact and every_input and not changed and self.phases == "same",
        )


def _sample_plan(allow: float, detect: float, alpha: float) -> tuple[int, int]:
    """How many inputs to draw and how many may be wrong, so that each error has a chance of at most alpha."""
    # SciPy's distributions take a second to import, and few checks get here.
    from scipy.stats import binom

    sizes = (int(64 * 1.2**step) for step in itertools.count())
    plans = ((size, int(binom.isf(alpha, size, allow))) for size in sizes)
    return next((size, most) for size, most in plans if binom.cdf(most, size, detect) <= alpha)


def _hints(comparison: _Comparison, function: _Function, registers: Sequence[Register], endian: str) -> Iterator[str]:
    other, mistakes = "little" if endian == "big" else "big", comparison.wrong_outputs

    def turned(values: Values) -> Values:
        return values_of(bits_of([values], registers, endian)[:, 0], registers, other)

    def fits(holds: Callable[[Values, Values], bool]) -> bool:
        try:
            return all(each.got is not None and holds(each.values, each.got) for each in mistakes)
        except ShotgateError:
            return False

    if not mistakes:
        yield "Every output tried has the right bits. Only if the input is never a superposition, use `phases: any`."
    elif fits(lambda values, got: function.output(turned(values)) == turned(got)):
        yield f"The first wrong outputs would be right with `endian: {other}`."
    elif fits(lambda values, got: function.output(got) == values):
        yield "The first wrong outputs would be right for the inverse of the function."
