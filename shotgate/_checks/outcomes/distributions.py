"""Guaranteed assertions on a whole distribution."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

from shotgate._checks.base import Context, cannot_fail
from shotgate._checks.faults.base import TakesFaults
from shotgate._checks.holding import DetectChooser, Limit
from shotgate._checks.outcomes.base import Expecting
from shotgate._checks.outcomes.criteria import UNLISTED_OUTCOME
from shotgate._checks.outcomes.guaranteed import GuaranteedCheck
from shotgate._checks.outcomes.rounding import ROUNDING_OF_ANGLES, held_to_rounding
from shotgate._checks.values import Key, Name, Probability
from shotgate._model.finding import Finding, Quantity
from shotgate._reading.drawing import sided
from shotgate._stats.bounds import DEFAULT_GAP, default_detect
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.leader import MostFrequentRule
from shotgate._stats.sequential import Verdict
from shotgate._stats.two_sample import TwoSample
from shotgate._stats.variation import Infidelity, TotalVariation

_MOST_TIED_BITS = 14


class _FixedGap(GuaranteedCheck):
    default_allow: ClassVar[float] = 0.02

    def _thresholds(self, allow: float | None, detect: float | None, chooser: DetectChooser) -> tuple[float, float]:
        written, allow = Limit(allow or 0.0), self.default_allow if allow is None else allow
        if detect is None:
            detect = chooser.detect(round(allow + DEFAULT_GAP, 12), allow, written)
        self._require_gap(allow, detect)
        if detect > 1:
            raise cannot_fail(f"detect is {detect:g}, and no distance is above 1", key="detect")
        return allow, detect


class _GuaranteedTable(Expecting, GuaranteedCheck):
    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, context: Context) -> Finding | None:
        finding = super().judge_exact(weights, unvisited, context)
        if finding and finding.verdict is Verdict.PASS and self.allows_only_rounding(context):
            return held_to_rounding(finding, self._written, unvisited, self.allow_synonym or "allow")
        return finding

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        furthest = 1 - min(self.expected.values())
        if len(self.expected) >= 2**bits and (finding.detect or 0) > furthest + 1e-9:
            raise cannot_fail(f"no distribution over {bits} bits is further than {furthest:g} from `expected`")


class DistributionTvd(TakesFaults, _GuaranteedTable, _FixedGap):
    """The total variation distance from `expected` is small."""

    allow_synonym = "max_distance"
    threshold_fields = ("allow", "detect", "max_distance")

    type: Literal["distribution_tvd"] = "distribution_tvd"
    max_distance: Probability | None = None

    def _rule(self, alpha: float, allow: float | None, detect: float | None, chooser: DetectChooser) -> TotalVariation:
        allow, detect = self._thresholds(allow, detect, chooser)
        return TotalVariation(self.expected, allow=allow, detect=detect, alpha=alpha)

    def describe(self) -> str:
        return f"a small total variation from the listed distribution{self._with_faults()}"


class HellingerFidelity(_GuaranteedTable):
    """The Hellinger fidelity with `expected` is high."""

    allow_synonym = "min_fidelity"
    threshold_fields = ("allow", "detect", "min_fidelity")

    type: Literal["hellinger_fidelity"] = "hellinger_fidelity"
    min_fidelity: Probability | None = None

    def written_allow(self) -> float | None:
        return self.allow if self.min_fidelity is None else round(1 - self.min_fidelity, 15)

    def _rule(self, alpha: float, allow: float | None, detect: float | None, chooser: DetectChooser) -> Infidelity:
        written, allow = Limit(allow or 0.0), 0.01 if allow is None else allow
        if allow >= 1:
            raise cannot_fail("every fidelity is allowed", key="min_fidelity")
        detect = chooser.detect(default_detect(allow), allow, written) if detect is None else detect
        self._require_gap(allow, detect)
        return Infidelity(self.expected, allow=allow, detect=detect, alpha=alpha)

    def _quantity(self, finding: Finding, context: Context) -> Quantity | None:
        if finding.distance is None or finding.interval is None or finding.allow is None:
            return None
        interval = 1 - finding.interval[1], 1 - finding.interval[0]
        return Quantity(name="fidelity", value=1 - finding.distance, interval=interval, least=1 - finding.allow)

    def describe(self) -> str:
        return "a high fidelity with the listed distribution"


class Differential(_FixedGap):
    """The total variation distance from another test's program is small."""

    allow_synonym = "max_distance"
    threshold_fields = ("allow", "detect", "max_distance")

    type: Literal["differential"] = "differential"
    against: Name
    """The reference: the name of another test, or a program, as file.py:name."""
    max_distance: Probability | None = None

    def _rule(self, alpha: float, allow: float | None, detect: float | None, chooser: DetectChooser) -> TwoSample:
        allow, detect = self._thresholds(allow, detect, chooser)
        return TwoSample(allow=allow, detect=detect, alpha=alpha)

    def _rounding_allowed(self) -> float | None:
        return ROUNDING_OF_ANGLES

    def references(self) -> tuple[str, ...]:
        return (self.against,)

    def ignores_unlisted_outcomes(self, context: Context) -> bool:
        return False

    def would_pass(self, weights: Mapping[Any, float], finding: Finding, context: Context) -> bool:
        return super().would_pass(sided([weights, _reference_in(finding)]), finding, context)

    def passes_on_random_bits(self, bits: int, named: Collection[str], finding: Finding, context: Context) -> bool:
        possible = [outcome for outcome in _reference_in(finding) if not outcome.strip("01")]
        return len(possible) <= 2**bits and super().passes_on_random_bits(bits, possible, finding, context)

    def describe(self) -> str:
        return f"the same distribution as {self.against}"


def _reference_in(finding: Finding) -> dict[str, float]:
    return {outcome: weight for (side, outcome), weight in finding.weights.items() if side == 1}


class MostFrequentOutcome(_FixedGap):
    """`state` is more likely than any other outcome."""

    keys_field = "state"
    default_allow = 0.0
    bound_fields = ("min_probability",)

    type: Literal["most_frequent_outcome"] = "most_frequent_outcome"
    state: Key
    min_probability: Probability = 0.0

    def _rule(
        self, alpha: float, allow: float | None, detect: float | None, chooser: DetectChooser
    ) -> MostFrequentRule:
        floor_detect, least = detect, self.min_probability
        allow, detect = self._thresholds(allow, detect, chooser)
        if floor_detect is None and least > allow:
            floor_detect = chooser.detect(detect, allow, Limit(1 - least + allow), Limit(least - allow, is_floor=True))
        return MostFrequentRule(
            self.state, least, allow=allow, detect=detect, floor_detect=floor_detect or detect, alpha=alpha
        )

    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, context: Context) -> Finding | None:
        finding = super().judge_exact(weights, unvisited, context)
        if finding is None or finding.verdict is not Verdict.PASS or finding.allow:
            return finding
        own = weights.get(self.state, 0.0)
        rival = max((key for key in weights if key != self.state), key=weights.__getitem__, default=None)
        if rival is None or weights[rival] < own * (1 - ROUNDING):
            return finding
        note = f"A tie is no lead: {rival} is as likely as {self.state}. To accept one, set a small `allow`."
        return replace(finding, verdict=Verdict.FAIL, notes=(note,))

    def passes_on_random_bits(self, bits: int, named: Collection[str], finding: Finding, context: Context) -> bool:
        # Among more outcomes than these, shots would seldom show `state` at all.
        if not named or bits > _MOST_TIED_BITS:
            return False
        others = {f"{UNLISTED_OUTCOME} {index}": 1.0 for index in range(2**bits - 1)}
        return self.would_pass({self.state: 1.0, **others}, finding, context)

    def describe(self) -> str:
        floor = f", with probability at least {self.min_probability:g}" if self.min_probability else ""
        return f"{self.state} to be the most frequent outcome{floor}"
