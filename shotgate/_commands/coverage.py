"""Finding the Guppy functions and lines that the suites reach."""

import ast
import functools
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from shotgate._checks.base import Check
from shotgate._commands.run import RunOptions, finish
from shotgate._engine.evaluating import Pass
from shotgate._engine.passes import run_pass
from shotgate._engine.planning import Plan
from shotgate._engine.programs import Build, keys_of
from shotgate._engine.reached_lines import OVER_INPUTS, Line, Marks, ReachedLines, reached_lines
from shotgate._engine.statement_coverage import Statements, names_in, statements_reached, with_marks
from shotgate._engine.tasks import task_for
from shotgate._errors import Location, ShotgateError
from shotgate._files import shown
from shotgate._report.coverage import FunctionCoverage
from shotgate._report.model import Problem, Report
from shotgate._sources.guppy.open_parameters import open_parameters
from shotgate._sources.guppy.shapes import Parameter
from shotgate._sources.guppy.warming import warm_up
from shotgate._sources.scripts.functions import FoundFunction, SourceIndex
from shotgate._suite.model import SuiteTest
from shotgate._workers.pool import Workers


class _TestReach(NamedTuple):
    """What one test runs, and whether it covers all inputs of its own program."""

    test: SuiteTest
    lines: ReachedLines
    # Where the program is defined, if a check passes on every state of its qubits.
    proved: Line | None = None
    # The values of its bools, if it has no other classical input.
    bools: tuple[bool, ...] = ()


def measure_coverage(plan: Plan, sources: Sequence[Path], minimum: float | None, workers: Workers) -> Report:
    """Report which of the functions under `sources`, and which of their lines, the plan's tests reach.

    The report fails if the share of the lines that are reached is below `minimum`.
    """
    report, index = plan.new_report(Report(command="coverage", min_coverage=minimum)), SourceIndex(sources)
    report.warnings += map(Problem.of, index.unreadable.values())
    if not index.functions:
        raise ShotgateError("No Guppy function was found.", help="Name where the Guppy code is with --source.")
    warm_up()
    files, reaches = {function.file.resolve() for function in index.functions}, []
    marks = with_marks(index.functions)
    tasks = [task_for(test, functools.partial(_reach, test, files, marks)) for test in plan.tests]
    for test, found in zip(plan.tests, workers.map("Following lines", tasks), strict=True):
        if isinstance(found, ShotgateError):
            report.errors.append(Problem.of(test.locate(found), test.name))
            continue
        reaches.append(_TestReach(test, *found))
        if caution := reaches[-1].lines.caution:
            report.warnings.append(Problem.of(test.locate(ShotgateError(caution)), test.name))
    by_function = defaultdict[FoundFunction, list[tuple[_TestReach, Statements]]](list)
    for reach in reaches:
        for function, statements in _functions_reached(reach, index.functions).items():
            by_function[function].append((reach, statements))
    report.coverage = [_coverage(function, by_function[function]) for function in index.functions]
    return finish(report, plan, RunOptions())


def untested(function: FoundFunction) -> FunctionCoverage:
    """The entry for a function that no test reaches."""
    return _coverage(function, [])


def _reach(
    test: SuiteTest, files: Collection[Path], marks: Marks
) -> tuple[ReachedLines, Line | None, tuple[bool, ...]]:
    return reached_lines(test, files, marks), *_proof(test)


def _proof(test: SuiteTest) -> tuple[Line | None, tuple[bool, ...]]:
    """If the test passes exactly on every state of its program's qubits, return where that program is defined and the
    values of its bool arguments. Otherwise return None and no values.
    """
    assertions = [
        assertion
        for assertion in test.assertions
        if assertion.check.type in OVER_INPUTS and assertion.check.ideal
        if getattr(assertion.check, "phases", "same") == "same"
    ]
    if not assertions or test.settings.inputs or test.program.live is not None:
        return None, ()
    try:
        inputs = _classical_inputs(test)
    except ShotgateError:
        return None, ()
    if any(parameter.shape.text != "bool" for parameter in inputs):
        return None, ()
    build = Build(test=test).including(keys_of(assertions))
    if not (build.own and build.own.location and build.own.has_free_inputs):
        return None, ()
    borrowed = [register.name for register in build.own.registers if register.borrowed]
    assertions = [assertion for assertion in assertions if not projects_out_inputs(assertion.check, borrowed)]
    checks = run_pass(Pass(build=build, assertions=assertions, explain=False)).checks if assertions else []
    if not any(c.verdict == "pass" and c.method == "exact" and not c.inputs_left_out for c in checks):
        return None, ()
    place = build.own.location.file.resolve(), build.own.location.line
    return place, tuple(bool(test.settings.args.get(parameter.name)) for parameter in inputs)


def projects_out_inputs(check: Check, borrowed: Collection[str]) -> bool:
    """Return whether the check's `project` leaves part of the program's behaviour unseen, given the names of the
    registers that the program borrows.

    For `equivalent`, it may name only the other side's ancillas, as with a circuit that `init` saved.
    """
    projected = set(getattr(check, "project", None) or ())
    return bool(projected.intersection(borrowed) if check.type == "equivalent" else projected)


def _classical_inputs(test: SuiteTest) -> list[Parameter]:
    """Return the classical parameters of the test's function and of any factory. Widths don't count, as each makes a
    function of its own.
    """
    arguments, found = test.settings.args, open_parameters(test.program, {})
    inputs = []
    if found.is_factory:
        # YAML reads `turn: 1` as a whole number, though the parameter is a `float`.
        inputs = [
            p for p in found.parameters if type(arguments.get(p.name)) is not int or p.shape.text in ("float", "bool")
        ]
        found = open_parameters(test.program, arguments)
    return inputs + [p for p in found.parameters if not (p.comptime and p.shape.text == "nat")]


def _functions_reached(reach: _TestReach, functions: Sequence[FoundFunction]) -> dict[FoundFunction, Statements]:
    """Return each of the functions that one test reaches, with which of its statements run."""
    files = {file for file, _ in reach.lines.compiled | reach.lines.interpreted}
    waiting = [function for function in functions if function.file.resolve() in files]
    ref, found, called = reach.test.program, dict[FoundFunction, Statements](), set[str]()
    # What a factory makes is known by its name alone, so each function that is reached may show another to be.
    while True:
        for function in waiting:
            is_program = function.name == ref.name and (not ref.file or ref.file.resolve() == function.file.resolve())
            statements = statements_reached(function, reach.lines, is_called=is_program or function.name in called)
            if any(statements.values()):
                found[function] = statements
        if not (new := [function for function in waiting if function in found]):
            return found
        called.update(*(names_in(function, found[function]) for function in new))
        waiting = [function for function in waiting if function not in found and function.name in called]


def _coverage(function: FoundFunction, reaches: Sequence[tuple[_TestReach, Statements]]) -> FunctionCoverage:
    """Combine what each test reaches of a function into the function's entry in the report."""
    seen = [statements for _, statements in reaches] or [statements_reached(function, ReachedLines(), is_called=False)]
    reached = sorted({line for statements in seen for line, is_reached in statements.items() if is_reached})
    missed = [line for line in sorted(seen[0]) if all(statements.get(line) is False for statements in seen)]
    file = function.file.resolve()
    proofs = [r for r, _ in reaches if r.proved and r.proved[0] == file and r.proved[1] in function.lines]
    status: Literal["all_inputs", "reached", "untested"] = "reached" if reaches else "untested"
    # With other arguments, a missed line might run.
    if (
        _has_every_bool(proofs)
        and not _has_options(function)
        and not (missed and any(proof.test.settings.args for proof in proofs))
    ):
        status = "all_inputs"
    return FunctionCoverage(
        name=function.name,
        file=shown(function.file),
        line=function.line,
        status=status,
        missed_lines=missed,
        reached_lines=reached,
        tests=[reach.test.name for reach, _ in reaches],
        source={number: Location(function.file, number).text() for number in function.lines},
    )


def _has_options(function: FoundFunction) -> bool:
    """Return whether it is a factory with an optional parameter other than a width, whose values no test exhausts."""
    defaults = function.optional_parameters.values()
    return any(not (isinstance(default, ast.Constant) and type(default.value) is int) for default in defaults)


def _has_every_bool(proofs: Sequence[_TestReach]) -> bool:
    """Return whether, at some one set of widths, there is a proof for each combination of the function's bool
    arguments.
    """
    by_size = defaultdict[str, set[tuple[bool, ...]]](set)
    for proof in proofs:
        sizes = sorted((name, value) for name, value in proof.test.settings.args.items() if type(value) is int)
        by_size[repr((sizes, proof.test.settings.registers))].add(proof.bools)
    return any(len(combinations) == 1 << len(min(combinations)) for combinations in by_size.values())
