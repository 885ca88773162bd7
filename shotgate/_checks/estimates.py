"""Assertions that are evaluated once, and say what they can't guarantee."""

import math
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import model_validator

from shotgate._checks.base import Expecting, Finding, FixedSizeCheck, Terms, cannot_fail
from shotgate._checks.values import ErrorRate, NonNegative
from shotgate._errors import ShotgateError
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.fixed_size import SMALLEST_SIGNIFICANCE, chi_square_p_value, entropy, kl_divergence
from shotgate._stats.sequential import Verdict


def _estimate(name: str, value: float, holds: bool, weights: Mapping[str, float], *, exact: bool) -> Finding:
    note = f"The {name} is {value:.6g} bits."
    if not exact:
        note += f" This is one estimate from {sum(weights.values()):,.0f} shots, with no guarantee on its errors."
    return Finding(Verdict.PASS if holds else Verdict.FAIL, value, alpha=None, notes=[note])


class ChiSquare(Expecting, FixedSizeCheck):
    """Pearson's test doesn't reject `expected`. There is no missed-bug guarantee."""

    default_shots = 1000

    type: Literal["chi_square"] = "chi_square"
    significance: ErrorRate | None = None
    """The chance of failing a correct program. The test's alpha by default."""

    def _evaluate(self, weights: Mapping[str, float], terms: Terms, *, exact: bool) -> Finding:
        significance = self.significance or terms.alpha
        shots = self.sample_size(terms.max_shots)
        if significance < SMALLEST_SIGNIFICANCE:
            raise ShotgateError(
                f"chi_square can't simulate a significance below {SMALLEST_SIGNIFICANCE:g}.",
                help="Raise `significance`, or use distribution_tvd.",
                field=("significance",),
            )
        p_value = chi_square_p_value(
            weights, self.expected, shots=shots, significance=significance, seed=terms.seed, exact=exact
        )
        rejected = p_value <= significance
        note = (
            f"{'Rejected' if rejected else 'Not rejected'} at {shots:,} shots: p = {p_value:.2g} against "
            f"{significance:g}. chi_square has no missed-bug guarantee."
        )
        return Finding(Verdict.FAIL if rejected else Verdict.PASS, alpha=significance, notes=[note])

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

    type: Literal["kl_divergence"] = "kl_divergence"
    max_divergence: NonNegative
    """In bits."""

    def _evaluate(self, weights: Mapping[str, float], terms: Terms, *, exact: bool) -> Finding:
        value = kl_divergence(weights, self.expected)
        return _estimate("divergence", value, value <= self.max_divergence + ROUNDING, weights, exact=exact)

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        if len(self.expected) >= 2**bits and min(self.expected.values()) >= 2**-self.max_divergence:
            raise cannot_fail(f"no distribution over {bits} bits diverges that far", key="max_divergence")

    def describe(self) -> str:
        return f"a divergence of at most {self.max_divergence:g} bits from the listed distribution"


class ShannonEntropy(FixedSizeCheck):
    """The entropy of the outcomes is within bounds, in bits."""

    type: Literal["shannon_entropy"] = "shannon_entropy"
    min: NonNegative = 0.0
    max: NonNegative | None = None

    @model_validator(mode="after")
    def _bounds_make_sense(self) -> Self:
        if self.max is None and not self.min:
            raise cannot_fail("it needs a `min` above 0, or a `max`")
        if self.max is not None and self.max < self.min:
            raise ShotgateError("These bounds contradict each other.", help="Keep min <= max.", field=("min",))
        return self

    def _evaluate(self, weights: Mapping[str, float], terms: Terms, *, exact: bool) -> Finding:
        most = math.inf if self.max is None else self.max
        ceiling = math.inf if exact else math.log2(sum(weights.values()))
        if max(self.min, self.max or 0) >= ceiling:
            raise ShotgateError(
                f"A sample of this size never shows more than {ceiling:.3g} bits of entropy.",
                help="Raise `shots` and `max_shots`, or use `method: exact`.",
            )
        value = entropy(weights)
        return _estimate("entropy", value, self.min - ROUNDING <= value <= most + ROUNDING, weights, exact=exact)

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        if not self.min and self.max is not None and self.max >= bits:
            raise cannot_fail(f"{bits} bits never have more entropy than {bits}", key="max")

    def describe(self) -> str:
        return f"an entropy of at least {self.min:g}" + ("" if self.max is None else f" and at most {self.max:g}")
