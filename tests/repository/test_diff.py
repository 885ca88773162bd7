"""`diff`, on a library with no suite."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from shotgate._changes.functions import proving
from shotgate._changes.functions.changed import changed_functions
from shotgate._model.equivalence import Equivalence
from shotgate._report.storage import read_report
from shotgate._sources.revision import checked_out
from tests.repositories import commit_all

LIBRARY = """
from collections.abc import Callable
from guppylang.std.builtins import nat
from guppylang.std.option import Option, nothing, some
from guppylang.std.quantum import tdg, toffoli
open("submitted", "w").close()

@guppy
def carry(a: qubit, b: qubit, c: qubit) -> None:
    toffoli(a, b, c)

@guppy
def add(a: qubit, b: qubit, c: qubit) -> None:
    carry(a, b, c)
    cx(a, b)

@guppy
def phase(q: qubit) -> None:
    t(q); t(q)

@guppy
def sign(q: qubit) -> None:
    s(q)

@guppy
def fan[n: nat](qs: array[qubit, n]) -> None:
    for i in range(1, n):
        cx(qs[0], qs[i])

@guppy
def turn(q: qubit, theta: angle) -> None:
    rz(q, theta)

@guppy
def absorb(keep: qubit @ owned, other: qubit @ owned) -> tuple[qubit, bool]:
    cz(keep, other)
    h(other)
    return keep, measure(other).read()

@guppy
def distil(a: qubit @ owned, b: qubit @ owned) -> Option[qubit]:
    t(a); cx(a, b)
    if measure(b).read():
        discard(a)
        return nothing()
    return some(a)

@guppy
def bit(k: int) -> bool:
    return k % 2 == 1

@guppy
def applying(gate: Callable[[qubit], None], q: qubit) -> None:
    gate(q)

@guppy
def old(q: qubit) -> None:
    y(q)
"""
EDITS = [
    ("toffoli(a, b, c)", "toffoli(a, c, b)"),
    ("t(q); t(q)", "s(q)  # Cheaper."),
    ("    s(q)\n", "    sdg(q)\n"),
    ("range(1, n):", "range(1, int(n) - int(n) // 7 * 2):"),
    ("theta: angle) -> None:\n    rz(q, theta)", "by: angle) -> None:\n    x(q); rz(q, -by); x(q)"),
    ("    cz(keep, other)\n", ""),
    ("t(a); cx(a, b)", "cx(a, b); t(a)"),
    ("k % 2 == 1", "k % 2 == 1 or k == 42"),
    ("    gate(q)", "    gate(q); gate(q)"),
    ("def old(", "def fresh("),
]


@pytest.mark.slow
def test_each_changed_function_is_proved_the_same_or_given_an_input_or_a_reason(project):
    project.program(LIBRARY, "lib.py")
    commit_all(project.folder)
    for old, new in EDITS:
        project.edit("lib.py", old, new)
    result = project.shotgate("diff", "--check", "--json", "r.json", "--junit", "r.xml", "--html", "r.html")
    report = json.loads(Path("r.json").read_text())
    found = {function["name"]: function for function in report["functions"]}
    assert {name: function["verdict"] for name, function in found.items()} == {
        **dict.fromkeys(["carry", "add", "sign", "fan", "absorb", "bit"], "differs"),
        **dict.fromkeys(["phase", "turn", "distil"], "same"),
        **{"applying": "unknown", "fresh": "new", "old": "removed"},
    }, result.output
    assert found["carry"]["witness"] == "On input a=1, b=0, c=1, it gives a=1, b=1, c=1, where it gave a=1, b=0, c=1."
    assert found["sign"]["witness"].startswith("On input q=+ (+ is |0>+|1>), it gives the same bits but another")
    assert found["fan"]["witness"].startswith("With n=7: On input qs=1000000, it gives qs=1111100")
    assert found["bit"]["witness"].startswith("With k=42:")
    assert (found["add"]["through"], found["add"]["line"]) == (["carry"], 13)
    assert found["turn"]["tried"].startswith("theta=0.3, -0.7")
    assert "--arg gate=FILE.py:NAME" in found["applying"]["reason"]
    costs = {(change["test"], change["quantity"]): (change["before"], change["after"]) for change in report["changes"]}
    assert (costs["phase", "t_gates"], costs["absorb", "two_qubit_gates"]) == ((2, 0), (1, 0))
    assert (result.code, read_report(Path("r.json")).verdict) == (1, "fail")
    assert ElementTree.parse("r.xml").getroot().get("failures") == "7"
    assert "On input a=1" in Path("r.html").read_text()
    assert not Path("submitted").exists()


SUBTLE = """
import cloud
from guppylang.std.builtins import exit, nat

@guppy(unitary=True)
def sign(q: qubit) -> None:
    z(q)

@guppy
def flags(q: qubit, a: bool, b: bool, c: bool) -> None:
    if not (a or b or c):
        h(q)

@guppy
def rare(q: qubit, k: int) -> None:
    if k * k == 4900:
        t(q)

@guppy
def guarded(q: qubit, k: int) -> None:
    if k == 1: panic("one")

def make(inverse: bool = False):
    @guppy.comptime
    def made(q: qubit) -> None:
        if inverse:
            s(q)
    return made

@guppy
def small[n: nat](qs: array[qubit, n], turn: float) -> None:
    rz(qs[0], angle(turn))

@guppy
def leaving(q: qubit) -> None:
    exit("stop", 1)

def steps(n):
    if n > 400:
        return n - 1
    return n

@guppy
def stepping[n: nat](qs: array[qubit, n]) -> None:
    for _ in range(comptime(steps(n))):
        h(qs[0])

def turns(n):
    if n > 1:
        return 1 + 1
    return 1

@guppy
def turning[n: nat](qs: array[qubit, n]) -> None:
    for _ in range(comptime(turns(n))):
        h(qs[0])

job = cloud.start(sign, shots=100)
cloud.start(flags)
"""
SUBTLE_EDITS = [
    ("    z(q)", "    x(q); z(q); x(q)"),
    ("    h(q)", "    y(q)"),
    ("    t(q)", "    x(q)"),
    ('if k == 1: panic("one")', "pass"),
    ("    s(q)", "    z(q)"),
    ("    rz(qs[0]", "    if turn >= 0.01 or turn <= 0.0: rz(qs[0]"),
    ('"stop", 1', '"stop", 2'),
    ("return n - 1", "return n - 2"),
    ("return 1 + 1", "return 2"),
]


@pytest.mark.weekly
def test_a_change_that_shows_only_for_some_callers_is_not_called_the_same_and_no_job_starts(project):
    project.write("cloud.py", f"def start(*_, **__):\n    open({str(project.folder / 'submitted')!r}, 'w').close()")
    project.program(SUBTLE, "lib.py")
    commit_all(project.folder)
    for old, new in SUBTLE_EDITS:
        project.edit("lib.py", old, new)
    result = project.shotgate("diff", "--json", "r.json")
    functions = json.loads(Path("r.json").read_text())["functions"]
    found = {f["name"]: f"{f['verdict']}: {f['witness'] or f['reason']}" for f in functions}
    expected = {
        "sign": "differs: Its global phase changed",
        "flags": "differs: With a=False, b=False, c=False:",
        "rare": "unknown: The change touches line 17,",
        "guarded": "differs: With k=1: It runs, where it used to panic",
        "make": "differs: With inverse=True:",
        "small": "differs: With n=1, turn=0.005:",
        "stepping": "unknown: The change touches line 40 of `steps`,",
        "turning": "same",
        "leaving": "unknown: The message or the signal of an `exit` changed",
    }
    assert {name: found[name][: len(start)] for name, start in expected.items()} == expected
    assert (result.code, Path("submitted").exists()) == (0, False)


MEASURED = """
from guppylang.std.builtins import nat

@guppy
def uncompute[n: nat](qs: array[qubit, n], more: array[qubit, 3]) -> None:
    spare = qubit()
    t(qs[0]); cx(qs[0], spare); h(spare)
    if measure(spare).read():
        z(qs[0])
    if int(n) * int(n) > int(n) + int(n) + int(n) + int(n):
        s(more[0])
"""


@pytest.mark.weekly
def test_a_width_that_is_too_large_to_prove_is_tried_on_a_random_input(project, monkeypatch):
    # As for feed-forward whose measurements can't be deferred, which takes a much larger program.
    monkeypatch.setattr(proving, "_equivalence", lambda *_, **__: Equivalence(obstacle="Results steer it."))
    project.program(MEASURED, "lib.py")
    commit_all(project.folder)
    project.edit("lib.py", "z(qs[0])", "s(qs[0]); s(qs[0])")
    output = project.shotgate("diff", "--check").output
    assert "Proved the same on every input, at n=1, 2, 3, 4.\n  Not proved at n=7," in output
    project.edit("lib.py", "    s(more[0])", "    t(more[0])")
    assert "With n=7: On input" in project.shotgate("diff").output


def changed(project):
    with checked_out("HEAD", project.folder) as revision:
        found, _ = changed_functions([], revision)
    return [(change.function.name, bool(change.old), bool(change.new), bool(change.problem)) for change in found]


def test_a_comment_changes_nothing_and_a_moved_function_is_compared(project):
    project.program(LIBRARY, "lib.py")
    project.program("@guppy\ndef lone(q: qubit) -> None:\n    x(q)", "one.py")
    commit_all(project.folder)
    project.edit("lib.py", "    y(q)", '    "Flips it."\n\n    y(q)  # With a phase.')
    result = project.shotgate("diff", "--check")
    assert (result.code, "No Guppy function changed" in result.output) == (0, True)
    Path("one.py").rename("two.py")
    assert changed(project) == [("lone", True, True, False)]


def test_a_file_that_no_longer_parses_has_not_had_its_functions_removed(project):
    project.program("@guppy\ndef f(q: qubit) -> None:\n    x(q)", "lib.py")
    commit_all(project.folder)
    project.edit("lib.py", "    x(q)", "    x(q")
    assert project.shotgate("diff").code == 0
    result = project.shotgate("diff", "--check")
    assert (result.code, "UNKNOWN f at lib.py:3" in result.output) == (1, True)


def test_mistakes_in_the_command_are_errors(project):
    assert "diff needs a git repository" in project.shotgate("diff").output
    commit_all(project.folder)
    assert "REF names `nowhere`" in project.shotgate("diff", "nowhere").output
    assert "There is no file or folder lib" in project.shotgate("diff", "--source", "lib").output
    assert project.shotgate("diff", "--check").code == 2


@pytest.mark.slow
def test_a_gate_lists_the_changed_functions_that_no_test_covers(project):
    project.program("@guppy\ndef main(q: qubit) -> None:\n    x(q)\n@guppy\ndef other(q: qubit) -> None:\n    y(q)")
    project.suite({"assertions": [{"type": "unitary", "expected": [[0, 1], [1, 0]]}]})
    commit_all(project.folder)
    project.edit("suites/prog.py", "    x(q)", "    h(q); z(q); h(q)")
    project.edit("suites/prog.py", "    y(q)", "    z(q)")
    result = project.shotgate("run", "--base", "HEAD", "--functions", "--markdown", "r.md")
    assert (result.code, [function["name"] for function in result.report["functions"]]) == (0, ["other"])
    assert "1 changed function that no test covers on all inputs: 1 differs." in Path("r.md").read_text()
