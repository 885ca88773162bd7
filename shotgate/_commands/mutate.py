"""Generating mutants, and finding those that the suite misses."""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shotgate._commands.coverage import untested
from shotgate._commands.run import RunOptions, finish
from shotgate._engine.evaluating import evaluate
from shotgate._engine.passes import blind_tests, ideal_pass, run_ideal
from shotgate._engine.planning import Plan
from shotgate._engine.programs import Build, build_tests, keys_of
from shotgate._engine.shards import mark_shard
from shotgate._engine.tasks import task_for
from shotgate._errors import Location, ShotgateError
from shotgate._files import absolute, shown
from shotgate._mutation.advice import advise
from shotgate._mutation.campaign import Mutant, run_campaign
from shotgate._mutation.changed_lines import changed_lines, fork_point
from shotgate._mutation.generated import GeneratedBug, is_blind_to_gates, survey_mutations
from shotgate._mutation.operators import Mutation
from shotgate._mutation.shared_builds import SharedBuild
from shotgate._report.model import Problem, Report
from shotgate._sources.scripts.dependencies import DependencyFinder
from shotgate._sources.scripts.functions import FoundFunction, SourceIndex
from shotgate._stats.sequential import Verdict
from shotgate._suite.model import SuiteTest
from shotgate._suite.settings import names_object
from shotgate._workers.pool import Workers

# After this many times the original's time and these seconds more, a mutant is checked for a shot that doesn't end.
_SLOWDOWN, _GRACE_SECONDS = 10, 4.0

# Each mutation, with the tests that reach it.
type Reached = dict[Mutation, list[SuiteTest]]


@dataclass(frozen=True)
class Mutating:
    """The options of `mutate`."""

    max_mutants: int
    diff: str | None = None
    min_score: float | None = None
    # False builds every mutant on its own.
    switch: bool = True
    # Files or folders to keep to.
    only: tuple[Path, ...] = ()
    # Where to look for functions that no test reaches. By default, the working directory.
    sources: tuple[Path, ...] = ()


def choose_mutations(plan: Plan, options: Mutating, report: Report, workers: Workers) -> Reached:
    """This shard's mutations, each with the tests that reach it."""
    reached: Reached = {}
    definitions: list[Location] = []
    tasks = [task_for(test, functools.partial(survey_mutations, test)) for test in plan.tests]
    for test, found in zip(plan.tests, workers.map("Finding mutants", tasks), strict=True):
        if isinstance(found, ShotgateError):
            report.errors.append(Problem.of(test.locate(found), test.name))
            continue
        mutations, cautions, test_definitions = found
        definitions += test_definitions
        report.warnings += [Problem.of(caution, test.name) for caution in cautions]
        if not mutations:
            message = f"`{test.name}` reaches no gate, branch or loop of yours to mutate."
            hint = "`mutate` needs Guppy source. Otherwise plant `mutants`, and `run --verify-mutants`."
            report.warnings.append(Problem.warning(message, hint, test.location))
        for mutation in dict.fromkeys(mutations):
            reached.setdefault(mutation, []).append(test)
    if not report.errors:
        report.coverage = list(map(untested, _unreached_functions(plan, options, definitions)))
    chosen = sorted(reached, key=lambda mutation: (shown(mutation.file), mutation.line, mutation.name))
    if options.only:
        chosen = _within(chosen, options.only, report)
    if options.diff:
        commit = fork_point(options.diff)
        changed = {file: changed_lines(file, commit) for file in {mutation.file for mutation in chosen}}
        chosen = [
            mutation
            for mutation in chosen
            if changed[mutation.file].intersection(range(mutation.line, mutation.last_line + 1))
        ]
        if reached and not chosen:
            report.warnings.append(Problem.warning(f"No line that can be mutated has changed since {options.diff}."))
    if len(chosen) > options.max_mutants:
        message = f"Only {options.max_mutants:,} of {len(chosen):,} mutants were chosen, by the seed."
        report.warnings.append(Problem.warning(message, "Raise --max-mutants, or use --diff."))

        # Ranking by hash keeps the sample steady as other mutants come and go.
        def rank(mutation: Mutation) -> bytes:
            return hashlib.sha256(f"{plan.selection.seed or 0} {mutation.name}".encode()).digest()

        sample = set(sorted(chosen, key=rank)[: options.max_mutants])
        chosen = [mutation for mutation in chosen if mutation in sample]
    if report.shard:
        identity = repr([report.shard.fingerprint, *(mutation.name for mutation in chosen)])
        report.shard.fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return {mutation: reached[mutation] for mutation in plan.share(chosen)}


def _unreached_functions(plan: Plan, options: Mutating, definitions: Sequence[Location]) -> list[FoundFunction]:
    """Return the functions that the options select, and that no test's code or arguments refer to.

    `definitions` are the places of the functions that the tests' code does refer to.
    """
    index, lines = SourceIndex(options.sources), defaultdict[Path, set[int]](set)
    for definition in set(definitions):
        lines[definition.file.resolve()].add(definition.line)
    values = (value for test in plan.tests for value in test.settings.args.values())
    given = {value.rpartition(":")[2] for value in values if names_object(value)}
    functions = [function for function in index.functions if function.kind != "value"]
    reached = {f for f in functions if f.name in given or lines[f.file.resolve()].intersection(f.lines)}
    finder = DependencyFinder(index)
    reached.update(*(finder.of(function).callees for function in reached))
    others = [function for function in functions if function not in reached]
    if options.only:
        others = [f for f in others if any(f.file.resolve().is_relative_to(path.resolve()) for path in options.only)]
    if options.diff:
        commit = fork_point(options.diff)
        changed = {file: changed_lines(file, commit) for file in {function.file for function in others}}
        others = [function for function in others if changed[function.file].intersection(function.lines)]
    return others


def _within(mutations: Sequence[Mutation], paths: Sequence[Path], report: Report) -> list[Mutation]:
    kept = set[Mutation]()
    for path in paths:
        if not path.exists():
            raise ShotgateError(f"--only names {shown(absolute(path))}, which doesn't exist.", help="Correct the path.")
        inside = {mutation for mutation in mutations if mutation.file.resolve().is_relative_to(path.resolve())}
        if not inside:
            message = f"No test reaches anything to mutate in {shown(absolute(path))}."
            report.warnings.append(Problem.warning(message, "Correct --only, or add a test."))
        kept |= inside
    return [mutation for mutation in mutations if mutation in kept]


def mutate(plan: Plan, options: Mutating, workers: Workers) -> Report:
    """Run the suite unmutated, then on each mutant, and advise on those that survive."""
    report = plan.new_report(Report(command="mutate", min_score=options.min_score))
    mark_shard(report, plan, workers, options.min_score)
    builds = build_tests([Build(test=test) for test in plan.tests], workers)
    baseline = run_ideal(builds, workers)
    for results in baseline:
        results.add_to(report)
    report.warnings += blind_tests(builds, baseline, {})
    if report.errors or not all(results.clean for results in baseline):
        report.warnings.append(Problem.warning("No mutants were tried: the suite must pass unmutated first."))
        return finish(report, plan, RunOptions())
    reached = choose_mutations(plan, options, report, workers)
    builds = [replace(build, test=_lenient(build.test)) for build in builds]
    with workers.reporting_cut_short(lambda error: report.errors.append(Problem.of(error))):
        shared = _share_builds(builds, reached, workers) if options.switch else {}
    # Switches change gate counts, and a reference program must be mutated along with the test's. Survivors of such
    # tests still have their states read from a shared build.
    judging = {b.test.name: shared[b.test.name] for b in builds if b.test.name in shared and _can_share(b.test)}
    passes = {build.test.name: ideal_pass(build) for build in builds}
    patience = {
        test.name: min(test.settings.timeout, _GRACE_SECONDS + _SLOWDOWN * results.seconds)
        for test, results in zip(plan.tests, baseline, strict=True)
    }
    mutants = [
        Mutant(
            bug=GeneratedBug(mutation, judging),
            passes=[passes[test.name] for test in tests],
            timeout=sum(patience[test.name] for test in tests),
        )
        for mutation, tests in reached.items()
    ]
    tried = list(zip(mutants, run_campaign(mutants, report, workers), strict=True))
    # A survivor that there was no time to study would be called undistinguished, which doesn't fail.
    with workers.reporting_cut_short(lambda error: report.errors.append(Problem.of(error))):
        advise(tried, workers, shared)
    return finish(report, plan, RunOptions())


def _lenient(test: SuiteTest) -> SuiteTest:
    """Return the test with `method: exact` relaxed, so that a mutant isn't called caught just because it can't be
    solved exactly.
    """
    method = "auto" if test.settings.method == "exact" else test.settings.method
    return replace(test, settings=test.settings.model_copy(update={"method": method}))


def _can_share(test: SuiteTest) -> bool:
    return is_blind_to_gates(test) and not test.references


def _share_builds(builds: Sequence[Build], reached: Reached, workers: Workers) -> dict[str, SharedBuild]:
    tests = [build.test for build in builds]
    mutations = [
        [mutation for mutation, by in reached.items() if any(t.name == test.name for t in by)] for test in tests
    ]
    tasks = [
        task_for(build.test, functools.partial(_verified, build.test, SharedBuild.of(test_mutations, build.own)))
        for build, test_mutations in zip(builds, mutations, strict=True)
    ]
    found = zip(tests, workers.map("Building", tasks), strict=True)
    return {test.name: shared for test, shared in found if isinstance(shared, SharedBuild)}


def _verified(test: SuiteTest, shared: SharedBuild) -> SharedBuild | None:
    """Return the shared build, or None if it fails with no mutant switched on, which would make every mutant look
    caught.
    """
    if not _can_share(test):
        return shared
    job = ideal_pass(Build(test=test))
    shared = shared.including(test, keys := keys_of(job.assertions))
    if not shared.programs.keys() >= set(keys):
        return None
    judgements = evaluate(replace(job, build=Build(test=test, programs=shared.choosing(None)), explain=False))
    passes = all(judgement.finding and judgement.finding.verdict is Verdict.PASS for judgement in judgements.values())
    return shared if passes else None
