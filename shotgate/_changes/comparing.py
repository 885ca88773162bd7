"""Finding what changed in each test whose program differs from the base's. No change fails the gate here."""

import functools
import itertools
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shotgate import _cost_model as cost_model
from shotgate._backends.cliffords.base import frames_cost
from shotgate._changes.baselines import Baseline, as_written, costs_of, reason
from shotgate._changes.check_changes import check_changes, significant
from shotgate._changes.grown_lines import name_grown_lines
from shotgate._checks.outcomes.base import OutcomeCheck
from shotgate._checks.resources import comparable_figures
from shotgate._checks.states.equivalent import compared
from shotgate._engine.concluding import concluded
from shotgate._engine.evaluating import Pass
from shotgate._engine.passes import ideal_pass
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.ranges import takes_rng
from shotgate._engine.surveying import survey
from shotgate._engine.tasks import task_for
from shotgate._errors import ShotgateError
from shotgate._lifting.straight import is_beyond_simulators, is_unsteered
from shotgate._model.basis import Basis, WrittenBasis, basis_label
from shotgate._model.costs import MEAN_ROUNDING, NOUNS, Average
from shotgate._model.equivalence import EQUIVALENT_ALLOW, NeedEquivalence
from shotgate._model.finding import Finding
from shotgate._model.program import Program
from shotgate._reading.reader import OutcomeView
from shotgate._report.comparison import Change, ComparedTest, Comparison
from shotgate._report.model import Problem, Report
from shotgate._sources.revision import Revision
from shotgate._stats.evidence import with_rounding
from shotgate._stats.moved import OutcomeWeights, distance_beyond_error
from shotgate._stats.sequential import Verdict
from shotgate._suite.budgets import stored_arguments
from shotgate._suite.meaning import settings_digests
from shotgate._suite.model import SuiteTest
from shotgate._workers.pool import Workers


@dataclass
class _Found:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Whether the two are proved the same, so that their outcomes needn't be compared.
    is_proved: bool = False


def add_changes(
    report: Report, baselines: Sequence[Baseline], noisy: Sequence[Pass], revision: Revision, workers: Workers
) -> None:
    """Add the comparison to a report that holds the head's checks. `noisy` are the noisy passes that were run."""
    report.errors += [Problem.of(baseline.error, baseline.head.test.name) for baseline in baselines if baseline.error]
    changed = {baseline.head.test.name: (baseline.base, baseline.head) for baseline in baselines if baseline.base}
    changed = _with_lines(changed, workers)
    found = {name: _Found() for name in changed}
    first = _parts(
        [(name, *part) for name in changed for part in (("Circuits", _circuits), ("Counts", _counts))], changed, workers
    )
    unproved = [
        name for name in changed if not (isinstance(circuits := first[name, "Circuits"], _Found) and circuits.is_proved)
    ]
    parts = first | _parts([(name, "Outcomes", _outcomes) for name in unproved], changed, workers)
    for name, subject in itertools.product(changed, ("Circuits", "Outcomes", "Counts")):
        part = parts.get((name, subject), _Found())
        if isinstance(part, ShotgateError):
            part = _Found(notes=[f"{subject} weren't compared: {reason(part, revision)}"])
        found[name].changes += part.changes
        found[name].notes += part.notes
    passes = [ideal_pass(head) for _, head in changed.values()] + [job for job in noisy if job.test.name in changed]
    for change in check_changes(passes, {name: base for name, (base, _) in changed.items()}, report, workers):
        found[change.test].changes.append(change)
    name_grown_lines(report, changed, workers)
    report.changes = [change for comparison in found.values() for change in comparison.changes]
    report.base = Comparison(commit=revision.commit, tests=[_compared(baseline, found) for baseline in baselines])


def _parts(
    parts: Sequence[tuple[str, str, Callable[[Build, Build], _Found]]],
    changed: Mapping[str, tuple[Build, Build]],
    workers: Workers,
) -> dict[tuple[str, str], _Found | ShotgateError]:
    """Run each comparison in a worker. Returns the results by the test's name and the comparison's subject."""
    tasks = [task_for(changed[name][1].test, functools.partial(run, *changed[name])) for name, _, run in parts]
    return {part[:2]: found for part, found in zip(parts, workers.map("Comparing", tasks), strict=True)}


def _with_lines(changed: Mapping[str, tuple[Build, Build]], workers: Workers) -> dict[str, tuple[Build, Build]]:
    """The same pairs of builds, each with its unoptimised Program compiled, which several comparisons need."""

    def programs(build: Build) -> Mapping[ProgramKey, Program | ShotgateError]:
        return build.including([as_written(build, Basis())]).programs

    sides = [build for pair in changed.values() for build in pair]
    tasks = [task_for(build.test, functools.partial(programs, build), shares_worker=True) for build in sides]
    built = [
        build if isinstance(found, ShotgateError) else replace(build, programs=found)
        for build, found in zip(sides, workers.map("Compiling with lines", tasks), strict=True)
    ]
    return dict(zip(changed, zip(built[::2], built[1::2], strict=True), strict=True))


def _compared(baseline: Baseline, found: Mapping[str, _Found]) -> ComparedTest:
    name = baseline.head.test.name
    notes = [baseline.problem] if baseline.problem else found.get(name, _Found()).notes
    settings = baseline.head.test.settings
    if settings.for_all and not baseline.problem:
        values = ", ".join(f"{parameter}={settings.args[parameter]}" for parameter in settings.for_all)
        notes = [*notes, f"It was compared only at {values}."]
    if baseline.base and takes_rng(baseline.head):
        notes = [*notes, "Its circuit was compared for only one RNG seed."]
    if baseline.is_new:
        return ComparedTest(test=name, status="new", notes=notes)
    if baseline.problem:
        return ComparedTest(test=name, status="unknown", notes=notes)
    return ComparedTest(test=name, status="changed" if baseline.base else "unchanged", notes=notes)


def _circuits(base: Build, head: Build) -> _Found:
    """A proof that the two do the same, or else a bound on how far apart they are. Nothing if neither can be had."""
    programs = [side.own for side in (base, head) if side.own]
    are_clifford = all(frames_cost(program) < math.inf for program in programs)
    if not are_clifford and not all(is_unsteered(program, is_ideal=True) for program in programs):
        return _Found()

    def other(*, with_lines: bool) -> Program:
        key = ProgramKey(Basis(), form="compared", with_lines=with_lines)
        return base.including([key]).program(key)

    alpha, limit, names = head.test.settings.alpha, with_rounding(EQUIVALENT_ALLOW), ("this branch", "the base")
    need = NeedEquivalence(other=other(with_lines=False), limit=limit, alpha=alpha, names=names)
    found = compared(need, Pass(build=head, assertions=()).subject().ask, other)
    if found.obstacle:
        return _Found()
    if found.upper <= limit and not found.differs:
        proof = concluded(Finding(verdict=Verdict.PASS, method="exact"), [(found.scope, found.coverage)])
        if proof.verdict is not Verdict.PASS:
            return _Found(notes=[f"It wasn't proved to do what the base's does. {proof.notes[0]}"])
        is_proved = proof.exact and not head.test.settings.for_all and _reads_alike(base, head)
        return _Found(notes=[_what_is_proved(head, found.drawn)], is_proved=is_proved)
    change = Change(test=head.test.name, quantity="circuit", before=0, after=significant(found.upper, 9))
    differs = found.differs or found.lower > limit
    lead = "It differs from the base's." if differs else "It couldn't be shown to do what the base's does."
    words = " ".join(filter(None, [lead, found.witness, *found.hints]))
    return _Found([change], [reason(ShotgateError(words), base.revision) if base.revision else words])


def _what_is_proved(head: Build, drawn: int) -> str:
    """The sentence that says what a proof covers: the test's own program, at the test's arguments."""
    ref, settings = head.test.program, head.test.settings
    name = f"`{ref.name or ref.case or (ref.file and ref.file.name)}`"
    given = [f"{argument}={reprlib.repr(value)}" for argument, value in stored_arguments(settings.args).items()]
    given += [f"`{register}` in its starting state" for register in settings.prepared]
    scope = f", with {', '.join(given)}" if given else ""
    scope += f", at each of {drawn:,} random shot numbers" if drawn else ""
    if head.own and any(register.borrowed and not register.prepared for register in head.own.registers):
        return f"{name} is proved the same as the base's, on every input{scope}."
    return (
        f"{name} gives the same outputs as at the base: they are proved the same{scope}. "
        "A function that it calls may still differ on other inputs."
    )


def _reads_alike(base: Build, head: Build) -> bool:
    """Whether the same operator gives the same outcomes on both sides."""
    names = ("inputs", "endian", "registers", "job_shots")
    return not head.test.settings.decode and settings_digests(base.test.settings, names) == settings_digests(
        head.test.settings, names
    )


def _views(test: SuiteTest) -> list[tuple[WrittenBasis, OutcomeView]]:
    """A basis and a view of whole outcomes, for each way in which the test's checks look at the program."""
    views = {}
    for check in (assertion.check for assertion in test.assertions if isinstance(assertion.check, OutcomeCheck)):
        view = OutcomeView(outputs=check.outputs, given=check.given)
        views[repr((check.basis, check.outputs, check.given))] = check.basis, view
    # Otherwise in a basis that has been built already.
    return list(views.values()) or [(test.assertions[0].check.basis, OutcomeView(outputs=test.settings.outputs))]


def _outcomes(base: Build, head: Build) -> _Found:
    """The distance that the outcomes moved, in the view where that is furthest."""
    if head.own and is_beyond_simulators(head.own):
        return _Found()
    test, views, moves, sample_sizes = head.test, _views(head.test), [], []
    for written, view in views:
        read = Basis.of(written, view.outputs, frozenset(view.given or ()))
        surveys = [
            survey(build, read, view, seconds=cost_model.COMPARISON_SHOTS / len(views), purpose=purpose)
            for build, purpose in ((base, "survey of the base"), (head, "survey"))
        ]
        sample_sizes += [survey.shots for survey in surveys if survey.shots]
        before, after = (OutcomeWeights(survey.weights, sampled=bool(survey.shots)) for survey in surveys)
        alpha = test.settings.alpha / len(views)
        if moved := distance_beyond_error(before, after, alpha=alpha, seed=test.seed_for("halving")):
            moves.append((significant(moved[0], 9), significant(moved[1], 9), basis_label(written)))
    if moves:
        distance, error, basis = max(moves)
        return _Found(
            [Change(test=test.name, quantity="distribution", before=0, after=distance, error=error, basis=basis)]
        )
    bases = ", ".join(dict.fromkeys(basis_label(written) for written, _ in views))
    if head.own and head.own.registers:
        bases += ", from the starting inputs,"
    if sample_sizes:
        return _Found(
            notes=[f"Outcomes in {bases} are within sampling error of the base's, at {min(sample_sizes):,} shots."]
        )
    return _Found(notes=[f"Outcomes in {bases} are unchanged."])


def _counts(base: Build, head: Build) -> _Found:
    """The gate counts that changed. They are taken in the Z basis if possible, as its read-out adds no gates."""
    basis = min(
        (key.basis for key in head.programs if key.against is None and not key.with_lines),
        key=lambda basis: not basis.is_z,
    )
    before, after = costs_of(base, basis, with_turns=True), costs_of(head, basis, with_turns=True)
    figures: dict[str, tuple[Average, Average]] = {}
    for name in NOUNS:
        pairs = comparable_figures(name, before, after)
        figures |= {f"mean_{name}" if kind == "mean" else name: pair for kind, pair in pairs.items()}
    changes = []
    for quantity, (old, new) in (figures | {"hqc": (before.hqc(), after.hqc())}).items():
        if abs(new.value - old.value) > (error := math.hypot(old.error, new.error)) + MEAN_ROUNDING:
            changes.append(
                Change(test=head.test.name, quantity=quantity, before=old.value, after=new.value, error=error)
            )
    return _Found(changes)
