"""The generated mutants that only faults reveal."""

import ast
from dataclasses import replace

import pytest

from shotgate._authoring.dormant_branches import has_dormant_branch
from shotgate._engine.passes import ideal_pass
from shotgate._engine.programs import Build, ProgramKey
from shotgate._model.basis import Basis
from shotgate._mutation.campaign import attempt
from shotgate._mutation.generated import GeneratedBug, is_blind_to_gates, list_mutations
from shotgate._mutation.operators import edits
from shotgate._mutation.rewriting import Generated, mutated
from shotgate._sources.guppy.syntax import Gate, UserFunction
from shotgate._stats.sequential import Verdict
from shotgate._suite.entries import load_yaml_suite
from tests.faults import programs
from tests.faults.building import built, judged, suite_test
from tests.support import ROOT

SOURCE = """
def f():
    h(a)
    cx(a, b)
    cx(a, c)
    h(b)
    h(b)
    while retry:
        x(a)
        h(c)
    if flagged:
        exit("flagged")
"""


def test_only_neighbours_that_share_a_qubit_are_swapped():
    def lookup(name):
        return Gate(name.id) if name.id in ("h", "cx") else None

    function = UserFunction(ROOT / "f.py", "f", ast.parse(SOURCE).body[0], True, lookup)
    mutations = {edit.mutation.name: edit.mutation for edit in edits(function)}
    assert [name for name in mutations if ":reorder:" in name] == ["f.f:reorder:h(a)", "f.f:reorder:cx(a, b)"]
    assert {"f.f:drop-check:flagged", "f.f:drop-check:retry"} <= mutations.keys()
    assert "while retry and (not True):" in ast.unparse(
        mutated(function, Generated({mutations["f.f:drop-check:retry"]: 1}))
    )
    numbers = {mutations["f.f:reorder:h(a)"]: 1, mutations["f.f:reorder:cx(a, b)"]: 2}
    switched = ast.unparse(mutated(function, Generated(numbers, switched=True)))
    for number, expected in enumerate([["a", "ab", "ac"], ["ab", "a", "ac"], ["a", "ac", "ab"]]):
        calls = []
        names = {
            "a": "a",
            "b": "b",
            "c": "c",
            "flagged": False,
            "retry": False,
            "_shotgate_read_switch": lambda n=number: n,
        }
        exec(
            f"{switched}\nf()", names | dict.fromkeys(["h", "cx"], lambda *qubits, to=calls: to.append("".join(qubits)))
        )
        assert calls[:3] == expected


def test_swapping_two_gates_that_commute_is_caught():
    name = "steane.encode:reorder:cx(block[0], block[6])"
    [test] = load_yaml_suite(ROOT / "examples/fault_tolerance/steane.yaml").tests
    [mutation] = [each for each in list_mutations(test) if each.name == name]
    assert not is_blind_to_gates(test)
    assert attempt(GeneratedBug(mutation), ideal_pass(Build(test=test))).caught_by == [test.assertions[0].name]


def test_deleting_a_correction_is_caught():
    test = suite_test("corrected", {"type": "allowed_states", "states": ["0"], "faults": 1})
    [mutation] = [each for each in list_mutations(test) if each.name.endswith(":delete:x(data)")]
    assert judged("corrected", {}, {"type": "allowed_states", "states": ["0"], "faults": 1}).verdict is Verdict.PASS
    assert attempt(GeneratedBug(mutation), ideal_pass(Build(test=test))).caught


@pytest.mark.parametrize(
    ("kind", "dormant"), [(programs.OPENED, True), (programs.EXITS, True), (programs.SAFE_TOSSES, False)]
)
def test_a_branch_is_dormant_if_only_a_fault_takes_it(kind, dormant):
    test = suite_test("gadget", {"type": "allowed_states", "states": ["0"]})
    program = replace(built("gadget"), arguments={"kind": kind})
    assert has_dormant_branch(Build(test=test, programs={ProgramKey(Basis()): program})) == dormant
