"""Running passes in workers, and putting what each found in the report's terms."""

import functools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from shotgate._engine.branch_lines import with_branch_lines
from shotgate._engine.decoded_tags import raised_detectors
from shotgate._engine.evaluating import Pass, evaluate
from shotgate._engine.fault_lines import with_lines
from shotgate._engine.judgements import Judgement
from shotgate._engine.line_costs import LINE_COUNTS, costliest_lines
from shotgate._engine.operation_counts import growth, typical_counts
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.results import PassResults, check_result
from shotgate._engine.rotation_advice import basis_warning, with_measuring_line
from shotgate._engine.tasks import task_for
from shotgate._engine.weak_builds import faults_on_another_program, weak_builds
from shotgate._engine.weakness import blind_test, weak_check
from shotgate._errors import NoBasis, ShotgateError, UncertainReadout
from shotgate._model.experiment import Need, NeedOutcomes
from shotgate._model.finding import Finding
from shotgate._report.model import CheckResult, Problem
from shotgate._stats.sequential import Verdict
from shotgate._suite.model import Assertion
from shotgate._suite.noise import note_on
from shotgate._workers.pool import Workers


def ideal_pass(build: Build) -> Pass:
    """The pass over every assertion that isn't left out of the ideal pass."""
    return Pass(build=build, assertions=[assertion for assertion in build.test.assertions if assertion.check.ideal])


def run_ideal(builds: Sequence[Build], workers: Workers) -> list[PassResults]:
    """The ideal pass of each test, with a row for every assertion."""
    found = []
    for build, results in zip(builds, run_passes("Ideal pass", list(map(ideal_pass, builds)), workers), strict=True):
        test, program, note = build.test, build.own, "It has `ideal: false`, so only the noisy pass judges it."
        others = PassResults(
            checks=[
                check_result(test, assertion, "ideal", notes=[note])
                for assertion in test.assertions
                if not assertion.check.ideal
            ],
            warnings=[Problem.of(test.locate(warning), test.name) for warning in (program.warnings if program else ())],
        )
        found.append(results.joined(others, test.assertions))
    return found


def run_passes(phase: str, jobs: Sequence[Pass], workers: Workers) -> list[PassResults]:
    """The results of each pass. One whose worker failed has that error for every assertion."""
    # Once here, and not in every worker.
    CheckResult.model_rebuild()
    tasks = [task_for(job.test, functools.partial(run_pass, job), shares_worker=True) for job in jobs]
    return [
        _results(job, {assertion.name: Judgement(error=found, program_failed=True) for assertion in job.assertions})
        if isinstance(found, ShotgateError)
        else found
        for job, found in zip(jobs, workers.map(phase, tasks), strict=True)
    ]


def run_pass(job: Pass) -> PassResults:
    """The results of one pass. Call it only in a worker."""
    start = time.monotonic()
    results = _results(job, evaluate(job))
    return results.joined(PassResults(seconds=time.monotonic() - start), job.assertions)


def _results(whole_pass: Pass, judgements: dict[str, Judgement]) -> PassResults:
    test, results = whole_pass.test, PassResults()
    for assertion in whole_pass.assertions:
        judgement = judgements[assertion.name]
        job = replace(whole_pass, build=judgement.build or whole_pass.build)
        assertion = assertion if judgement.error else job.at_its_values(assertion)
        needs = assertion.check.needs(job.context(assertion))
        need = needs[0]
        passed = judgement.finding and judgement.finding.verdict is Verdict.PASS
        if error := faults_on_another_program(job.build, needs) if passed else judgement.error:
            if isinstance(error, UncertainReadout) and not error.location:
                with_measuring_line(job, need, error)
            about_check = isinstance(error, NoBasis) or not judgement.program_failed
            results.errors.append(Problem.of(test.locate(error, assertion if about_check else None), test.name))
            results.checks.append(check_result(test, assertion, job.stage, failed=True))
            continue
        assert judgement.finding is not None
        # A reference's basis can mislead as much as the program's own.
        for compared in (need, *(need for need in needs if need.against)):
            if warning := basis_warning(job, assertion, compared, judgement.finding.tags):
                results.warnings.append(warning)
        if judgement.finding.verdict is Verdict.PASS:
            others = list(weak_builds(job.build, needs, noisy=job.stage == "noisy"))
            if test.settings.decode and isinstance(need, NeedOutcomes):
                others += raised_detectors(job.build, job.experiment(need))
            results.warnings.extend(weak_check(test, assertion, judgement.finding, others))
        program = job.build.program(ProgramKey.of(need))
        finding = judgement.finding
        if not job.quiet:
            finding = with_branch_lines(job, assertion, with_lines(job, assertion, finding))
        if judgement.values:
            finding = replace(finding, witness=": ".join(filter(None, [judgement.values, finding.witness])))
        result = check_result(
            test,
            assertion,
            job.stage,
            finding,
            budget=job.budgets.get(assertion.name),
            simulator=judgement.simulator,
            program_at=program.location,
            notes=[*_noise_notes(job, assertion, judgement), *_cost_notes(job, need, judgement.finding)],
        )
        results.checks.append(result)
    stated = any(judgement.finding and judgement.finding.expects_identity for judgement in judgements.values())
    return replace(results, may_do_nothing=stated)


def blind_tests(
    builds: Sequence[Build], ideal: Sequence[PassResults], noisy: Mapping[str, PassResults]
) -> Iterator[Problem]:
    """Yield a warning for each test whose checks, in every pass that it had, would also pass on a trivial program.

    `ideal` is in the order of `builds`, and `noisy` is by test name.
    """
    for build, first in zip(builds, ideal, strict=True):
        passes = [first, noisy.get(build.test.name, PassResults())]
        rows = [row for results in passes for row in results.checks]
        yield from blind_test(build.test, rows, may_do_nothing=any(results.may_do_nothing for results in passes))


def _cost_notes(job: Pass, need: Need, finding: Finding) -> Iterator[str]:
    # Lines are counted from the starting input, and a witness names another.
    if not job.quiet and finding.over_limit in LINE_COUNTS and not finding.witness:
        yield costliest_lines(job.build, need.basis, finding.over_limit)


def _noise_notes(job: Pass, assertion: Assertion, judgement: Judgement) -> Iterator[str]:
    budget, failed = job.budgets.get(assertion.name), judgement.finding and judgement.finding.verdict is Verdict.FAIL
    # A budget's counts are those of the values in `args`.
    if failed and budget and budget.operations and not judgement.values:
        program = job.build.program(ProgramKey.of(assertion.check.needs(job.context(assertion))[0]))
        yield from filter(None, [growth(budget.operations, typical_counts(program))])
    if failed and budget:
        yield "If the change is intended, accept it with `shotgate calibrate`."
    if job.stage == "noisy":
        yield from filter(None, [note_on(job.test.settings.noise)])
