"""Everything that a run found. It holds no timings, so the same seed gives the same report."""

import math
import textwrap
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, computed_field

from shotgate._errors import Location, ShotgateError
from shotgate._files import shown
from shotgate._report.branches import BranchFailure
from shotgate._report.comparison import Change, Comparison
from shotgate._report.coverage import FunctionCoverage, line_share
from shotgate._report.estimates import Estimate
from shotgate._report.faults import FaultMap
from shotgate._report.functions import FunctionResult, FunctionSearch
from shotgate._report.parts import ReportPart
from shotgate._report.profile import LineProfile, ProgramProfile
from shotgate._report.repairs import Repair, RepairSearch
from shotgate._suite.budgets import Budgets

VERSION = 1
_IDLE_LINE = "No mutant of this line changed any outcome. It may never run, or may not affect what is read out."
_HELP = {
    "untested": "Test it on an input where it matters, or remove the code.",
    "undistinguished": "Report more, or test that function as a subroutine.",
}

type Stage = Literal["ideal", "noisy"]
type CheckVerdict = Literal["pass", "fail", "inconclusive", "error", "skipped"]
type MutantVerdict = Literal[
    "caught", "missed", "untested", "error", "equivalent", "undistinguished", "unviable", "timeout", "skipped"
]


class Problem(ReportPart):
    """An error or a warning."""

    message: str
    help: str | None = None
    test: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    # The line of the file that is at fault.
    text: str | None = None
    detail: str | None = None
    # Whether it is a warning that a test is weak, and whether that fails the gate, because the test is strict.
    weak: bool = False
    fails_gate: bool = False

    @classmethod
    def of(cls, error: ShotgateError, test: str | None = None) -> Self:
        """The report's record of an error, with the text of the line that it points to."""
        problem = cls(message=error.message, help=error.help, test=test, detail=error.detail)
        if place := error.location:
            problem.file, problem.line, problem.column = shown(place.file), max(place.line, 1), place.column
            problem.text = (place.text()[:200] or None) if place.line else None
        return problem

    @classmethod
    def warning(cls, message: str, help: str | None = None, location: Location | None = None) -> Self:
        return cls.of(ShotgateError(message, help=help, location=location))

    @classmethod
    def weakness(cls, reason: ShotgateError, test: str) -> Self:
        """The warning that a test is weak."""
        problem = cls.of(reason, test)
        problem.message, problem.weak = f"`{test}` is weak: {reason.message}", True
        return problem


class Share(ReportPart):
    outcome: str
    observed: float
    expected: float | None = None
    # Whether the check counts any shot with this outcome against the program.
    unwanted: bool = False


class CheckResult(ReportPart):
    """The verdict of one check in one pass, and the figures behind it."""

    test: str
    name: str
    type: str
    basis: str
    stage: Stage
    verdict: CheckVerdict
    method: Literal["sampled", "exact", "bounded", "probed"] = "sampled"
    shots: int = 0
    distance: float | None = None
    interval: tuple[float, float] | None = None
    allow: float | None = None
    detect: float | None = None
    # For a table that was held to its rounding: the most that any one probability can be off by.
    entry_tolerance: float | None = None
    # The least distance that a sampled pass has ruled out, and the largest that there can be.
    ruled_out: float | None = None
    scale: float = 1.0
    # The chance that a program at `ruled_out` would have passed. None for an estimate, which has no such bound.
    miss: float | None = 0.0
    # For a check over a subroutine's inputs: how many it tried, and how many its function left out.
    inputs_tried: int | None = None
    inputs_left_out: int | None = None
    # The share of shots that `given` accepted.
    accepted: float | None = None
    # For `unitary`: the most by which any state comes out wrong. Unlike an entry's error, it doesn't shrink with width.
    operator_distance: float | None = None
    # What would have passed as well: uniformly `random` outcomes, or a subroutine with an `empty` body.
    would_pass: list[Literal["random", "empty"]] = Field(default_factory=list)
    file: str
    line: int
    expectation: str = ""
    # What was measured, in the user's terms: its name, its value, its interval if it was sampled, and the least and
    # the most that the check accepts.
    quantity: str | None = None
    value: float | None = None
    value_interval: tuple[float, float] | None = None
    value_limits: tuple[float | None, float | None] = (None, None)
    # One counterexample.
    witness: str | None = None
    # For `resources`, the mean and the worst of each count.
    counts: dict[str, tuple[float, int]] = Field(default_factory=dict)
    # And its estimated price in words and in HQC, and which count is over its limit, or `hqc`.
    price: tuple[str, float] | None = None
    over_limit: str | None = None
    faults: FaultMap | None = None
    # For a failure that measurement results decide.
    branches: BranchFailure | None = None
    # The file and the line of the program that the witness blames.
    blamed: tuple[str, int] | None = None
    # A bound on the chance of a false failure. None for an estimate, which has none.
    alpha: float | None = 0.0
    simulator: str | None = None
    tags: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    # Those of the notes that are only about the statistics behind the verdict.
    asides: list[str] = Field(default_factory=list)
    shots_needed: int | None = None
    outcomes: list[Share] = Field(default_factory=list)
    # Shots, and the interval's ends at that point.
    trail: list[tuple[int, float, float]] = Field(default_factory=list)
    program_file: str | None = None
    program_line: int | None = None
    replay: str | None = None

    @property
    def failed(self) -> bool:
        return self.verdict in ("fail", "inconclusive")

    @property
    def headroom(self) -> float | None:
        """How much further a noisy check could drift before it may fail, at the worst end of its interval."""
        if self.stage != "noisy" or self.allow is None or self.distance is None:
            return None
        room = self.allow - (self.interval[1] if self.interval else self.distance)
        least, most = self.value_limits
        if self.value is not None and (least, most) != (None, None):
            # Inside a window the distance is 0, however far away its edges are.
            low, high = self.value_interval or (self.value, self.value)
            room = min(math.inf if least is None else low - least, math.inf if most is None else most - high)
        # Between allow and detect a sampled check may pass, with no room left.
        return max(room, 0.0) if self.verdict == "pass" else room


class Remedy(ReportPart):
    """An assertion that would catch a missed mutant. So would any other of the same `family` with a lower `detect`."""

    test: str
    family: str
    detect: float
    yaml: str
    # How far the suite indents its assertions.
    indent: int = 0

    def pasteable(self, margin: int = 0) -> str:
        """The assertion's YAML, indented to be pasted into its suite once the rendering has added `margin` spaces."""
        return textwrap.indent(self.yaml.rstrip(), " " * (self.indent - margin))

    def implies(self, other: "Remedy") -> bool:
        return (self.test, self.family) == (other.test, other.family) and self.detect <= other.detect


class MutantResult(ReportPart):
    """What became of one planted or generated bug."""

    test: str
    name: str
    kind: Literal["planted", "generated"]
    stage: Stage = "ideal"
    verdict: MutantVerdict
    file: str
    line: int
    caught_by: list[str] = Field(default_factory=list)
    advice: str | None = None
    description: str = ""
    message: str | None = None
    bases_tried: list[str] = Field(default_factory=list)
    remedies: list[Remedy] = Field(default_factory=list)
    shots: int = 0
    replay: str | None = None

    @property
    def label(self) -> str:
        return f"{self.test}:{self.name}" if self.kind == "planted" else self.name


class Shard(ReportPart):
    index: int
    count: int
    # The same for all shards of one run.
    fingerprint: str
    # Every shard's tests, in order.
    tests: list[str]


class Report(ReportPart):
    """Everything that one command found. Every rendering is made from this."""

    version: int = VERSION
    command: Literal["run", "calibrate", "mutate", "judge", "merge", "profile", "estimate", "diff", "coverage"] = "run"
    checks: list[CheckResult] = Field(default_factory=list)
    mutants: list[MutantResult] = Field(default_factory=list)
    errors: list[Problem] = Field(default_factory=list)
    warnings: list[Problem] = Field(default_factory=list)
    budgets: Budgets = Field(default_factory=dict)
    # The entries of the budgets file that a full calibration found no use for.
    unused_budgets: list[str] = Field(default_factory=list)
    # How many checks have `noisy` limits, in a run that had no noisy pass.
    unchecked_noisy_limits: int = 0
    min_score: float | None = None
    # The least share of the lines that `coverage` accepts.
    min_coverage: float | None = None
    # Whether weak tests fail the gate, and the tests whose own `strict` says otherwise or the same.
    strict: bool = False
    strict_by_test: dict[str, bool] = Field(default_factory=dict)
    # Whether the run was interrupted, so that these are only the results that it had by then.
    incomplete: bool = False
    shard: Shard | None = None
    base: Comparison | None = None
    changes: list[Change] = Field(default_factory=list)
    functions: list[FunctionResult] = Field(default_factory=list)
    function_search: FunctionSearch | None = None
    # From `coverage`, every function. From `mutate`, those that no test reaches.
    coverage: list[FunctionCoverage] = Field(default_factory=list)
    profile: list[LineProfile] = Field(default_factory=list)
    profiled: list[ProgramProfile] = Field(default_factory=list)
    estimates: list[Estimate] = Field(default_factory=list)
    # Likeliest first, for each test.
    repairs: list[Repair] = Field(default_factory=list)
    # One for each failing test. None unless repairs were looked for.
    repair_searches: list[RepairSearch] | None = None
    versions: dict[str, str] = Field(default_factory=dict)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["pass", "fail", "error"]:
        verdicts = {check.verdict for check in self.checks}
        checked_nothing = not (self.shard or self._needs_no_checks) and verdicts <= {"skipped"}
        if (
            self.errors
            or self.incomplete
            or checked_nothing
            or "error" in verdicts
            or any(map(self.is_fatal, self.mutants))
        ):
            return "error"
        failed = any(check.failed for check in self.checks) or any(map(self.fails_gate, self.mutants))
        too_weak = any(warning.fails_gate for warning in self.warnings)
        is_under_minimum = self.score_too_low or self.coverage_too_low
        return "fail" if failed or too_weak or is_under_minimum or self.failing_functions else "pass"

    @property
    def _needs_no_checks(self) -> bool:
        if self.command == "coverage":
            return bool(self.coverage)
        return bool(self.profiled or self.estimates or (self.command == "diff" and self.function_search))

    @property
    def failing_functions(self) -> list[FunctionResult]:
        """The changed functions that make `diff --check` fail."""
        is_checked = self.function_search and self.function_search.check
        return [function for function in self.functions if is_checked and function.may_differ]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def shots(self) -> int:
        streams: dict[tuple[str, str, str], int] = {}
        for check in self.checks:
            stream = check.test, check.stage, check.basis
            streams[stream] = max(streams.get(stream, 0), check.shots)
        return sum(streams.values()) + sum(
            sampled_part.shots for part in (self.mutants, self.estimates) for sampled_part in part
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_failure_bound(self) -> float:
        return min(1.0, round(math.fsum(check.alpha or 0.0 for check in self.checks), 15))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float | None:
        verdicts = [mutant.verdict for mutant in self.mutants if mutant.kind == "generated"]
        scored = [verdict for verdict in verdicts if verdict not in ("unviable", "equivalent", "skipped")]
        return sum(verdict in ("caught", "timeout") for verdict in scored) / len(scored) if scored else None

    @property
    def score_too_low(self) -> bool:
        # A shard's score says nothing of the whole, so `merge` applies the minimum.
        return not self.shard and self.score is not None and self.score < (self.min_score or 0) - 1e-12

    @property
    def coverage_too_low(self) -> bool:
        return self.min_coverage is not None and line_share(self.coverage) < self.min_coverage - 1e-12

    @property
    def exit_code(self) -> int:
        failing = {search.test for search in self.repair_searches or ()}
        if failing and all(error.test in failing for error in self.errors):
            return int(not failing <= {repair.test for repair in self.repairs})
        return {"pass": 0, "fail": 1, "error": 2}[self.verdict]

    def is_fatal(self, mutant: MutantResult) -> bool:
        """Whether the mutant makes the run an error. Under a minimum score, a generated one counts against that."""
        return mutant.verdict == "error" and (mutant.kind == "planted" or self.min_score is None)

    def fails_gate(self, mutant: MutantResult) -> bool:
        """Whether the mutant alone makes the run fail."""
        return mutant.verdict == "missed" and (mutant.kind == "planted" or self.min_score is None)

    @property
    def weak_tests(self) -> list[str]:
        """The names of the tests that a warning calls weak."""
        return list(dict.fromkeys(warning.test or "" for warning in self.warnings if warning.weak))

    @property
    def unexplained_survivors(self) -> list[MutantResult]:
        """Mutants that weren't caught and weren't shown to be harmless. A minimum score accounts for them instead."""
        unexplained = ("untested", "undistinguished") if self.min_score is None else ()
        return [mutant for mutant in self.mutants if mutant.verdict in unexplained]

    def finished(self) -> Self:
        """Complete the report and return it: drop repeated problems, apply `strict` to weak tests, and add an error if
        nothing was judged.
        """
        if not (self.shard or self.errors or self._needs_no_checks or any(check.failed for check in self.checks)):
            self.warnings += self._survivor_warnings()
            self.errors += self._nothing_judged()
        for warning in self.warnings:
            warning.fails_gate = warning.weak and self.strict_by_test.get(warning.test or "", self.strict)
        self.errors, self.warnings = _distinct(self.errors), _distinct(self.warnings)
        return self

    def _nothing_judged(self) -> list[Problem]:
        if all(check.verdict == "skipped" for check in self.checks):
            return [Problem(message="No check ran.", help="See why each was skipped.")]
        if self.min_score is not None and self.score is None:
            return [Problem(message="There are no mutants to score.", help="Remove --min-score, or select more code.")]
        return []

    def _survivor_warnings(self) -> list[Problem]:
        """Warnings for mutants that changed no outcome. A perfect score would otherwise hide code that the suite never
        runs.
        """
        by_line: dict[tuple[str, int], list[MutantResult]] = {}
        for mutant in self.mutants:
            by_line.setdefault((mutant.file, mutant.line), []).append(mutant)
        warnings, unexplained = [], {mutant.label for mutant in self.unexplained_survivors}
        for mutants in by_line.values():
            if len(mutants) > 2 and {mutant.verdict for mutant in mutants} <= {
                "equivalent",
                "undistinguished",
                "untested",
            }:
                blamed = next((mutant for mutant in mutants if mutant.label in unexplained), mutants[0])
                found = [(blamed, _IDLE_LINE, "If it runs only with other `args`, add them in a `matrix`.")]
            else:
                found = [
                    (
                        mutant,
                        f"{mutant.verdict.capitalize()}: {mutant.description}. {mutant.message}",
                        _HELP[mutant.verdict],
                    )
                    for mutant in mutants
                    if mutant.verdict == "untested" or mutant.label in unexplained
                ]
            for mutant, message, hint in found:
                warning = Problem(message=message, help=hint, test=mutant.test, file=mutant.file, line=mutant.line)
                warning.weak = mutant.label in unexplained
                warnings.append(warning)
        return sorted(warnings, key=lambda warning: warning.message != _IDLE_LINE)


def _distinct(problems: Iterable[Problem]) -> list[Problem]:
    return list({problem.model_dump_json(): problem for problem in problems}.values())
