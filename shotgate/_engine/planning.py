"""Loading suites, and choosing which of their tests this run is for."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shotgate._checks.specifications import names_something
from shotgate._checks.values import suggestion
from shotgate._errors import Location, ShotgateError
from shotgate._files import shown
from shotgate._report.model import Problem, Report
from shotgate._suite.cases import Case, case_tests
from shotgate._suite.computed import Compute, NeedsUsersCode, compute_in_memory
from shotgate._suite.discovery import is_python_suite, suite_files
from shotgate._suite.entries import load_yaml_suite, parse_program
from shotgate._suite.model import Suites, SuiteTest
from shotgate._suite.references import reference_test
from shotgate._suite.settings import Method, Settings
from shotgate._versions import require_supported, toolchain_versions
from shotgate._workers.pool import Task, Workers

DEFAULT_PATHS = (Path("suites"),)


@dataclass(frozen=True)
class Selection:
    """Which tests a command is for, and the settings that it overrides."""

    paths: Sequence[Path] = DEFAULT_PATHS
    keyword: str | None = None
    z_only: bool = False
    seed: int | None = None
    method: Method | None = None
    # Which shard, from 1, and of how many.
    shard: tuple[int, int] | None = None
    # Whether weak tests fail the gate, where their own `strict` doesn't say.
    strict: bool = False


@dataclass
class Plan:
    """The tests to run, and the problems met in loading them."""

    selection: Selection
    # The selected tests of every shard.
    tests: list[SuiteTest]
    # Every test that loaded, as `differential` may refer to one that isn't selected.
    known: Mapping[str, SuiteTest]
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def share[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """This shard's part of the items."""
        index, count = self.selection.shard or (1, 1)
        return items[index - 1 :: count]

    def new_report(self, report: Report) -> Report:
        """Return the report with the problems that loading found, the toolchain's versions and the `strict` settings
        added.
        """
        report.errors += self.errors
        report.warnings += self.warnings
        report.versions = toolchain_versions()
        report.strict = self.selection.strict
        for test in self.tests:
            if test.settings.strict is not None:
                report.strict_by_test[test.name] = test.settings.strict
        return report


def load_suites(paths: Sequence[Path], workers: Workers) -> Suites:
    """The tests of every suite file at these paths."""
    loaded = Suites()
    files: dict[Path, Path] = {}
    for path in paths:
        try:
            files |= {file.resolve(): file for file in suite_files(path)}
        except ShotgateError as error:
            loaded.errors.append(error)
    for file in files.values():
        if file.suffix == ".py":
            suite = _load_python_suite(file, workers)
        else:
            suite = _with_computed_values(functools.partial(load_yaml_suite, file), file, workers)
        loaded.tests += suite.tests
        loaded.errors += suite.errors
    return loaded


def _with_computed_values(load: Callable[[Compute], Suites], file: Path, workers: Workers) -> Suites:
    """Load a suite with `load`. If its values need the user's functions to be called, load it again in a worker."""
    loaded = load(compute_in_memory)
    if not any(isinstance(error, NeedsUsersCode) for error in loaded.errors):
        return loaded
    from shotgate._sources.specifications import computed_value

    [found] = workers.map("Loading", [Task(functools.partial(load, computed_value), Settings().timeout)])
    return Suites(errors=[found.at(Location(file))]) if isinstance(found, ShotgateError) else found


def _tests_of(cases: Sequence[Case], suite: Path, compute: Compute) -> Suites:
    loaded = Suites()
    for case in cases:
        try:
            loaded.tests += case_tests(case, suite, compute=compute)
        except ShotgateError as error:
            loaded.errors.append(error)
    return loaded


def _load_python_suite(file: Path, workers: Workers) -> Suites:
    try:
        require_supported()
    except ShotgateError as error:
        return Suites(errors=[error.at(Location(file))])
    # Only a Python suite makes loading import Guppy.
    from shotgate._sources.guppy.loading import read_cases

    task: Task[list[Case]] = Task(functools.partial(read_cases, file), Settings().timeout)
    [cases] = workers.map("Loading", [task])
    if isinstance(cases, ShotgateError):
        return Suites(errors=[cases.at(Location(file))])
    if not cases:
        hint = "Assign each Case, or a list of them, to a variable at the top level."
        if not is_python_suite(file):
            hint = f"If it is a program, write a suite for it with `shotgate init {shown(file)}`."
        return Suites(errors=[ShotgateError("This file has no tests.", help=hint, location=Location(file))])
    return _with_computed_values(functools.partial(_tests_of, cases, file), file, workers)


def make_plan(selection: Selection, workers: Workers) -> Plan:
    """Load the selected suites, and plan their tests."""
    loaded = load_suites(selection.paths, workers)
    return plan_of(loaded.tests, selection, loaded.errors)


def without_repeated_names(tests: Sequence[SuiteTest]) -> Suites:
    """The first test of each name, and an error for every later one."""
    by_name: dict[str, SuiteTest] = {}
    errors = []
    for test in tests:
        if first := by_name.get(test.name):
            message = f"The test name `{test.name}` is also used at {shown(first.location.file)}:{first.location.line}."
            errors.append(test.locate(ShotgateError(message, help="Rename one.", field=("name",))))
        else:
            by_name[test.name] = test
    return Suites(list(by_name.values()), errors)


def plan_of(
    tests: Sequence[SuiteTest], selection: Selection | None = None, errors: Sequence[ShotgateError] = ()
) -> Plan:
    """The plan for the selected ones among these tests."""
    selection = selection or Selection()
    known: dict[str, SuiteTest] = {}
    unique = without_repeated_names(tests)
    plan = Plan(selection, [], known, [Problem.of(error) for error in (*errors, *unique.errors)])
    overrides = {key: value for key in ("seed", "method") if (value := getattr(selection, key)) is not None}
    for test in unique.tests:
        settings = test.settings.model_copy(update=overrides)
        known[test.name] = replace(test, settings=settings, own_method=test.settings.method) if overrides else test
    for test in known.values():
        if (selection.keyword or "").lower() in test.name.lower():
            plan.tests += filter(None, [_runnable(test, plan)])
    if not plan.tests and not plan.errors:
        hint = "Remove --z-only." if plan.warnings else suggestion(selection.keyword or "", known, "tests")
        plan.errors.append(Problem(message="No tests selected.", help=hint))
    return plan


def _reference(name: str, test: SuiteTest, plan: Plan) -> SuiteTest:
    """What an `against` stands for: a program that the test holds, another test, or a program in a file."""
    if name in test.references:
        return test.references[name]
    if name in plan.known and name != test.name:
        reference = plan.known[name]
        if unswept := sorted(reference.settings.for_all.keys() - test.settings.for_all.keys()):
            raise ShotgateError(
                f"`{name}` has `for_all`, and this test would be compared with only one value of its `{unswept[0]}`.",
                help="Give this test the same range, or compare it with a test that has one value in `args`.",
            )
        return reference
    if names_something(name):
        return reference_test(test, name, parse_program(name, test.location.file.parent))
    others = [other for other in plan.known if other != test.name]
    raise ShotgateError(
        f"`against` must name another test in this run, and `{name}` doesn't.",
        help=suggestion(name, others, "tests") if others else "Include the suite that holds it.",
    )


def _runnable(test: SuiteTest, plan: Plan) -> SuiteTest | None:
    """Return the test with its references resolved and only its selected assertions. If it can't run, add the reason to
    the plan and return None.
    """
    for assertion in test.assertions:
        for name in assertion.check.references():
            try:
                test = replace(test, references={**test.references, name: _reference(name, test, plan)})
            except ShotgateError as error:
                error.field = ("against",)
                plan.errors.append(Problem.of(test.locate(error, assertion), test.name))
                return None
    if not plan.selection.z_only:
        return test
    if not (assertions := tuple(assertion for assertion in test.assertions if assertion.check.read_basis.is_z)):
        plan.warnings.append(
            Problem.warning(f"`{test.name}` has no Z check, so it didn't run.", location=test.location)
        )
        return None
    return replace(test, assertions=assertions)
