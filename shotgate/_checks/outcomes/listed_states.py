"""Guaranteed assertions on which outcomes may occur."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import model_validator

from shotgate import _cost_model as cost_model
from shotgate._checks.base import Context, cannot_fail
from shotgate._checks.faults.judging import judge_faults
from shotgate._checks.holding import Holding, Limit
from shotgate._checks.outcomes.guaranteed import GuaranteedCheck
from shotgate._checks.values import Count, Keys, Probability
from shotgate._errors import ShotgateError
from shotgate._model.evidence import Evidence, Outcomes
from shotgate._model.experiment import Need
from shotgate._model.faults import FaultSweeps, NeedFaults
from shotgate._model.finding import DISALLOWED, Finding, Quantity
from shotgate._stats.bounds import anytime_interval, outward
from shotgate._stats.evidence import ROUNDING, ROUNDING_AT_ZERO
from shotgate._stats.rule import Rule
from shotgate._stats.window import Side, Window


class _ListedStates(GuaranteedCheck):
    whole_outcomes = True
    judges_each_outcome = True
    keys_field = "states"
    allow_synonym = "max_leakage"
    threshold_fields = ("allow", "detect", "max_leakage")

    states: Keys
    max_leakage: Probability | None = None
    faults: Count = 0
    """No set of this many faults or fewer may give a disallowed outcome either. For the ideal pass."""

    @model_validator(mode="after")
    def _faults_are_tried(self) -> Self:
        if self.faults and not self.ideal:
            raise ShotgateError(
                "`faults` is checked in the ideal pass, and this check has `ideal: false`.",
                help="Remove one of them.",
                field=("faults",),
            )
        return self

    def needs(self, context: Context) -> Sequence[Need]:
        sweeps = (
            [NeedFaults(basis=self.read_basis, seconds=context.timeout * cost_model.FAULT_SWEEP_SHARE)]
            if self.faults
            else []
        )
        return [*super().needs(context), *sweeps]

    def judge(self, evidence: Sequence[Evidence], context: Context) -> Finding:
        plain = functools.partial(super().judge, evidence[:1], context)
        match evidence:
            case [Outcomes() as fault_free, FaultSweeps() as sweeps]:
                return judge_faults(self, self.faults, fault_free, sweeps, context, plain)
        if reason := self.beyond_shots():
            raise ShotgateError(reason, help="Use a suite, or remove `faults`.", field=("faults",))
        return plain()

    def beyond_shots(self) -> str | None:
        return "`faults` needs to run the program, and can't be checked on recorded shots." if self.faults else None

    def under_noise(self) -> Self:
        noisy = super().under_noise()
        return noisy.model_copy(update={"faults": 0}) if noisy.faults else noisy

    def _with_faults(self) -> str:
        return f", with up to {self.faults} fault{'s' if self.faults > 1 else ''}" if self.faults else ""

    @functools.cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(self.states)

    def _quantity(self, finding: Finding, context: Context) -> Quantity | None:
        if finding.distance is None:
            return None
        return Quantity(name=DISALLOWED, value=finding.distance, interval=finding.interval, most=finding.allow)

    def _rounding(self, rule: Rule[Any]) -> float:
        return ROUNDING if rule.allow else ROUNDING_AT_ZERO

    def estimate(self, counts: Mapping[Any, float], context: Context) -> Quantity | None:
        hits, shots = sum(count for outcome, count in counts.items() if self.is_unwanted(outcome)), sum(counts.values())
        return Quantity(name=DISALLOWED, value=hits / shots, interval=anytime_interval(hits, shots, context.alpha))

    def _rule(self, alpha: float, allow: float | None, detect: float | None, holding: Holding) -> Window:
        if allow is not None and allow >= 1:
            raise cannot_fail("any leakage is allowed", key="max_leakage")
        if detect is None:
            detect = 0.02 if allow is None else holding.detect(outward(allow), allow, Limit(allow))
        self._require_gap(allow or 0.0, detect)
        return Window(self.is_unwanted, [Side(0.0, detect, upper=True)], allow=allow or 0.0, alpha=alpha)


class AllowedStates(_ListedStates):
    """Only `states` occur."""

    type: Literal["allowed_states"] = "allowed_states"

    def is_unwanted(self, outcome: str) -> bool:
        return outcome not in self._listed

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        strings = {state.replace(" ", "") for state in self.states}
        if sum(len(string) == bits and not string.strip("01") for string in strings) >= 2**bits:
            raise cannot_fail(f"`states` lists every outcome of {bits} bits", key="states")

    def describe(self) -> str:
        return f"only {_some(self.states)}{self._with_faults()}"


class ForbiddenStates(_ListedStates):
    """None of `states` occurs."""

    # A program that stopped reporting would otherwise satisfy it.
    whole_outcomes = False

    type: Literal["forbidden_states"] = "forbidden_states"

    def is_unwanted(self, outcome: str) -> bool:
        return outcome in self._listed

    def describe(self) -> str:
        return f"none of {_some(self.states)}{self._with_faults()}"


def _some(states: tuple[str, ...]) -> str:
    return ", ".join(states[:8]) + (f" and {len(states) - 8} more" if len(states) > 8 else "")
