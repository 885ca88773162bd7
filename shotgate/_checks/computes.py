"""The assertion that a subroutine computes a classical function."""

import functools
import itertools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from shotgate._checks.base import Terms
from shotgate._checks.branch_check import (
    BranchCheck,
    bits_of,
    borrowed_registers,
    commonest,
    named_values,
    phase_text,
    require_finished,
    values_of,
    values_text,
)
from shotgate._checks.specifications import SpecificationField, keyword_names, raised
from shotgate._checks.sweeping import INPUT_DETECT, Coverage, Sweep, Values
from shotgate._checks.values import suggestion
from shotgate._errors import ShotgateError
from shotgate._model.amplitudes import Complexes, weights
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches
from shotgate._model.finding import Finding, Quantity
from shotgate._model.registers import Register
from shotgate._stats.sequential import Verdict

# An output is right if its probability is within the first of 1. Two amplitudes are alike within the second.
_CERTAIN, _ALIKE = 1e-10, 1e-6
# A hint is checked on this many wrong inputs.
_HINTED = 32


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

    def _output(self, values: Values) -> Values | None:
        try:
            changes = self._function(**{name: values[index] for name, index in self._taken})
        except Exception as error:
            raise raised(error, "function", f" on {self._text(values)}") from None
        if changes is None:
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
        detect = self.detect or (min(2 * allow + INPUT_DETECT, (1 + allow) / 2) if allow else None)
        size, tolerated = _sample_plan(allow, detect, terms.alpha) if allow and detect else (None, 0)
        with bench.opened(self.function, "function") as found:
            function = _Function(found, registers, bench.arguments)
            sweep = Sweep(program, bench, terms, detect, lambda values: function.output(values) is not None)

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

            comparison, coverage = sweep.judged(compare, size)
            # Edge values are no fair sample, so they count only where no input may be wrong.
            counted = coverage.drawn_inputs if allow and coverage.drawn_inputs else coverage.inputs
            wrong = sum(values in comparison.wrong for values in counted)
            most = tolerated if coverage.drawn_inputs else allow * len(counted) + 1e-9
            finding = Finding(
                verdict=Verdict.FAIL if wrong > most or (comparison.wrong and not allow) else Verdict.PASS,
                distance=wrong / len(counted),
                allow=allow,
                detect=sweep.detect(coverage),
                quantity=Quantity(name="share of wrong inputs", value=wrong / len(counted), most=allow),
                alpha=terms.alpha if allow and coverage.drawn_inputs else 0.0,
                exact=coverage.complete,
                shots=0 if coverage.complete else len(coverage.inputs),
            )
            if finding.verdict is Verdict.PASS:
                return replace(finding, notes=tuple(sweep.notes(coverage)))
            tally = f"{wrong:,} of {len(counted):,} inputs{' tried' * bool(coverage.drawn_inputs)}"
            first = (comparison.wrong_outputs or comparison.wrong_phases)[0]
            witness = f"{first.text} ({tally} {'is' if wrong == 1 else 'are'} wrong)"
            return replace(finding, witness=witness, notes=tuple(_hints(comparison, function, registers, bench.endian)))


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
