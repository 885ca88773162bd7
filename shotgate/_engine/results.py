"""A check's row in a report. Every command builds its rows here."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shotgate._checks.outcomes.base import OutcomeCheck
from shotgate._errors import Location
from shotgate._files import shown
from shotgate._model.basis import basis_label
from shotgate._model.finding import Finding, Quantity, StatisticalNote
from shotgate._model.outcomes import natural_order
from shotgate._report.branches import BranchFailure
from shotgate._report.faults import FaultMap
from shotgate._report.model import CheckResult, Problem, Report, Share, Stage
from shotgate._report.wording import surprise
from shotgate._stats.sequential import Verdict
from shotgate._suite.budgets import Budget
from shotgate._suite.model import Assertion, SuiteTest

_MOST_OUTCOMES = 4200
_MOST_UNNAMED_OUTCOMES = 64


@dataclass(frozen=True, kw_only=True)
class PassResults:
    """The rows and the problems that one pass over one test adds to a report."""

    checks: list[CheckResult] = field(default_factory=list)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    seconds: float = 0.0
    # Whether the subroutine is meant to leave its qubits as they were, so that an empty body is right to pass.
    may_do_nothing: bool = False

    @property
    def clean(self) -> bool:
        """Whether nothing failed."""
        return not self.errors and all(check.verdict in ("pass", "skipped") for check in self.checks)

    def add_to(self, report: Report) -> None:
        """Append all of it to the report."""
        report.checks += self.checks
        report.errors += self.errors
        report.warnings += self.warnings

    def joined(self, other: "PassResults", order: Sequence[Assertion]) -> "PassResults":
        """Return these results and the other's together, with the checks in the order of the assertions."""
        position = {assertion.name: index for index, assertion in enumerate(order)}
        return PassResults(
            checks=sorted(self.checks + other.checks, key=lambda check: position[check.name]),
            errors=self.errors + other.errors,
            warnings=self.warnings + other.warnings,
            seconds=self.seconds + other.seconds,
            may_do_nothing=self.may_do_nothing or other.may_do_nothing,
        )


def check_result(
    test: SuiteTest,
    assertion: Assertion,
    stage: Stage,
    finding: Finding | None = None,
    *,
    failed: bool = False,
    budget: Budget | None = None,
    simulator: str | None = None,
    program_at: Location | None = None,
    notes: Sequence[str] = (),
) -> CheckResult:
    """Return the report's row for an assertion. With no finding, the check was skipped, or if `failed` it couldn't be
    judged.
    """
    check = assertion.check
    relaxation = check.relaxation(budget.allow, budget.drift) if budget else None
    all_notes = [*(_notes(finding) if finding else ()), *filter(None, [relaxation]), *notes]
    return CheckResult(
        test=test.name,
        name=assertion.name,
        type=check.type,
        basis=basis_label(check.basis),
        stage=stage,
        verdict=finding.verdict.value if finding and not finding.skipped else "error" if failed else "skipped",
        file=shown(assertion.location.file),
        line=assertion.location.line,
        expectation=(check if check.ideal else check.under_noise()).describe(),
        simulator=simulator,
        program_file=shown(program_at.file) if program_at else None,
        program_line=program_at.line if program_at else None,
        notes=all_notes,
        asides=[note for note in all_notes if isinstance(note, StatisticalNote)],
        **(_figures(assertion, finding, budget) if finding else {}),
    )


def _figures(assertion: Assertion, finding: Finding, budget: Budget | None) -> dict[str, Any]:
    scale = finding.scale
    if finding.verdict is Verdict.FAIL and finding.distance and not _rounded(finding.distance, scale):
        # A proof found a branch so rare that its probability would be shown as 0.
        scale = finding.distance
    check, tidy = assertion.check, functools.partial(_tidy, scale=scale)
    method = finding.method
    ruled_out = finding.detect if method == "sampled" and finding.verdict is Verdict.PASS else None
    return {
        "method": method,
        "shots": finding.shots,
        "shots_needed": finding.shots_needed and round_up(finding.shots_needed),
        # A sampled budget may itself be too tight, by the luck of its calibration.
        "alpha": finding.alpha if finding.alpha is None or not budget else finding.alpha + budget.alpha,
        "distance": tidy(finding.distance),
        "interval": finding.interval and tuple(_rounded(end, scale) for end in finding.interval),
        "allow": tidy(finding.allow),
        "detect": tidy(finding.detect),
        "entry_tolerance": _tidy(finding.entry_tolerance, 1.0),
        "ruled_out": tidy(ruled_out),
        "scale": finding.scale,
        "miss": assertion.alpha if ruled_out else None if method == "sampled" else 0.0,
        "inputs_tried": finding.inputs_tried,
        "inputs_left_out": finding.inputs_left_out,
        "accepted": finding.accepted and float(f"{finding.accepted:.9g}"),
        "operator_distance": tidy(finding.operator_distance),
        "would_pass": sorted(finding.would_pass),
        "counts": dict(finding.counts),
        "price": finding.price and (finding.price.name, finding.price.value),
        "over_limit": finding.over_limit,
        "witness": finding.witness,
        "blamed": finding.blamed and (shown(finding.blamed.file), finding.blamed.line),
        "faults": finding.fatal_faults and FaultMap.of(finding.fatal_faults),
        "branches": finding.failing and BranchFailure.of(finding.failing),
        "trail": [(look.shots, float(f"{look.low:.6g}"), float(f"{look.high:.6g}")) for look in finding.trail],
        "tags": list(finding.tags),
        "outcomes": _shares(check, finding.weights) if isinstance(check, OutcomeCheck) else [],
        **(_quantity(finding.quantity, scale, exact=finding.exact) if finding.quantity else {}),
    }


def _quantity(quantity: Quantity, scale: float, *, exact: bool) -> dict[str, Any]:
    interval = None if exact or not quantity.interval else tuple(_rounded(end, scale) for end in quantity.interval)
    return {
        "quantity": quantity.name,
        "value": _tidy(quantity.value, scale),
        "value_interval": interval,
        "value_limits": (_tidy(quantity.least, scale), _tidy(quantity.most, scale)),
    }


def _notes(finding: Finding) -> Iterator[str]:
    yield from finding.notes
    if finding.verdict is Verdict.INCONCLUSIVE and finding.shots_needed:
        needed = round_up(finding.shots_needed)
        yield (
            f"Undecided after {finding.shots:,} shots. About {needed:,} in all would decide it "
            f"({needed - finding.shots:,} more), or a wider gap between allow and detect."
        )


def round_up(shots: int) -> int:
    """Round a forecast number of shots up to two significant digits."""
    unit: int = 10 ** max(0, len(str(shots)) - 2)
    return -(-shots // unit) * unit


def _rounded(value: float, scale: float) -> float:
    """To twelve decimals, or to as many more as a small scale takes."""
    return round(value, 12 + max(0, -math.floor(math.log10(scale)))) + 0.0


def _tidy(value: float | None, scale: float) -> float | None:
    return _rounded(value, scale) if value is not None and math.isfinite(value) else None


def _normalised(weights: Mapping[str, float]) -> dict[str, float]:
    total = math.fsum(weights.values())
    return {outcome: weight / total for outcome, weight in weights.items()}


def _share(value: float) -> float:
    """To nine decimals, or to as many as a rare outcome takes to show above the simulators' rounding."""
    return round(value, 9 if value > 1e-6 else 13)


def _shares(check: OutcomeCheck, weights: Mapping[Any, float]) -> list[Share]:
    expected = check.expected_shares()
    if check.references():
        weights, reference = ({key: w for (side, key), w in weights.items() if side == wanted} for wanted in (0, 1))
        expected = _normalised(reference)
    if not (observed := _normalised(weights)):
        return []
    lists_all = bool(expected) and bool(check.whole_outcomes or check.references())
    named = {*check.named_outcomes(), *expected}
    others = sorted(observed.keys() - named, key=lambda outcome: (-observed[outcome], outcome))
    shares = [
        Share(
            outcome=outcome,
            observed=_share(observed.get(outcome, 0.0)),
            expected=_share(expected.get(outcome, 0.0)) if lists_all or outcome in expected else None,
            unwanted=check.is_unwanted(outcome),
        )
        for outcome in sorted([*named, *others[:_MOST_UNNAMED_OUTCOMES]], key=natural_order)
    ]
    if len(shares) > _MOST_OUTCOMES:
        shares = sorted(sorted(shares, key=surprise)[-_MOST_OUTCOMES:], key=lambda share: natural_order(share.outcome))
    if len(others) > _MOST_UNNAMED_OUTCOMES:
        rest = others[_MOST_UNNAMED_OUTCOMES:]
        mass = _share(math.fsum(observed[outcome] for outcome in rest))
        shares.append(Share(outcome=f"({len(rest):,} others)", observed=mass, expected=0.0 if lists_all else None))
    return shares
