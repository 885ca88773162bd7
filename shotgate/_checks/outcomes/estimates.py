"""Assertions that are evaluated once, on a sample of a fixed size, and so have no guarantee against a missed bug."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

from shotgate._checks.base import LARGEST_MULTIPLE, Context, cannot_fail
from shotgate._checks.holding import means_exactly
from shotgate._checks.outcomes.base import Expecting, OutcomeCheck
from shotgate._checks.outcomes.rounding import held_to_rounding
from shotgate._checks.values import ErrorRate, NonNegative, PositiveCount
from shotgate._errors import ShotgateError
from shotgate._model.finding import Finding, Quantity, StatisticalNote
from shotgate._reading.drawing import Take
from shotgate._stats.evidence import ROUNDING, ROUNDING_AT_ZERO
from shotgate._stats.fixed_size import (
    SMALLEST_SIGNIFICANCE,
    chi_square_p_value,
    entropy,
    kl_divergence,
    rare_chance_with_entropy,
)
from shotgate._stats.sequential import FORECAST_LIMIT, Verdict


class FixedSizeCheck(OutcomeCheck):
    """Evaluated once, on a number of shots declared beforehand."""

    default_shots: ClassVar[int] = 4000

    shots: PositiveCount | None = None
    """The size of the one sample that is evaluated."""

    @abstractmethod
    def _evaluate(self, weights: Mapping[str, float], context: Context, *, exact: bool) -> Finding: ...

    def require_fits(self, max_shots: int) -> None:
        if (self.shots or 0) > max_shots:
            raise ShotgateError(
                f"`shots` is more than `max_shots` ({max_shots}).",
                help="Raise `max_shots` on the test.",
                field=("shots",),
            )

    def _limits(self) -> list[tuple[float, Callable[[float], float]]]:
        """Each written limit, with a function from it to the log evidence that one shot gives against a program at ten
        times the limit.
        """
        return []

    def _usual_shots(self, context: Context) -> int:
        # Under `given` only some of the shots drawn count.
        return self.shots or max(1, min(self.default_shots, context.max_shots // (1 if self.given is None else 4)))

    def forecast(self, context: Context) -> int:
        usual = self._usual_shots(context)
        held = [rate(size) for size, rate in self._limits() if size and (context.noisy or not means_exactly(size, 1.0))]
        if self.shots or not held:
            return usual
        return max(usual, math.ceil(min(-math.log(context.alpha) / min(held), FORECAST_LIMIT)))

    def is_sharpened(self, context: Context) -> bool:
        return self.forecast(context) > self._usual_shots(context)

    def fitted(self, context: Context, shot_cost: float, available: float = math.inf) -> Context:
        wanted = self.forecast(context) * (1 if self.given is None else 4)
        fits = context.spare_seconds and self.is_sharpened(context) and wanted * shot_cost <= context.spare_seconds
        return replace(context, max_shots=max(context.max_shots, wanted)) if fits else context

    def judge_sample(self, take: Take, context: Context) -> Finding:
        needed = self.forecast(context)
        size = needed if needed <= context.max_shots else self._usual_shots(context)
        counts = take(size)
        if sum(counts.values()) < min(size, self._usual_shots(context)):
            return Finding(verdict=Verdict.INCONCLUSIVE, weights=counts, shots_needed=size)
        finding = replace(self._evaluate(counts, context, exact=False), weights=counts)
        if finding.verdict is Verdict.FAIL or sum(counts.values()) >= needed:
            return finding
        note = (
            f"A sample of this size can't tell {LARGEST_MULTIPLE} times the limit from the limit. "
            f"To accept a less sensitive check, add `shots: {self._usual_shots(context)}`."
        )
        return replace(finding, verdict=Verdict.INCONCLUSIVE, shots_needed=needed, notes=(*finding.notes, note))

    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, context: Context) -> Finding | None:
        if unvisited > ROUNDING:
            return None
        return replace(self._evaluate(weights, context, exact=True), weights=weights, alpha=0.0, method="exact")


def _divergence_rate(limit: float) -> float:
    """The log evidence in one shot against a divergence of ten times the limit, which grows as an error's square."""
    return (math.sqrt(LARGEST_MULTIPLE) - 1) ** 2 * limit * math.log(2)


def _entropy_rate(multiple: float, limit: float) -> float:
    """The log evidence in one shot against an entropy of `multiple` times the limit, where the entropy comes from one
    rare outcome.
    """
    if max(limit, limit * multiple) >= 1:
        return math.inf
    ours, theirs = rare_chance_with_entropy(limit), rare_chance_with_entropy(limit * multiple)
    return ours * math.log(ours / theirs) + theirs - ours


def _slack(limit: float) -> float:
    """How far past a limit floating-point error may take a value. It is never more than a thousandth of the limit."""
    return min(ROUNDING, max(limit / 1000, ROUNDING_AT_ZERO)) if limit else ROUNDING


def _estimate(name: str, value: float, holds: bool, weights: Mapping[str, float], *, exact: bool) -> Finding:
    note = f"The {name} is {value:.6g} bits."
    if not exact:
        note += f" This is one estimate from {sum(weights.values()):,.0f} shots, with no guarantee on its errors."
    return Finding(
        verdict=Verdict.PASS if holds else Verdict.FAIL,
        distance=value,
        quantity=Quantity(name=name, value=value),
        alpha=None,
        notes=(StatisticalNote(note),),
    )


class ChiSquare(Expecting, FixedSizeCheck):
    """Pearson's test doesn't reject `expected`. There is no missed-bug guarantee."""

    default_shots = 1000
    threshold_fields = ("significance",)

    type: Literal["chi_square"] = "chi_square"
    significance: ErrorRate | None = None
    """The chance of failing a correct program. The test's alpha by default."""

    def _evaluate(self, weights: Mapping[str, float], context: Context, *, exact: bool) -> Finding:
        significance = self.significance or context.alpha
        shots = self.forecast(context)
        if significance < SMALLEST_SIGNIFICANCE:
            raise ShotgateError(
                f"chi_square can't simulate a significance below {SMALLEST_SIGNIFICANCE:g}.",
                help="Raise `significance`, or use distribution_tvd.",
                field=("significance",),
            )
        p_value = chi_square_p_value(
            weights, self.expected, shots=shots, significance=significance, seed=context.seed, exact=exact
        )
        rejected = p_value <= significance
        note = StatisticalNote(
            f"{'Rejected' if rejected else 'Not rejected'} at {shots:,} shots: p = {p_value:.2g} against "
            f"{significance:g}. chi_square has no missed-bug guarantee."
        )
        return Finding(verdict=Verdict.FAIL if rejected else Verdict.PASS, alpha=significance, notes=(note,))

    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, context: Context) -> Finding | None:
        finding = super().judge_exact(weights, unvisited, context)
        if finding and finding.verdict is Verdict.PASS and self.allows_only_rounding(context):
            return held_to_rounding(finding, self._written, unvisited, "significance")
        return finding

    def would_pass(self, weights: Mapping[Any, float], finding: Finding, context: Context) -> bool:
        # Simulating a p-value takes a while, and this test is sure to see so large a distance.
        total, shots = math.fsum(weights.values()), self.forecast(context)
        distance = math.fsum(max(0.0, share - weights.get(key, 0.0) / total) for key, share in self.expected.items())
        if distance**2 * shots >= 50 + len(self.expected):
            return False
        if finding.exact:
            return super().would_pass(weights, finding, context)
        return self._evaluate(weights, context, exact=True).verdict is Verdict.PASS

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        rarest, shots = min(self.expected.values()), round(sum(finding.weights.values()))
        # The most extreme sample is all one rarest outcome.
        least_p_value = sum(share <= rarest * (1 + ROUNDING) for share in self.expected.values()) * rarest**shots
        if len(self.expected) >= 2**bits and not finding.exact and least_p_value > (finding.alpha or 0):
            raise cannot_fail(f"no sample of {shots} shots is unlikely enough", key="shots")

    def describe(self) -> str:
        return "counts that fit the listed distribution"


class KlDivergence(Expecting, FixedSizeCheck):
    """The Kullback-Leibler divergence of the outcomes from `expected` is small."""

    bound_fields = ("max_divergence",)

    type: Literal["kl_divergence"] = "kl_divergence"
    max_divergence: NonNegative
    """In bits."""

    def _limits(self) -> list[tuple[float, Callable[[float], float]]]:
        return [(self.max_divergence, _divergence_rate)]

    def _evaluate(self, weights: Mapping[str, float], context: Context, *, exact: bool) -> Finding:
        value = kl_divergence(weights, self.expected)
        return _estimate(
            "divergence", value, value <= self.max_divergence + _slack(self.max_divergence), weights, exact=exact
        )

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        if len(self.expected) >= 2**bits and min(self.expected.values()) >= 2**-self.max_divergence:
            raise cannot_fail(f"no distribution over {bits} bits diverges that far", key="max_divergence")

    def describe(self) -> str:
        return f"a divergence of at most {self.max_divergence:g} bits from the listed distribution"


class ShannonEntropy(FixedSizeCheck):
    """The entropy of the outcomes is within bounds, in bits."""

    bound_fields = ("min", "max")

    type: Literal["shannon_entropy"] = "shannon_entropy"
    min: NonNegative = 0.0
    max: NonNegative | None = None

    def _validate_limits(self) -> None:
        if self.max is None and not self.min:
            raise cannot_fail("it needs a `min` above 0, or a `max`")
        if self.max is not None and self.max < self.min:
            raise ShotgateError("These bounds contradict each other.", help="Keep min <= max.", field=("min",))

    def _evaluate(self, weights: Mapping[str, float], context: Context, *, exact: bool) -> Finding:
        ceiling = math.inf if exact else math.log2(sum(weights.values()))
        if max(self.min, self.max or 0) >= ceiling:
            raise ShotgateError(
                f"A sample of this size never shows more than {ceiling:.3g} bits of entropy.",
                help="Raise `shots` and `max_shots`, or use `method: exact`.",
            )
        value = entropy(weights)
        return _estimate("entropy", value, self._holds(value), weights, exact=exact)

    @property
    def _shortfall(self) -> float:
        """How far `min` is below a whole number of bits, which is a divergence from the uniform distribution."""
        return math.ceil(self.min) - self.min

    def _limits(self) -> list[tuple[float, Callable[[float], float]]]:
        return [
            (self._shortfall, _divergence_rate),
            (self.min, functools.partial(_entropy_rate, 1 / LARGEST_MULTIPLE)),
            (self.max or 0.0, functools.partial(_entropy_rate, LARGEST_MULTIPLE)),
        ]

    def _holds(self, value: float) -> bool:
        least = self.min - min(_slack(self.min), _slack(self._shortfall))
        return least <= value and (self.max is None or value <= self.max + _slack(self.max))

    def passes_on_random_bits(self, bits: int, named: Collection[str], finding: Finding, context: Context) -> bool:
        return self._holds(bits)

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        if not self.min and self.max is not None and self.max >= bits:
            raise cannot_fail(f"{bits} bits never have more entropy than {bits}", key="max")

    def describe(self) -> str:
        return f"an entropy of at least {self.min:g}" + ("" if self.max is None else f" and at most {self.max:g}")
