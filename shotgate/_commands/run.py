"""The gate: the ideal pass, then the noisy pass and the planted mutants."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shotgate._budgets.contents import with_contents
from shotgate._budgets.limits import BudgetSource, calibrate_command, load_budgets, needs_budgets, noisy_limits
from shotgate._budgets.upkeep import following_renames
from shotgate._changes.baselines import build_baselines
from shotgate._changes.comparing import add_changes
from shotgate._checks.values import suggestion
from shotgate._commands.diff import add_uncovered_functions
from shotgate._engine.dead_guards import dead_guards
from shotgate._engine.evaluating import Pass
from shotgate._engine.passes import blind_tests, ideal_pass, run_ideal, run_passes
from shotgate._engine.planning import Plan
from shotgate._engine.programs import Build, build_tests
from shotgate._engine.results import PassResults
from shotgate._engine.shards import mark_shard
from shotgate._errors import ShotgateError
from shotgate._files import shown
from shotgate._mutation.advice import advise
from shotgate._mutation.campaign import Mutant, run_campaign
from shotgate._mutation.planted import PlantedBug, altered_build
from shotgate._report.model import Problem, Report
from shotgate._report.storage import sort_problems
from shotgate._selene import cache
from shotgate._sources.revision import Revision
from shotgate._suite.budgets import DEFAULT_BUDGETS
from shotgate._suite.model import PlantedMutant, SuiteTest
from shotgate._versions import toolchain_versions
from shotgate._workers.pool import Workers


@dataclass(frozen=True)
class RunOptions:
    """What a run does besides the ideal pass."""

    # The file for the noisy pass. With none, and without `limits_only`, there is no such pass.
    budgets: Path | None = None
    verify_mutants: bool = False
    # TEST:NAME of a mutant to run in place of its program.
    mutant: str | None = None
    # Whether the tests come from files, so that a command can run them again.
    replayable: bool = True
    # Run the noisy pass for just the checks that have `noisy` limits.
    limits_only: bool = False
    # What to report changes against.
    base: Revision | None = None
    # With a base: where to look for changed functions that no test covers. None if they aren't wanted.
    sources: Sequence[Path] | None = None


def run_tests(plan: Plan, gate: RunOptions, workers: Workers) -> Report:
    """Run the plan's tests, or this shard's part of them."""
    mutant = None
    if gate.mutant:
        plan, mutant = _only_mutant(plan, gate.mutant)
    report = plan.new_report(Report())
    source = _budget_source(plan, gate, report)
    # With only written limits there are no budgets, and a shard with no noisy pass must still be told apart.
    noisy_options = gate.limits_only, source is not None, source and source.budgets
    mark_shard(report, plan, workers, gate.verify_mutants, gate.mutant, *noisy_options)
    tests = plan.share(plan.tests)
    builds = build_tests([altered_build(t, mutant, workers) if mutant else Build(test=t) for t in tests], workers)
    baselines = build_baselines(builds, plan, gate.base, workers) if gate.base else []
    ideal = run_ideal([baseline.limited() for baseline in baselines] or builds, workers)
    for results in ideal:
        results.add_to(report)
    sound = [build for build, results in zip(builds, ideal, strict=True) if not results.errors]
    report.warnings += [] if mutant else dead_guards(sound, workers)
    noisy = _run_noisy([build for build in sound if _has_noisy_pass(build, gate)], source, report, workers)
    report.warnings += blind_tests(builds, ideal, {name: results for name, (_, results) in noisy.items()})
    if gate.base:
        add_changes(report, baselines, [job for job, _ in noisy.values()], gate.base, workers)
    if gate.base and gate.sources is not None:
        add_uncovered_functions(report, builds, gate.sources, gate.base, workers)
    if gate.verify_mutants:
        _verify_mutants(builds, ideal, noisy, report, workers)
    if gate.budgets or gate.limits_only:
        report.errors += _limits_with_no_noise(tests)
    else:
        assertions = (assertion for test in tests for assertion in test.assertions)
        report.unchecked_noisy_limits = sum(assertion.check.has_noisy_limits for assertion in assertions)
        report.warnings += _limits_with_no_noise(tests)
    report.warnings += _idle_options(plan, gate)
    return finish(report, plan, gate)


def finish(report: Report, plan: Plan, gate: RunOptions) -> Report:
    """Complete a report for delivery: add replay commands and versions, and put its problems in a fixed order."""
    if gate.replayable:
        noisy = ["--noise", "--budgets", shown(gate.budgets)] if gate.budgets else ["--limits-only"]
        for check in report.checks:
            if check.failed:
                options = ["--base", gate.base.commit] if gate.base and check.counts else []
                check.replay = _replay(
                    plan, check.test, gate.mutant, *options, *(noisy if check.stage == "noisy" else ())
                )
        for mutant in report.mutants:
            if mutant.kind == "planted" and mutant.verdict == "missed":
                mutant.replay = _replay(plan, mutant.test, mutant.label, *(noisy if mutant.stage == "noisy" else ()))
    report.versions |= toolchain_versions(check.simulator for check in report.checks)
    cache.prune()
    sort_problems(report)
    return report.finished()


def _replay(plan: Plan, name: str, mutant: str | None, *options: str) -> str:
    test, selection = next(test for test in plan.tests if test.name == name), plan.selection
    files = dict.fromkeys(shown(loaded.location.file) for loaded in (test, *test.references.values()))
    words = ["shotgate", "run", *files, *(["--mutant", mutant] if mutant else ["-k", name])]
    words += ["--seed", str(test.settings.seed), *options, *(["--z-only"] if selection.z_only else [])]
    return shlex.join(words + (["--method", selection.method] if selection.method else []))


def passing_noisy_passes(plan: Plan, builds: Sequence[Build], workers: Workers) -> dict[str, Pass]:
    """Return, by test name, a noisy pass with only the checks that pass it, judged by their limits and by any
    budgets.json.
    """
    gate = RunOptions(budgets=DEFAULT_BUDGETS if DEFAULT_BUDGETS.exists() else None, limits_only=True)
    source = _budget_source(plan, gate, unshown := Report())
    done = _run_noisy([build for build in builds if _has_noisy_pass(build, gate)], source, unshown, workers)
    found = {}
    for name, (job, results) in done.items():
        passed = {row.name for row in results.checks if row.verdict == "pass"}
        found[name] = replace(job, assertions=[assertion for assertion in job.assertions if assertion.name in passed])
    return found


def _budget_source(plan: Plan, gate: RunOptions, report: Report) -> BudgetSource | None:
    if gate.budgets is None:
        return None
    budgets = None
    if gate.budgets.exists() or any(map(needs_budgets, plan.tests)):
        try:
            budgets = following_renames(load_budgets(gate.budgets, plan.selection.paths), gate.budgets, plan, report)
        except ShotgateError as error:
            report.errors.append(Problem.of(error))
    return BudgetSource(budgets=budgets, command=calibrate_command(plan.selection.paths, gate.budgets))


def _has_noisy_pass(build: Build, gate: RunOptions) -> bool:
    has_limits = gate.limits_only and any(assertion.check.has_noisy_limits for assertion in build.test.assertions)
    return bool(build.test.settings.noise and (gate.budgets or has_limits))


def _noisy_pass(build: Build, source: BudgetSource | None) -> tuple[Pass, PassResults]:
    """Return the noisy pass over every assertion that has noisy limits or a budget, and the report rows of the other
    assertions.
    """
    limits = noisy_limits(build.test, build.test.assertions, source, build.own, build.noise)
    return Pass(build=build, assertions=limits.assertions, stage="noisy", budgets=limits.budgets), limits.others


def _run_noisy(
    builds: Sequence[Build], source: BudgetSource | None, report: Report, workers: Workers
) -> dict[str, tuple[Pass, PassResults]]:
    if source:
        builds = with_contents(builds, workers)
    planned = [_noisy_pass(build, source) for build in builds]
    found = run_passes("Noisy pass", [job for job, _ in planned], workers)
    done = {}
    for (job, others), judged in zip(planned, found, strict=True):
        done[job.test.name] = job, judged.joined(others, job.test.assertions)
        done[job.test.name][1].add_to(report)
    return done


def _verify_mutants(
    builds: Sequence[Build],
    ideal: Sequence[PassResults],
    noisy: dict[str, tuple[Pass, PassResults]],
    report: Report,
    workers: Workers,
) -> None:
    mutants = []
    for build, ideal_results in zip(builds, ideal, strict=True):
        test = build.test
        for planted in test.mutants:
            job, results = ideal_pass(build), ideal_results
            skipped = None
            if planted.stage == "noisy" and test.name in noisy:
                job, results = noisy[test.name]
            elif planted.stage == "noisy" and results.clean:
                skipped = "Not tried, because it has `stage: noisy` and there was no noisy pass."
            if not (ideal_results.clean and results.clean):
                skipped = "Not tried, because the test doesn't pass unmutated."
            mutants.append(
                Mutant(bug=PlantedBug(planted), passes=[job], timeout=test.settings.timeout, skipped=skipped)
            )
    tried = run_campaign(mutants, report, workers)
    advise(
        [(mutant, result) for mutant, result in zip(mutants, tried, strict=True) if result.stage == "ideal"], workers
    )


def _limits_with_no_noise(tests: Sequence[SuiteTest]) -> Iterator[Problem]:
    for test in tests:
        if not test.settings.noise and any(assertion.check.needs_noisy_pass for assertion in test.assertions):
            message = f"`{test.name}` has `noise: false`, so what it asks of the noisy pass is never checked."
            hint = "Give the test a noise model, or remove its `noisy` limits and `ideal: false`."
            yield Problem.of(ShotgateError(message, help=hint, location=test.location), test.name)


def _idle_options(plan: Plan, gate: RunOptions) -> list[Problem]:
    """Return a warning for each option that had nothing to act on."""
    warnings = []
    if plan.tests and gate.verify_mutants and not any(test.mutants for test in plan.tests):
        hint = "Plant one under `mutants:`, or run `shotgate mutate`."
        warnings.append(Problem.warning("There are no planted mutants, so none was verified.", hint))
    if plan.tests and gate.budgets and not any(test.settings.noise for test in plan.tests):
        warnings.append(Problem.warning("Every test has `noise: false`, so there was no noisy pass."))
    return warnings


def _only_mutant(plan: Plan, label: str) -> tuple[Plan, PlantedMutant | None]:
    mutants = {f"{test.name}:{mutant.name}": (test, mutant) for test in plan.tests for mutant in test.mutants}
    if label in mutants:
        return replace(plan, tests=[mutants[label][0]]), mutants[label][1]
    hint = suggestion(label, mutants, "mutants") if mutants else "The selected tests have none."
    if named := [mutant for mutant in mutants if mutant.endswith(f":{label}")]:
        hint = f"Name its test too: {', '.join(named)}."
    error = Problem(message=f"There is no mutant `{label}`.", help=hint)
    return replace(plan, tests=[], errors=[*plan.errors, error]), None
