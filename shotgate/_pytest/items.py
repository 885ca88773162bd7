"""One pytest item for each check and each planted mutant."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from shotgate._engine.planning import Plan, Selection, load_suites, plan_of, without_repeated_names
from shotgate._report.model import Problem, Report
from shotgate._report.terminal import failure_text, issue_warnings
from shotgate._suite.model import SuiteTest
from shotgate._versions import require_supported
from shotgate._workers.pool import Workers

# The tests of every collected file, as `differential` may refer to another file's.
_COLLECTED = pytest.StashKey[list[SuiteTest]]()


class SuiteFile(pytest.File):
    """A suite file. It collects an item for each check in each pass, each planted mutant and each error in loading."""

    def collect(self) -> Iterator[pytest.Item]:
        with Workers() as workers:
            loaded = load_suites([self.path], workers)
        unique = without_repeated_names(loaded.tests)
        self._reports: dict[tuple[str, bool], Report] = {}
        self.config.stash.setdefault(_COLLECTED, []).extend(unique.tests)
        for number, error in enumerate([*loaded.errors, *unique.errors], 1):
            yield _BrokenItem.from_parent(self, name=f"error-{number}", problem=Problem.of(error))
        has_budgets = self.config.getoption("shotgate_budgets")
        for test in unique.tests:
            for stage in ("ideal", "noisy"):
                for assertion in test.assertions:
                    # With `noise: false`, a check that needs the noisy pass gets an item that reports the mistake.
                    is_noisy = has_budgets or assertion.check.has_noisy_limits
                    if stage == "noisy" and not (is_noisy if test.settings.noise else assertion.check.needs_noisy_pass):
                        continue
                    name = f"{test.name}:{assertion.name}" + ("" if stage == "ideal" else ":noisy")
                    yield _CheckItem.from_parent(
                        self, name=name, test=test, part=assertion.name, line=assertion.location.line, stage=stage
                    )
            for mutant in test.mutants:
                name = f"{test.name}:mutant:{mutant.name}"
                yield _MutantItem.from_parent(self, name=name, test=test, part=mutant.name, line=mutant.location.line)

    def checks_report(self, test: SuiteTest, *, noisy: bool) -> Report:
        """Return the report on all of a test's checks. They share a build and shots, so the first item to ask runs them
        all.
        """
        if (test.name, noisy) not in self._reports:
            budgets = self.config.getoption("shotgate_budgets") if noisy else None
            self._reports[test.name, noisy] = self.run(test, budgets=budgets, limits_only=noisy)
            issue_warnings(self._reports[test.name, noisy])
        return self._reports[test.name, noisy]

    def run(self, test: SuiteTest, **options: Any) -> Report:
        """Run one test with these RunOptions. It may refer to the tests of any collected file."""
        require_supported()
        from shotgate._commands.run import RunOptions, run_tests

        collected = self.config.stash[_COLLECTED]
        others = [other for other in collected if other.location != test.location or other.name != test.name]
        # Of two tests with one name, a `differential` means the one in its own file.
        others.sort(key=lambda other: other.location.file != test.location.file)
        whole = plan_of([test, *others], Selection([self.path], strict=self.config.getoption("shotgate_strict")))
        errors = [error for error in whole.errors if error.test == test.name]
        plan = Plan(
            whole.selection,
            [other_test for other_test in whole.tests if other_test.name == test.name],
            whole.known,
            errors,
        )
        with Workers() as workers:
            return run_tests(plan, RunOptions(**options), workers)


def _fail(report: Report) -> None:
    pytest.fail(failure_text(report), pytrace=False)


class _BrokenItem(pytest.Item):
    """An item that always fails, with a mistake that was found in loading the suite."""

    def __init__(self, *, problem: Problem, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._problem = problem

    def runtest(self) -> None:
        _fail(Report(errors=[self._problem]))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self._problem.line or 1) - 1, self.name


class _Item(pytest.Item):
    """An item for one part of a test. `part` is the name of the check or the mutant."""

    def __init__(self, *, test: SuiteTest, part: str, line: int, stage: str = "ideal", **arguments: Any) -> None:
        super().__init__(**arguments)
        self._test, self._part, self._line, self._stage = test, part, line, stage
        self._suite: SuiteFile = arguments["parent"]

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line - 1, self.name


class _CheckItem(_Item):
    """Passes if its check passes in its stage, and the test isn't weak under `strict`."""

    def runtest(self) -> None:
        report = self._suite.checks_report(self._test, noisy=self._stage == "noisy")
        own_rows = [check for check in report.checks if check.name == self._part]
        judged = next((check for check in own_rows if check.stage == self._stage), None)
        if judged is None or judged.verdict == "error":
            _fail(Report(errors=report.errors))
        # A noisy pass means nothing without the ideal one.
        elif any(check.failed for check in own_rows):
            _fail(Report(checks=own_rows))
        elif weaknesses := [warning for warning in report.warnings if warning.fails_gate]:
            _fail(Report(warnings=weaknesses))
        elif judged.verdict == "skipped":
            pytest.skip(" ".join(judged.notes))


class _MutantItem(_Item):
    """Passes if the test's checks catch its planted mutant."""

    def runtest(self) -> None:
        mutants = tuple(mutant for mutant in self._test.mutants if mutant.name == self._part)
        noisy = mutants[0].stage == "noisy"
        budgets = self.config.getoption("shotgate_budgets") if noisy else None
        test = replace(self._test, mutants=mutants)
        report = self._suite.run(test, verify_mutants=True, budgets=budgets, limits_only=noisy)
        if report.mutants and report.mutants[0].verdict == "skipped":
            if report.verdict == "pass":
                pytest.skip(report.mutants[0].message or "")
            # A skip would be green if the test's checks weren't selected.
            pytest.fail("Not tried, because the test doesn't pass unmutated.", pytrace=False)
        if report.verdict != "pass":
            _fail(report)
