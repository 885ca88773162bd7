"""`init` on a folder or a file, and the snapshots that it writes."""

import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

from shotgate._authoring.behaviour import Pins
from shotgate._authoring.function_snapshots import _varied_samples
from shotgate._authoring.proposals import Pinned
from shotgate._authoring.snapshot_files import MOST_BYTES, matrix_text, state_text, table_text
from shotgate._authoring.suite_text import module_suite
from shotgate._commands.init import _has_jobs_to_skip
from shotgate._suite.entries import parse_program

GATES = """
from guppylang.std.builtins import Function

@guppy
def turn(a: qubit, b: qubit, c: qubit, flag: bool) -> None:
    h(a)
    if flag:
        cx(b, c)

@guppy
def absorb(keep: qubit @ owned, other: qubit @ owned) -> tuple[qubit, bool]:
    cz(keep, other)
    h(other)
    return keep, measure(other).read()

@guppy
def tell(q: qubit, k: int) -> int:
    s(q)
    if k == 40:
        return 0
    return k + 1

@guppy
def apply(op: Function[[qubit], None], q: qubit) -> None:
    op(q)

@guppy
def _flip(q: qubit) -> None:
    x(q)

open("submitted", "w")
"""
CHAIN = """
from guppylang.std.builtins import nat

@guppy
def chain[n: nat](qs: array[qubit, n]) -> None:
    for i in range(n - 1):
        cx(qs[i], qs[i + 1])
"""
ANSATZ = """
@guppy
def ansatz(turns: array[float, 2]) -> qubit:
    q = qubit()
    ry(q, angle(turns[0]))
    rz(q, angle(turns[1]))
    return q
"""
ADAPTIVE = """
@guppy
def main() -> None:
    guess, step = 0.0, 0.5
    for _ in range(24):
        q = qubit()
        ry(q, angle(0.8 - guess))
        if measure(q):
            guess += step
        else:
            guess -= step
        step *= 0.8
    output("guess", guess)
"""
DEAD_BRANCH = """
from guppylang.std.builtins import Function

@guppy
def each(op: Function[[qubit], None], q: array[qubit, 2]) -> None:
    for i in range(2):
        op(q[i])

def make(easy: bool):
    if easy:
        @guppy
        def short(q: array[qubit, 2]) -> None:
            each(h, q)
        return short
    @guppy
    def long(q: array[qubit, 2]) -> None:
        h(q[0])
        cx(q[0], q[1])
    return long
"""
AWKWARD = """
import time
from guppylang.std.builtins import nat
from guppylang.std.collections import Stack

def spread(states: int, undo: bool = False):
    width = (states - 1).bit_length()
    if states > 2:
        time.sleep(600)
    @guppy
    def made(qs: array[qubit, width]) -> None:
        for i in range(width):
            h(qs[i])
    return made

@guppy
def empty[n: nat](qs: Stack[qubit, n] @ owned) -> None:
    qs.discard_empty()

def refusing(n: int):
    raise ValueError("one" if n == 1 else "wide")
    return spread(n)

@guppy.struct
class Counter:
    @guppy
    def count(self, k: int) -> int:
        return missing(k)
"""


def suite(project, name):
    return yaml.safe_load((project.folder / f"suites/{name}.yaml").read_text())


@pytest.mark.weekly
def test_a_folder_gets_a_suite_for_each_module(project):
    project.program(GATES, "lib/gates.py")
    project.program(CHAIN, "lib/chains.py")
    project.write("lib/broken.py", "def (")
    result = project.shotgate("init", "lib", "--no-workflow")
    assert (result.code, "Pinned 4 of 5 functions" in result.output) == (0, True), result.output
    assert "lib/broken.py can't be read" in result.output
    assert [test["args"]["n"] for test in suite(project, "lib.chains")["tests"]] == [1, 2, 3, 4, 7]
    names = [test["name"].removeprefix("lib.gates.") for test in suite(project, "lib.gates")["tests"]]
    assert names == ["turn", "absorb", "tell", "tell-values"]
    texts = [file.read_text() for file in (project.folder / "suites").rglob("*") if file.is_file()]
    assert sum(map(len, texts)) < MOST_BYTES
    assert not any("strict" in text for text in texts)
    assert project.shotgate("run", "--strict").code == 0

    project.edit("lib/gates.py", "cx(b, c)", "cx(c, b)")
    project.edit("lib/gates.py", "cz(keep, other)", "pass")
    project.edit("lib/gates.py", "return 0", "return 1")
    checks = project.shotgate("run", "suites/lib.gates.yaml").report["checks"]
    assert {check["test"] for check in checks if check["verdict"] == "fail"} == {
        "lib.gates.turn[flag=true]",
        "lib.gates.absorb",
        "lib.gates.tell-values[k=40]",
    }
    assert not (project.folder / "submitted").exists()

    [command] = [line.partition("run: ")[2] for line in result.output.splitlines() if "op=FILE.py:NAME" in line]
    filled = shlex.split(command.replace("FILE.py:NAME", "lib/gates.py:_flip"))
    assert project.shotgate(*filled[1:], "--no-workflow").code == 0

    again = project.shotgate("init", "lib/gates.py", "--no-workflow")
    assert (again.code, "suites/lib.gates.yaml already exists" in again.output) == (2, True)


@pytest.mark.weekly
def test_a_function_that_makes_or_uses_up_qubits_needs_no_wrapper(project):
    project.program(GATES.partition("@guppy\ndef tell")[0] + ANSATZ, "p.py")
    assert project.shotgate("init", "p.py:ansatz", "--arg", "turns=[0.3,0.2]", "--no-workflow").code == 0
    assert project.shotgate("init", "p.py:absorb", "--no-workflow").code == 0
    project.edit("p.py", "cz(keep, other)", "pass")
    assert {check["test"] for check in project.shotgate("run").report["checks"] if check["verdict"] != "pass"} == {
        "absorb"
    }


@pytest.mark.weekly
def test_a_number_with_many_values_gets_a_mean(project):
    project.program(ADAPTIVE, "p.py")
    assert project.shotgate("init", "p.py:main", "--no-workflow").code == 0
    [test] = suite(project, "p")["tests"]
    assert ([assertion["type"] for assertion in test["assertions"]], "strict" in test) == (["mean"], False)
    project.edit("p.py", "0.8 - guess", "-0.8 - guess")
    assert project.shotgate("run").verdicts == ["fail"]


@pytest.mark.weekly
def test_small_widths_outlive_a_timeout_and_each_refusal_gives_usable_help(project, monkeypatch):
    monkeypatch.setattr("shotgate._commands.init_modules._SECONDS", 15.0)
    project.program(AWKWARD, "p.py")
    output = project.shotgate("init", "p.py", "--no-workflow").output
    assert "p.spread-states2" in [test["name"] for test in suite(project, "p")["tests"]], output
    remarks = Path("suites/p.yaml").read_text()
    assert ("the sizes beyond states=2" in remarks, "only the default of `undo`" in remarks) == (True, True)
    assert "qs = ...  # Make a Stack and fill it" in output
    assert "empty(qs)" in [line.strip() for line in output.splitlines()]
    assert "With n=2; n=3; n=4; n=7; n=5; n=6; n=8: Loading the program raised ValueError: wide" in output
    assert "shotgate init p.py:Counter.count --arg k=VALUE\n" in output


@pytest.mark.parametrize(
    ("ending", "skips"),
    [("", False), ("job = backend.submit(main)", True), ("TURN = backend.submit(other)", False)],
)
def test_a_named_function_is_loaded_without_its_scripts_jobs(project, ending, skips):
    project.program(f"@guppy\ndef main(q: qubit) -> None:\n    rz(q, TURN)\n{ending}", "p.py")
    assert _has_jobs_to_skip(parse_program("p.py:main", project.folder)) == skips


@pytest.mark.slow
def test_the_mutant_is_planted_in_code_that_runs(project):
    project.program(DEAD_BRANCH, "p.py")
    assert project.shotgate("init", "p.py:make", "--arg", "easy=true", "--no-workflow").code == 0
    [mutant] = suite(project, "make")["tests"][0]["mutants"]
    assert mutant["replace"] in ("op(q[i])", "each(h, q)")


@pytest.mark.slow
def test_one_function_gets_arguments_too(project):
    project.program("@guppy\ndef turn(q: qubit, by: angle) -> None:\n    rz(q, by)\n", "p.py")
    assert project.shotgate("init", "p.py:turn", "--no-workflow").code == 0
    assert {"by": -0.7} in suite(project, "turn")["tests"][0]["matrix"]
    project.edit("p.py", "rz(q, by)", "rz(q, -by)")
    assert project.shotgate("run").code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing", "There is no file or folder missing."),
        ("lib --arg n=2", "--arg is for one program"),
        ("lib --output all.yaml", "A folder gets a suite for each module."),
        ("empty", "has no public Guppy function"),
    ],
)
def test_what_cannot_be_pinned_is_refused(project, arguments, message):
    project.program(CHAIN, "lib/chains.py")
    project.write("empty/plain.py", "x = 1")
    result = project.shotgate("init", *arguments.split(), "--no-workflow")
    assert (result.code, message in result.output) == (2, True), result.output


def test_snapshot_files_hold_what_was_saved():
    generator = np.random.default_rng(0)
    matrix = np.linalg.qr(generator.normal(size=(8, 8)) + 1j * generator.normal(size=(8, 8)))[0]
    exec(matrix_text(matrix), saved := {})
    assert np.abs(np.array(saved["matrix"]()) - matrix).max() < 1e-8
    exec(state_text(np.array([0.6, 0, -0.8j, 0])), saved)
    assert saved["STATE"] == {"00": 0.6, "10": -0.8j}
    exec(table_text({(0, 1): {"a": 0, "b": 1}, (1, 1): {"a": 1, "b": 0}}, ["a", "b"]), saved)
    assert [saved["outputs"](a=a, b=1) for a in (0, 1)] == [{"a": 0, "b": 1}, {"a": 1, "b": 0}]


def test_a_later_sample_is_kept_if_it_has_a_new_value():
    samples = [{"flags": [number % 2, number >= 9]} for number in range(12)]
    assert _varied_samples(samples) == [*samples[:8], samples[9]]


def test_a_remark_is_made_once():
    def tests(name, *cautions):
        return [Pins({"name": name}, [Pinned(comment="Its table.", fields={"type": "computes"})], cautions)]

    text = module_suite(
        {"a": tests("a", "All.", "Two."), "b": tests("b", "All.", "Two."), "c": tests("c", "All.", "One.")}, {}
    )
    head, _, body = text.partition("tests:")
    assert [text.count(remark) for remark in ("Its table.", "All.", "Two.", "One.")] == [1] * 4
    assert "Its table." in body.partition("name: b")[0]
    assert ("# All." in head, "# For a, b: Two." in head, "# One.\n  - name: c" in body) == (True,) * 3
    assert [test["name"] for test in yaml.safe_load(text)["tests"]] == ["a", "b", "c"]
