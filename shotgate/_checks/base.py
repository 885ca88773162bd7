"""What all assertions share, and their two main families: guaranteed and fixed-size."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BeforeValidator, WithJsonSchema, model_validator

from shotgate._checks.values import (
    Basis,
    Key,
    Name,
    NonNegative,
    Positive,
    PositiveCount,
    Strict,
    Table,
    Tags,
    suggestion,
)
from shotgate._errors import ShotgateError
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.rule import Rule
from shotgate._stats.sequential import Look, Verdict, run_rule, shots_to_decide

DEFAULT_ALPHA = 0.001
DEFAULT_MAX_SHOTS = 16_000


class Thresholds(NamedTuple):
    allow: float
    detect: float


@dataclass(frozen=True)
class Terms:
    """The conditions that a check is judged under."""

    alpha: float = DEFAULT_ALPHA
    max_shots: int = DEFAULT_MAX_SHOTS
    seed: int = 0
    budget: Thresholds | None = None
    # False when only the verdict is wanted, as for mutants.
    explain: bool = True
    # False lets a FAIL stand even where the outcomes don't have the shape that the check expects.
    strict: bool = True


@dataclass
class Finding:
    verdict: Verdict
    distance: float | None = None
    interval: tuple[float, float] | None = None
    allow: float | None = None
    detect: float | None = None
    # A bound on the chance that a correct program fails; None where nothing bounds it.
    alpha: float | None = 0.0
    exact: bool = False
    shots: int = 0
    shots_needed: int | None = None
    weights: Mapping[Any, float] = field(default_factory=dict)
    trail: list[Look] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tags: tuple[str, ...] = ()


def cannot_fail(reason: str, *, key: str | None = None) -> ShotgateError:
    return ShotgateError(
        f"Nothing could fail this check: {reason}.", help="Tighten it, or remove it.", field=(key,) if key else ()
    )


def _given(value: Any) -> Any:
    if value == "completed":
        return {}
    if not (value is None or (isinstance(value, Mapping) and value)):
        raise ShotgateError(
            "`given` is `completed`, or tags with their values.",
            help=suggestion(value, ["completed"]) if isinstance(value, str) else "Write it like {flag: 0}.",
        )
    return value


_GIVEN_SCHEMA = WithJsonSchema({"anyOf": [{"const": "completed"}, {"type": "object", "minProperties": 1}]})


class Check(Strict, ABC):
    # Whether `exit`, `panic` and `-` are outcomes like any other.
    whole_outcomes: ClassVar[bool] = False
    # The field that holds the outcomes this check names.
    keys_field: ClassVar[str] = ""

    type: str
    name: Name | None = None
    """Used in reports and as the key in budgets.json."""
    outputs: Tags | None = None
    """Tags that make up an outcome, in order."""
    basis: Basis = "Z"
    """Z, X, Y, or one letter for each qubit read out."""
    given: Annotated[dict[str, Key] | None, BeforeValidator(_given), _GIVEN_SCHEMA] = None
    """Count only shots that are `completed`, or whose tags have these values."""

    def named_outcomes(self) -> tuple[str, ...]:
        named = getattr(self, self.keys_field) if self.keys_field else ()
        return (named,) if isinstance(named, str) else tuple(named)

    def expected_shares(self) -> Mapping[str, float]:
        return {}

    def accept(self, kinds: str, outcome: str) -> None:
        """Raise if this check has no meaning for the outcome, whose values have these kinds."""

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        """Raise if a program whose outcomes are always this many bits couldn't fail."""

    @abstractmethod
    def describe(self) -> str:
        """What must hold, in a few words."""


class OutcomeCheck(Check):
    """A check on the distribution of outcomes."""

    @abstractmethod
    def judge_sample(self, outcomes: Iterable[Any], terms: Terms) -> Finding: ...

    @abstractmethod
    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, terms: Terms) -> Finding | None:
        """None if the share of the mass that is `unvisited` could still change the verdict."""


class Expecting(OutcomeCheck):
    """A check against a table of probabilities."""

    whole_outcomes = True
    keys_field = "expected"

    expected: Table
    """The probability of each outcome."""

    def expected_shares(self) -> Mapping[str, float]:
        return self.expected


class GuaranteedCheck(OutcomeCheck):
    # The field that is `allow` in this assertion's own words.
    allow_synonym: ClassVar[str | None] = None

    allow: NonNegative | None = None
    """A program within this distance fails with probability at most alpha."""
    detect: Positive | None = None
    """A program at this distance or more passes with probability at most alpha."""

    @abstractmethod
    def _rule(self, alpha: float, allow: float | None, detect: float | None) -> Rule[Any]:
        """The rule for these thresholds, filling in the defaults."""

    def _written_allow(self) -> float | None:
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
        rule = self._rule(alpha, *(budget or (self._written_allow(), self.detect)))
        if not rule.can_fail:
            raise cannot_fail(f"no program can be at distance {rule.detect:g} (detect)", key="detect")
        return rule

    def _validate_fields(self) -> None:
        """Raise if the fields contradict each other."""

    @model_validator(mode="after")
    def _thresholds_make_sense(self) -> Self:
        if self.allow is not None and self.allow_synonym and getattr(self, self.allow_synonym) is not None:
            raise ShotgateError(
                f"`{self.allow_synonym}` and `allow` say the same thing.", help="Keep one.", field=("allow",)
            )
        self._validate_fields()
        self.rule(DEFAULT_ALPHA)
        return self

    def judge_sample(self, outcomes: Iterable[Any], terms: Terms) -> Finding:
        rule = self.rule(terms.alpha, terms.budget)
        trail: list[Look] = []
        verdict = run_rule(rule, outcomes, trail=trail if terms.explain else None)
        finding = Finding(verdict, allow=rule.allow, detect=rule.detect, alpha=terms.alpha, trail=trail)
        finding.weights = rule.counts
        finding.distance = rule.estimate if rule.shots else None
        finding.interval = (trail[-1].low, trail[-1].high) if trail else (0.0, rule.largest_distance)
        if verdict is Verdict.INCONCLUSIVE:
            finding.shots_needed = shots_to_decide(rule)
        elif verdict is Verdict.PASS and rule.estimate > rule.allow:
            finding.notes.append(
                "Passed with an estimate above allow: the distance is below detect, "
                "and between the two a sampled check may go either way."
            )
        return finding

    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, terms: Terms) -> Finding | None:
        rule = self.rule(terms.alpha, terms.budget)
        low, high = rule.distance_range(weights, unvisited)
        limit = rule.allow + max(ROUNDING, 1e-14 * rule.largest_distance)
        if low <= limit < high:
            return None
        verdict = Verdict.PASS if high <= limit else Verdict.FAIL
        return Finding(verdict, rule.distance(weights), (low, high), rule.allow, rule.detect, weights=weights)


class FixedSizeCheck(OutcomeCheck):
    """Evaluated once, on a number of shots declared beforehand."""

    default_shots: ClassVar[int] = 4000

    shots: PositiveCount | None = None
    """The size of the one sample that is evaluated."""

    @abstractmethod
    def _evaluate(self, weights: Mapping[str, float], terms: Terms, *, exact: bool) -> Finding: ...

    def sample_size(self, max_shots: int) -> int:
        # Under `given` only some of the shots drawn count.
        return self.shots or max(1, min(self.default_shots, max_shots // (1 if self.given is None else 4)))

    def judge_sample(self, outcomes: Iterable[Any], terms: Terms) -> Finding:
        size = self.sample_size(terms.max_shots)
        counts = Counter(islice(outcomes, size))
        if counts.total() < size:
            return Finding(Verdict.INCONCLUSIVE, weights=counts, shots_needed=size)
        finding = self._evaluate(counts, terms, exact=False)
        finding.weights = counts
        return finding

    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, terms: Terms) -> Finding | None:
        if unvisited > ROUNDING:
            return None
        finding = self._evaluate(weights, terms, exact=True)
        finding.weights, finding.alpha = weights, 0.0
        return finding
