"""No test that a suite writes is dropped, or judged in another's place."""

import runpy
from types import ModuleType, SimpleNamespace

import pytest

from shotgate._commands.run import RunOptions, run_tests
from shotgate._engine.planning import Selection, plan_of
from shotgate._errors import ShotgateError
from shotgate._pytest.plugin import _is_suite
from shotgate._suite.cases import suite_cases
from shotgate._suite.entries import load_yaml_suite
from shotgate._workers.pool import Workers
from tests.support import only

MAKE = """\
from shotgate import Case, forbids
def make(name, **settings):
    return Case(name, "prog.py:main", [forbids("0")], **settings)
"""


def names_in(project, source):
    def import_file(file):
        module = ModuleType("cases")
        vars(module).update(runpy.run_path(str(file)))
        return module

    return [case.name for case in suite_cases(project.write("suites/cases.py", MAKE + source), import_file)]


def test_cases_are_found_once_each_in_any_nesting(project):
    source = "A = make('a')\nALL = [A, [make('b'), {'more': (make('c'),)}], make('d')]\nALL.append(ALL)"
    assert names_in(project, source) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    "source",
    [
        "for name in ('lost', 'kept'):\n    case = make(name)",
        "CASES = [make('lost')]\nCASES = [make('kept')]",
        "make('lost')\nCASE = make('kept')",
        "SOME = {make('lost')}\nCASE = make('kept')",
    ],
)
def test_a_case_that_no_variable_keeps_is_refused(project, source):
    with pytest.raises(ShotgateError, match="No variable holds the case `lost`"):
        names_in(project, source)


def test_cases_with_one_name_are_refused_though_their_matrices_differ(project):
    with pytest.raises(ShotgateError, match="Two cases are named `t`"):
        names_in(project, "CASES = [make('t', matrix={'n': [n]}) for n in (1, 2)]")


def test_a_field_in_args_gives_way_to_the_matrix(project):
    project.program("")
    settings = {"args": {"self.turn": 0.5, "self.count": 2}, "matrix": {"self": [{"turn": 1}, {"count": 3}]}}
    tests = load_yaml_suite(project.suite(settings | {"assertions": [only("0")]})).tests
    assert [test.settings.args["self"] for test in tests] == [{"turn": 1, "count": 2}, {"turn": 0.5, "count": 3}]


def test_a_shard_with_no_noisy_pass_has_another_fingerprint(project):
    project.write("suites/x.qasm", 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[1];\nx q[0];\n')
    suite = project.suite({"program": "x.qasm", "assertions": [only("1", noisy={"max_leakage": 0.1})]})
    # The second shard has no test to run.
    plan = plan_of(load_yaml_suite(suite).tests, Selection(shard=(2, 2)))
    with Workers() as workers:
        plain, noisy = (run_tests(plan, RunOptions(file), workers) for file in (None, project.folder / "none.json"))
    assert plain.shard.fingerprint != noisy.shard.fingerprint


@pytest.mark.parametrize("program", ["*adder", "library.py:écho", "\n      library.py:add"])
def test_pytest_recognises_a_suite_however_its_program_is_written(project, program):
    text = f"tests:\n  - name: t\n    program: {program}\n    assertions: [{{type: clean_ancillas}}]\n"
    config = SimpleNamespace(getini=lambda name: None, rootpath=project.folder)
    assert _is_suite(project.write("suites/suite.yaml", text), config)


@pytest.mark.slow
def test_pytest_fails_a_suite_that_repeats_a_name(project):
    project.program("")
    project.suite({"assertions": [only("0")]}, {"assertions": [only("1")]})
    output = project.python("-m", "pytest", "-p", "no:cacheprovider", "suites", "-k", "error").stdout
    assert "The test name `t` is also used" in output
    assert "1 failed, 1 deselected" in output
