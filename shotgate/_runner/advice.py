"""Looking at a surviving mutant in other bases, to find the assertion that would catch it."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from shotgate._checks.base import Finding, GuaranteedCheck
from shotgate._checks.catalog import parse_check
from shotgate._emulator.programs import Executable
from shotgate._errors import NoBasis, ShotgateError
from shotgate._mutation.operators import Mutation
from shotgate._mutation.rewriting import Generated
from shotgate._report.model import MutantResult, Remedy
from shotgate._runner.observing import Subject
from shotgate._runner.passes import BasisPass
from shotgate._runner.snapshots import Fields, Snapshot, exact_snapshot, take_snapshot
from shotgate._runner.switching import Switchboard, build_switched
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.sequential import Verdict
from shotgate._suite.model import Assertion, PlantedMutant, SuiteTest
from shotgate._suite.writing import to_yaml
from shotgate._workers.pool import Task, Workers

# Two distributions each known to ROUNDING may seem twice that far apart.
_SAME = 3 * ROUNDING
_TIGHTER = (0.04, 0.02, *(10.0**-power for power in range(2, 10)))
_WIDEST_MIXED_BASIS = 16


@dataclass(frozen=True)
class Survivor:
    mutant: PlantedMutant | Mutation
    tests: Sequence[SuiteTest]


@dataclass
class Diagnosis:
    remedies: list[Remedy] = field(default_factory=list)
    bases: list[str] = field(default_factory=list)
    # Whether every comparison was exact, and none had to be given up.
    certain: bool = True

    def explain(self, result: MutantResult) -> None:
        result.remedies, result.bases_tried = self.remedies, list(dict.fromkeys(self.bases))
        bases = ", ".join(result.bases_tried)
        if self.remedies:
            best = max(self.remedies, key=lambda remedy: remedy.detect)
            result.test, result.advice = best.test, best.yaml
            return
        if self.certain and bases:
            verdict, message = (
                "equivalent",
                f"Exactly the same outcomes as the original in the bases {bases}.",
            )
        elif bases:
            verdict, message = (
                "undistinguished",
                f"No difference found in the bases {bases}, but only by sampling.",
            )
        else:
            verdict, message = "undistinguished", "It couldn't be compared with the original."
        result.message = " ".join(filter(None, [result.message, message]))
        if result.kind == "generated":
            result.verdict = verdict  # type: ignore[assignment]


@dataclass(frozen=True)
class _View:
    """One test's original program in one basis."""

    snapshot: Snapshot
    switched: Executable | None


def diagnose(survivors: Sequence[Survivor], workers: Workers, *, switch: bool = True) -> list[Diagnosis]:
    tests = {test.name: test for survivor in survivors for test in survivor.tests}
    boards = {name: Switchboard.of([]) for name in tests}
    if switch:
        for name in tests:
            reached = [each.mutant for each in survivors if any(test.name == name for test in each.tests)]
            boards[name] = Switchboard.of([mutant for mutant in reached if isinstance(mutant, Mutation)])
    views: dict[str, list[_View]] = {name: [] for name in tests}
    incomplete: set[str] = set()

    def look(wanted: Sequence[tuple[SuiteTest, str]]) -> None:
        tasks = [Task(functools.partial(_view, t, basis, boards[t.name]), t.settings.timeout) for t, basis in wanted]
        for (test, _), view in zip(wanted, workers.map("Other bases", tasks), strict=True):
            if isinstance(view, _View):
                views[test.name].append(view)
            elif isinstance(view, ShotgateError):
                incomplete.add(test.name)

    look([(test, basis) for test in tests.values() for basis in "ZXY"])
    look([(tests[name], basis) for name, seen in views.items() for basis in _mixed_bases(seen)])
    tasks = [
        Task(
            functools.partial(_diagnose, each, views, boards),
            sum(test.settings.timeout for test in each.tests),
        )
        for each in survivors
    ]
    diagnoses = [
        each if isinstance(each, Diagnosis) else Diagnosis(certain=False) for each in workers.map("Survivors", tasks)
    ]
    for survivor, diagnosis in zip(survivors, diagnoses, strict=True):
        diagnosis.certain &= not any(test.name in incomplete for test in survivor.tests)
    return diagnoses


def _mixed_bases(views: Sequence[_View]) -> list[str]:
    """Alternating X and Z shows the phases of graph states, which no single letter does."""
    snapshot = next((view.snapshot for view in views if view.snapshot.basis == "X"), None)
    if not snapshot or snapshot.shots or not 2 <= (snapshot.width or 0) <= _WIDEST_MIXED_BASIS:
        return []
    return ["".join(islice(cycle(letters), snapshot.width)) for letters in ("XZ", "ZX")]


def _bare(test: SuiteTest) -> SuiteTest:
    """The test as it would see a new assertion: through its own `outputs`, exactly where possible."""
    return replace(test, assertions=(), settings=test.settings.model_copy(update={"method": "auto"}))


def _view(test: SuiteTest, basis: str, board: Switchboard) -> _View | None:
    try:
        snapshot = take_snapshot(Subject(_bare(test), {}).observer(basis), _bare(test), basis)
    except NoBasis:
        return None
    return _View(snapshot, build_switched(_bare(test), basis, board))


def _diagnose(survivor: Survivor, views: Mapping[str, Sequence[_View]], boards: Mapping[str, Switchboard]) -> Diagnosis:
    diagnosis, mutant = Diagnosis(), survivor.mutant
    for test in map(_bare, survivor.tests):
        for view in views[test.name]:
            original = view.snapshot
            number = boards[test.name].numbers.get(mutant) if isinstance(mutant, Mutation) else None
            built = {original.basis: view.switched.choosing(number)} if view.switched and number else {}
            subject = Subject(test, {}, Generated({mutant: 1}) if isinstance(mutant, Mutation) else mutant, built)
            try:
                mutated = (
                    None if original.shots else exact_snapshot(subject.observer(original.basis), test, original.basis)
                )
                fields = _exact_remedy(original, mutated) if mutated else _sampled_remedy(original, subject)
            except ShotgateError:
                diagnosis.certain = False
                continue
            diagnosis.bases.append(original.basis)
            diagnosis.certain &= mutated is not None
            diagnosis.remedies += [_remedy(test, fields)] if fields else []
    return diagnosis


def _remedy(test: SuiteTest, fields: Fields) -> Remedy:
    family = json.dumps([fields["type"], *(fields.get(key) for key in ("basis", "bits", "state"))])
    return Remedy(test=test.name, family=family, detect=fields.get("detect", 0.08), yaml=to_yaml([fields]))


def _exact_remedy(original: Snapshot, mutated: Snapshot) -> Fields | None:
    gaps = {
        key: abs(original.shares.get(key, 0) - mutated.shares.get(key, 0))
        for key in {*original.shares, *mutated.shares}
    }
    if (distance := sum(gaps.values()) / 2) <= _SAME:
        return None
    plain = (
        original.width
        and original.width == mutated.width
        and all(len(key) == original.width and not key.strip("01") for key in gaps)
    )
    candidates = original.assertions() if plain and not original.fits_a_table else []
    for fields in candidates:
        check = parse_check(fields)
        if isinstance(check, GuaranteedCheck) and (rule := check.rule(0.001)).distance(mutated.shares) >= rule.detect:
            return fields
    fields = original.table()
    if candidates:
        outcome = max(sorted(gaps), key=gaps.__getitem__)
        fields, distance = original.probability(outcome), gaps[outcome]
    if distance >= 0.08:
        return fields
    detect = next((each for each in _TIGHTER if each <= distance), distance)
    return fields | {"allow": detect / 4, "detect": detect}


def _sampled_remedy(original: Snapshot, subject: Subject) -> Fields | None:
    test, candidates = subject.test, original.assertions()
    checks = [parse_check(fields | {"outputs": test.settings.outputs}) for fields in candidates]
    assertions = [
        Assertion(str(index), check, test.location, test.settings.alpha) for index, check in enumerate(checks)
    ]
    outcomes = BasisPass(subject, original.basis, assertions, verdict_only=True).run()
    for assertion, fields in zip(assertions, candidates, strict=True):
        if isinstance(finding := outcomes[assertion.name], Finding) and finding.verdict is Verdict.FAIL:
            return fields
    return None
