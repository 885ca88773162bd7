"""Which functions and lines the suites reach."""

import ast
import textwrap
from pathlib import Path

import pytest

from shotgate._checks.catalog import parse_check
from shotgate._commands.coverage import _has_options, projects_out_inputs
from shotgate._engine.reached_lines import ReachedLines
from shotgate._engine.statement_coverage import statements_reached
from shotgate._report.coverage import FunctionCoverage, lcov_text
from shotgate._report.model import Report
from shotgate._report.renderings import RENDERINGS
from shotgate._report.storage import read_report
from shotgate._sources.scripts.functions import FoundFunction
from tests.support import only

# Each line that no test below can run says so.
LIBRARY = """
@guppy
def flip(q: qubit) -> None:
    x(q)
    if comptime(False):
        z(q)  # missed

@guppy
def unused(q: qubit) -> None:
    t(q)  # missed

@guppy
def idle(q: qubit) -> None:
    pass

@guppy.comptime
def layer(q: qubit) -> None:
    count = 2
    if count > 2:
        s(q)  # missed
    h(q)

@guppy.comptime
def compiled_only(q: qubit) -> None:
    s(q)  # missed

@guppy
def flagged(q: qubit, flag: bool) -> None:
    if flag:
        compiled_only(q)  # missed
    flip(q)
    idle(q)

@guppy
def main() -> None:
    a, b = qubit(), qubit()
    layer(a)
    if measure(b):
        x(a)  # missed
    for i in range(2):
        if i == 5:
            break  # missed
    if measure(a):
        output("a", 1)
    else:
        output("a", 0)

@guppy
def reset_by_hand(q: qubit) -> None:
    if project_z(q):
        x(q)

@guppy
def early(q: qubit, flag: bool) -> None:
    if not flag:
        return  # missed
    x(q)

@guppy
def stop() -> None:
    exit("Stopped", 1)

@guppy
def stopped() -> None:
    q = qubit()
    stop()
    x(q)  # missed
    discard(q)  # missed

def turning(turns: int):
    @guppy
    def turn(q: qubit, by: angle) -> None:
        x(q)
    return turn

def make(easy: bool):
    if easy:
        @guppy
        def short(q: qubit) -> None:
            x(q)
        return short
    @guppy
    def long(q: qubit) -> None:
        y(q)  # missed
    return long  # missed
"""
X_GATE = {"type": "unitary", "expected": [[0, 1], [1, 0]]}
TESTS = {
    "flip": {"assertions": [X_GATE]},
    "flagged": {"args": {"flag": False}, "assertions": [X_GATE]},
    "main": {"assertions": [only("0", "1")]},
    "reset_by_hand": {"assertions": [{"type": "computes", "function": "spec.py:zero", "phases": "any"}]},
    "early": {"args": {"flag": True}, "assertions": [X_GATE]},
    "stopped": {"assertions": [only("exit")]},
    "turning": {"args": {"turns": 1, "by": 0.5}, "assertions": [X_GATE]},
    "make": {"args": {"easy": True}, "assertions": [X_GATE]},
}


@pytest.mark.weekly
def test_a_line_that_cannot_run_is_missed(project):
    source = project.program(LIBRARY, "lib.py").read_text()
    project.write("suites/spec.py", "def zero(q): return {'q': 0}")
    project.suite(*({"name": name, "program": f"../lib.py:{name}"} | test for name, test in TESTS.items()))
    result = project.shotgate("coverage", "--min", "90%", "--lcov", "lcov.info", "--html", "page.html")
    assert (result.code, result.report["warnings"]) == (1, []), result.output
    functions = result.report["coverage"]
    missed = [number for number, line in enumerate(source.splitlines(), 1) if line.endswith("# missed")]
    assert [line for function in functions for line in function["missed_lines"]] == missed
    assert {function["name"]: function["status"] for function in functions if function["status"] != "reached"} == {
        "flip": "all_inputs",
        "unused": "untested",
        "compiled_only": "untested",
    }
    assert "minimum 90.0%" in result.output
    assert f"DA:{missed[0]},0\n" in (project.folder / "lcov.info").read_text()
    assert (project.folder / "page.html").read_text().count('<tr class="missed">') == len(missed)


@pytest.mark.slow
def test_ranges_and_faults_reach_more_lines(project):
    project.program("""
        @guppy
        def main(n: int) -> None:
            a, b = qubit(), qubit()
            if n == 3:
                z(a)
            if n == 9:
                s(a)
            if measure(b):
                z(a)
            output("a", measure(a).read())
    """)
    project.suite({"for_all": {"n": {"min": 0, "max": 4}}, "assertions": [only("0", faults=1)]})
    assert [function["missed_lines"] for function in project.shotgate("coverage").report["coverage"]] == [[8]]


@pytest.mark.slow
def test_mutate_names_the_functions_that_no_test_reaches(project):
    project.program(LIBRARY.partition("@guppy\ndef idle")[0])
    project.suite({"program": "prog.py:flip", "assertions": [X_GATE]})
    result = project.shotgate("mutate", "--max-mutants", "1")
    assert [(function["name"], function["status"]) for function in result.report["coverage"]] == [
        ("unused", "untested")
    ]
    assert "unused at suites/prog.py:9" in result.output


@pytest.mark.parametrize(
    "body",
    [
        "k = 1  # True\nx(q)  # runs\nreturn q  # True",
        "if a:  # runs\n    k = 1  # None\nk = 2  # True",
        "if a:  # runs\n    k = 1  # False\n    x(q)  # False\nelse:\n    k = 2  # True\n    y(q)  # runs",
        "if a:  # runs\n    return  # None\nx(q)  # False\nreturn  # False",
        "stop()  # ends\nx(q)  # False",
        "for i in range(0):  # runs\n    if a:  # False\n        x(q)  # False\n    y(q)  # False",
    ],
)
def test_a_statement_with_no_code_is_decided_by_its_neighbours(body):
    file, lines = Path("p.py").resolve(), f"def f():  # runs\n{textwrap.indent(body, '    ')}".splitlines()
    marks = {number: line.partition("# ")[2] for number, line in enumerate(lines, 1) if "#" in line}
    compiled = {(file, number) for number, mark in marks.items() if mark in ("runs", "ends")}
    seen = ReachedLines(compiled, {(file, number) for number, mark in marks.items() if mark == "ends"})
    [node] = ast.parse("\n".join(lines)).body
    function = FoundFunction(name="f", file=file, line=1, lines=range(1, len(lines) + 1), kind="function", node=node)
    expected = {number: {"False": False, "None": None}.get(mark, True) for number, mark in marks.items() if number > 1}
    assert statements_reached(function, seen, is_called=False) == expected


PARTLY = FunctionCoverage(
    name="f",
    file="<b>.py",
    line=2,
    status="reached",
    missed_lines=[4, 6, 8],
    reached_lines=[3, 7, 9],
    tests=["t"],
    source={4: "<script>"},
)


def test_lcov_lists_each_function_and_line():
    assert lcov_text([PARTLY]).split() == [
        *("TN:", "SF:<b>.py", "FN:2,f", "FNDA:1,f", "FNF:1", "FNH:1"),
        *("DA:3,1", "DA:4,0", "DA:6,0", "DA:7,1", "DA:8,0", "DA:9,1", "LF:6", "LH:3", "end_of_record"),
    ]


@pytest.mark.parametrize(("minimum", "code"), [(None, 0), (0.5, 0), (0.51, 1)])
def test_every_rendering_holds_the_minimum(tmp_path, minimum, code):
    report = Report(command="coverage", coverage=[PARTLY], min_coverage=minimum).finished()
    texts = {kind: render(report).decode() for kind, render in RENDERINGS.items()}
    (tmp_path / "report.json").write_text(texts["json"])
    assert report.exit_code == read_report(tmp_path / "report.json").exit_code == code
    assert f'failures="{code}"' in texts["junit"]
    assert "| `<b>.py:2` | 3/6 | 4-6, 8 |" in texts["markdown"]
    assert ("&lt;script&gt;" in texts["html"], "<script>" in texts["html"]) == (True, False)


def test_the_ancillas_of_a_saved_circuit_leave_no_input_out():
    saved = {"type": "equivalent", "to": "saved.qasm"}
    checks = [saved, saved | {"project": ["ancilla"]}, saved | {"project": ["qs"]}, X_GATE | {"project": ["ancilla"]}]
    assert [projects_out_inputs(parse_check(fields), ["qs"]) for fields in checks] == [False, False, True, True]


@pytest.mark.parametrize(
    ("parameters", "has_options"), [("n, m=2", False), ("n, turn=0.3", True), ("n, *, m, undo=False", True)]
)
def test_a_factorys_options_are_inputs_too(parameters, has_options):
    [node] = ast.parse(f"def make({parameters}): pass").body
    factory = FoundFunction(name="make", file=Path("p.py"), line=1, lines=range(1, 2), kind="factory", node=node)
    assert _has_options(factory) == has_options
