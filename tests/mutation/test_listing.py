"""Which mutants there are. Nothing here is built."""

import subprocess

import pytest

from tests.support import only

LIBRARY = """
@guppy
def entangle(qs: array[qubit, 2]) -> None:
    for i in range(1):
        cx(qs[i], qs[i + 1])

@guppy
def unused(q: qubit) -> None:
    y(q)
"""
PROGRAM = """
from library import entangle

@guppy
def main() -> array[qubit, 2]:
    qs = array(qubit(), qubit())
    ry(qs[0], pi / 3)
    entangle(qs)
    a = qubit()
    h(a)  # shotgate: no-mutate
    if measure(a):
        s(qs[1])
    return qs
"""
INDIRECT = """
def make(rotate=rz, *, entangle=cx):
    @guppy.comptime
    def gadget(a: qubit, b: qubit) -> None:
        entangle(a, b)
        rotate(b, angle(0.3))
    return gadget

class Mixer:
    def apply(self, q):
        h(q)
    def never_named(self, q):
        y(q)

def twice(gate, q):
    gate(q)

def hidden(q):
    sdg(q)

@guppy.comptime
def main() -> tuple[qubit, qubit]:
    a, b = qubit(), qubit()
    make()(a, b)
    Mixer().apply(a)
    twice(t, b)
    globals()["hidden"](a)
    return a, b
"""


@pytest.fixture
def layered(project):
    project.program(LIBRARY, "suites/library.py")
    project.program(PROGRAM)
    project.suite({"assertions": [only("00", "11")]})
    return project


def listed(project, *options):
    return [line.split(": ", 1)[1] for line in project.shotgate("mutate", "--list", *options).output.splitlines()]


def test_every_operator_across_files_and_nothing_else(layered):
    names = listed(layered)
    assert {name.split(":")[1] for name in names} == {
        *("delete", "use-cz", "use-rx", "use-sdg", "swap", "negate-angle", "halve-angle", "shift-angle"),
        *(f"insert-{gate}{operand}" for gate in "xzs" for operand in ("", "-0", "-1")),
        *("drop-correction", "invert-correction", "start-late", "stop-early", "stop-late", "delete-call"),
    }
    assert {name.split(":")[0] for name in names} == {"library.entangle", "prog.main"}
    assert not [name for name in names if name.endswith("h(a)")]
    layered.edit("suites/prog.py", "    qs = array", "    # moved down\n    qs = array")
    assert listed(layered) == names


def test_the_cap_takes_a_seeded_sample(layered):
    first, again, other = (listed(layered, "--max-mutants", 6, "--seed", seed) for seed in (1, 1, 2))
    assert (len(first), first) == (6, again)
    assert first != other


def test_only_keeps_to_files_and_folders(layered, capsys):
    assert {name.split(":")[0] for name in listed(layered, "--only", "suites/library.py")} == {"library.entangle"}
    assert listed(layered, "--only", "suites") == listed(layered)
    assert listed(layered, "--only", "suites/suite.yaml") == []
    assert "No test reaches anything to mutate in suites/suite.yaml" in capsys.readouterr().err
    assert layered.shotgate("mutate", "--list", "--only", "nowhere").code == 2


def test_diff_keeps_changed_lines(layered):
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm start"):
        subprocess.run(["git", *command.split()], check=True)
    assert "There are no mutants to score." in layered.shotgate("mutate", "--diff", "HEAD", "--min-score", 0.5).error
    layered.edit("suites/prog.py", "s(qs[1])", "t(qs[1])")
    assert {name.rpartition(":")[2] for name in listed(layered, "--diff", "HEAD")} == {"t(qs[1])"}
    assert "git couldn't compare" in layered.shotgate("mutate", "--diff", "nowhere").error


def test_gates_in_parameters_factories_and_methods_are_reached_and_the_rest_is_named(project, capsys):
    project.program(INDIRECT)
    project.suite({"assertions": [only("00")]})
    assert {name for name in listed(project) if ":delete:" in name} == {
        *("prog.make.gadget:delete:entangle(a, b)", "prog.make.gadget:delete:rotate(b, angle(0.3))"),
        *("prog.Mixer.apply:delete:h(q)", "prog.twice:delete:gate(q)"),
    }
    warnings = capsys.readouterr().err
    assert (warnings.count("can't be mutated"), warnings.count("`hidden` runs while `t` is compiled")) == (1, 1)
