"""The family of checks with a guaranteed error rate in both directions."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from shotgate._checks.base import DEFAULT_ALPHA, Terms, Thresholds, cannot_fail
from shotgate._checks.drawing import Take
from shotgate._checks.outcome_check import OutcomeCheck
from shotgate._checks.values import NonNegative, Positive
from shotgate._errors import ShotgateError
from shotgate._model.finding import Aside, Finding, Quantity
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.rule import Rule
from shotgate._stats.sequential import FORECAST_LIMIT, Look, Verdict, run_rule, shots_to_decide, shots_to_pass
from shotgate._stats.window import Window

# A forecast is for a typical run. Eight times as many shots cover an unlucky one, or a `given` that few shots meet.
_FORECASTS_ALLOWED = 8
# The threshold for a value that was computed and written to twelve decimals: far above that rounding, and far below
# any bug. It says that the ideal value is exact, and is no limit that a budget could relax.
EXACT_ALLOW = 1e-8


class GuaranteedCheck(OutcomeCheck):
    """Measures one distance with a sequential rule, which stops as soon as the evidence is in."""

    can_be_calibrated = True
    threshold_fields: ClassVar[tuple[str, ...]] = ("allow", "detect")
    # The field that is `allow` in this assertion's own words.
    allow_synonym: ClassVar[str | None] = None

    allow: NonNegative | None = None
    """A program within this distance fails with probability at most alpha."""
    detect: Positive | None = None
    """A program at this distance or more passes with probability at most alpha."""

    @abstractmethod
    def _rule(self, alpha: float, allow: float | None, detect: float | None) -> Rule[Any]:
        """The rule for these thresholds, filling in the defaults."""

    def _quantity(self, finding: Finding, terms: Terms) -> Quantity | None:
        """What was measured, in the user's terms."""
        if finding.distance is None:
            return None
        return Quantity(name="distance", value=finding.distance, interval=finding.interval, most=finding.allow)

    def estimate(self, counts: Mapping[Any, float], terms: Terms) -> Quantity | None:
        """Its quantity in a sample of any size, with an interval. Only for a check whose rule is a Window."""
        rule = self.rule(terms.alpha, terms.budget)
        seen = Finding(
            verdict=Verdict.INCONCLUSIVE,
            distance=rule.distance(counts),
            # No verdict narrows the distance, so the quantity's interval comes from the counts alone.
            interval=(0.0, rule.largest_distance),
            allow=rule.allow,
            weights=counts,
        )
        return self._quantity(seen, terms)

    def written_allow(self) -> float | None:
        """`allow` as the suite gives it, under either name."""
        synonym: float | None = getattr(self, self.allow_synonym) if self.allow_synonym else None
        return self.allow if synonym is None else synonym

    def _require_gap(self, allow: float, detect: float) -> None:
        if allow >= detect:
            raise ShotgateError(
                f"allow ({allow:g}) must be below detect ({detect:g}).",
                help="Lower allow or raise detect. The wider the gap, the fewer shots a verdict takes.",
                field=("detect",),
            )

    def rule(self, alpha: float, budget: Thresholds | None = None) -> Rule[Any]:
        """A fresh rule, with a budget's thresholds or else the check's own."""
        rule = self._rule(alpha, *(budget or (self.written_allow(), self.detect)))
        if not rule.can_fail:
            raise cannot_fail(f"no program can be at distance {rule.detect:g} (detect)", key="detect")
        return rule

    def _validate_limits(self) -> None:
        if self.allow is not None and self.allow_synonym and getattr(self, self.allow_synonym) is not None:
            raise ShotgateError(
                f"`{self.allow_synonym}` and `allow` say the same thing.", help="Keep one.", field=("allow",)
            )
        self.rule(DEFAULT_ALPHA)

    def relaxation(self, allow: float, drift: float) -> str | None:
        if (written := self.written_allow()) is None or allow <= written or 0 < written <= EXACT_ALLOW:
            return None
        key = self.allow_synonym if self.allow is None and self.allow_synonym else "allow"
        return (
            f"The budget accepts a distance of {drift:.3g}, as calibrated, and up to {allow:.3g}, "
            f"where the suite wrote `{key}: {getattr(self, key):g}`."
        )

    def overlooks_strangers(self, terms: Terms) -> bool:
        if self.whole_outcomes or not self.named_outcomes():
            return not self.whole_outcomes
        rule = self.rule(terms.alpha, terms.budget)
        return rule.distance({"a stranger": 1.0}) < rule.detect

    def forecast(self, terms: Terms) -> int:
        rule = self.rule(terms.alpha, terms.budget)
        # A budget is set just above the program's own drift.
        return shots_to_pass(rule, rule.allow if terms.budget else 0.0) or FORECAST_LIMIT

    def shots_wanted(self, terms: Terms) -> int:
        rule = self.rule(terms.alpha, terms.budget)
        return _FORECASTS_ALLOWED * (shots_to_pass(rule, rule.allow) or FORECAST_LIMIT)

    def judge_sample(self, take: Take, terms: Terms) -> Finding:
        rule = self.rule(terms.alpha, terms.budget)
        trail: list[Look] = []
        verdict = run_rule(rule, take, trail=trail if terms.explain else None)
        finding = Finding(
            verdict=verdict,
            distance=rule.estimate if rule.shots else None,
            interval=(trail[-1].low, trail[-1].high) if trail else (0.0, rule.largest_distance),
            allow=rule.allow,
            detect=rule.detect,
            alpha=terms.alpha,
            shots_needed=shots_to_decide(rule) if verdict is Verdict.INCONCLUSIVE else None,
            weights=rule.counts,
            trail=trail,
            notes=(_past_the_limit(rule),) if verdict is Verdict.PASS and rule.estimate > rule.allow else (),
        )
        return replace(finding, quantity=self._quantity(finding, terms)) if terms.explain else finding

    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, terms: Terms) -> Finding | None:
        rule = self.rule(terms.alpha, terms.budget)
        low, high = rule.distance_range(weights, unvisited)
        limit = rule.allow + max(ROUNDING, 1e-14 * rule.largest_distance)
        if low <= limit < high:
            return None
        finding = Finding(
            verdict=Verdict.PASS if high <= limit else Verdict.FAIL,
            distance=rule.distance(weights),
            interval=(low, high),
            allow=rule.allow,
            detect=rule.detect,
            exact=True,
            weights=weights,
        )
        return replace(finding, quantity=self._quantity(finding, terms))


def _past_the_limit(rule: Rule[Any]) -> str:
    """The note on a sampled check that passed with an estimate above `allow`."""
    note = (
        f"It passed with an estimate past its limit, as it is only sure to fail {rule.detect - rule.allow:.2g} beyond "
        f"that. To hold it closer, set `detect` below {rule.detect:.2g}."
    )
    # An average is estimated fairly. Other distances run high, so correct programs often get this note.
    return note if isinstance(rule, Window) else Aside(note)
