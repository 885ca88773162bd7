"""Decoding on the host: in both passes, in sweeps, in `judge` and in `export`."""

import itertools
import json
import math

import numpy as np
import pytest
import stim

from shotgate import ShotgateError
from shotgate._backends.detectors import _error_model
from shotgate._reading.row_independence import RowIndependence
from tests.support import ROOT, only, tvd

SURFACE = {
    "program": f"{ROOT}/examples/surface_code/surface.py:memory",
    "decode": {"with": "pymatching", "detectors": "det", "observables": "obs"},
    "outputs": ["logical"],
}
# Three results that should be 0, each misread on its own.
VOTES = """
import time
import numpy as np

@guppy
def main() -> None:
    m = collect_measurements(measure_array(array(qubit() for _ in range(3))))
    output("m", array(m[0], m[1], m[2]))
    output("det", array(m[0] ^ m[1], m[1] ^ m[2]))
    output("obs", m[0])

@guppy
def unfixed() -> None:
    a, b = qubit(), qubit()
    h(b)
    first = measure(a).read()
    second = measure(b).read()
    output("det", array(first, second))
    output("obs", first)

def majority(m):
    return {"logical": m.sum(axis=1) > 1}

def first(m):
    return {"logical": m[:, 0]}

def raises(m):
    raise KeyError("table")

def one_row(m):
    return {"logical": np.zeros(2, bool)}

def broadcast(m):
    return {"logical": m[:, :1] ^ m[:, 0]}

def overwrites(m):
    return {"m": m}

def unknown(syndrome):
    return {"logical": syndrome}

def hangs(m):
    time.sleep(600)
"""
MAJORITY = {"decode": "prog.py:majority", "outputs": ["logical"]}


def outvoted(p):
    return 3 * p * p * (1 - p) + p**3


@pytest.mark.slow
def test_a_function_decodes_in_both_passes_and_in_sweeps(project):
    project.program(VOTES)
    noisy = {"noise": {"p_meas": 0.1}, "assertions": [only("0", faults=1, noisy={"max_leakage": 0.03})]}
    project.suite(
        {"name": "majority", **MAJORITY, **noisy},
        {"name": "first", **MAJORITY, **noisy, "decode": "prog.py:first"},
        {"name": "matching", **SURFACE, **noisy, "program": "prog.py:main"},
    )
    result = project.shotgate("run", "--limits-only")
    assert result.verdicts == ["pass", "fail", "pass"] * 2
    assert [row["value"] for row in result.report["checks"][3:]] == pytest.approx([outvoted(0.1), 0.1, outvoted(0.1)])


@pytest.mark.slow
def test_a_decoder_that_goes_wrong_is_an_error_that_names_it(project):
    expected = {
        "raises": "`prog.py:raises` raised KeyError",
        "one_row": "`prog.py:one_row` returns `logical` with the shape (2,)",
        "broadcast": "`prog.py:broadcast` returns other tags, widths or types",
        "overwrites": "`m`",
        "unknown": "`prog.py:unknown` takes `syndrome`",
        "hangs": "`prog.py:hangs`",
    }
    project.program(VOTES)
    tests = ({"name": name, "decode": f"prog.py:{name}", "timeout": 5 if name == "hangs" else 300} for name in expected)
    project.suite(*(test | {"outputs": ["logical"], "assertions": [only("0", faults=1)]} for test in tests))
    result = project.shotgate("run")
    assert set(result.verdicts) == {"error"}
    assert {each["test"] for each in result.report["errors"] if expected[each["test"]] in each["message"]} == {
        *expected
    }


@pytest.mark.slow
def test_a_decoder_is_part_of_a_budget_and_decodes_recorded_shots(project):
    project.gate(VOTES, only("0"), **MAJORITY)
    assert project.shotgate("calibrate").code == 0
    shots = [[["m", [0, 1, 0]]]] * 1000
    project.write("shots.json", json.dumps(shots))
    judge = ("judge", "suites", "--test", "t", "--results", "shots.json")
    assert project.shotgate(*judge).verdicts == ["pass"]
    project.edit("suites/prog.py", "sum(axis=1) > 1", "sum(axis=1) > 0")
    assert project.shotgate(*judge).verdicts == ["fail"]
    assert "decode" in project.shotgate("run", "--noise").error


@pytest.mark.slow
def test_recorded_shots_are_decoded_in_the_basis_that_they_were_measured_in(project):
    # A repetition code of three parities. The stray Z flips the first in X, and with it a detector and the observable.
    source = """
    @guppy
    def parity(stray: bool) -> bool:
        a, b = qubit(), qubit()
        h(a); cx(a, b)
        if stray:
            z(a)
        return measure(a).read() ^ measure(b).read()

    @guppy
    def main() -> None:
        first, second, third = parity(True), parity(False), parity(False)
        output("det", array(first ^ second, second ^ third))
        output("obs", first)
    """
    project.program(source)
    project.suite({**SURFACE, "program": "prog.py:main", "assertions": [only("0", basis="X")]})
    judge, verdicts = ("judge", "suites", "--test", "t", "--results", "shots.json", "--basis", "X"), []
    for observable in (0, 1):
        project.write("shots.json", json.dumps([[["det", [1, 0]], ["obs", observable]]] * 1000))
        verdicts += project.shotgate(*judge).verdicts
    assert verdicts == ["pass", "fail"]


def test_a_recorded_number_that_is_0_or_1_stays_a_number(project):
    source = """
    @guppy
    def main() -> None:
        output("n", int(measure(qubit()).read()))

    def doubled(n):
        return {"large": n + n > 1}
    """
    project.program(source)
    project.suite({"decode": "prog.py:doubled", "outputs": ["large"], "assertions": [only("0")]})
    project.write("shots.json", json.dumps([[["n", 1]]] * 1000))
    assert project.shotgate("judge", "suites", "--test", "t", "--results", "shots.json").verdicts == ["fail"]


@pytest.mark.slow
@pytest.mark.parametrize(("truth", "verdict"), [(3e-9, "pass"), (2e-7, "fail")])
def test_a_limit_of_1e_8_is_decided_by_sampling(project, truth, verdict):
    rate = math.sqrt(truth / 3)
    check = only("0", noisy={"max_leakage": 1e-8})
    result = project.gate(VOTES, check, **MAJORITY, noise={"p_meas": rate}, method="sampled", options=["--limits-only"])
    row = result.report["checks"][1]
    assert (row["verdict"], row["method"]) == (verdict, "sampled")
    assert row["interval"][0] <= outvoted(rate) <= row["interval"][1]


def test_a_detector_that_is_not_fixed_is_named_with_its_line(project):
    error = project.gate(VOTES, only("0"), **SURFACE | {"program": "prog.py:unfixed"}).error
    assert error.startswith("suites/prog.py:17: Detector 1 of `det` isn't fixed without noise")


@pytest.mark.weekly
def test_a_hook_halves_the_distance_and_names_its_lines(project):
    checks, noise = [only("0", faults=2)], dict.fromkeys(("p_2q", "p_meas", "p_init"), 0.001)
    project.suite(
        {**SURFACE, "noise": noise, "args": {"d": 5}, "matrix": {"hook": [False, True]}, "assertions": checks}
    )
    result = project.shotgate("run")
    assert result.verdicts == ["pass", "fail"]
    assert "surface.py:3" in result.report["checks"][1]["witness"]


@pytest.mark.weekly
def test_rates_agree_with_selene_and_with_stim_on_the_exported_circuit(project):
    import pymatching

    test = {**SURFACE, "args": {"d": 3}, "noise": dict.fromkeys(("p_2q", "p_meas", "p_init"), 0.02)}
    test["assertions"] = [only("0")]
    project.suite({**test, "name": "bulk", "max_shots": 200_000}, {**test, "simulator": "stim", "max_shots": 3000})
    bulk, selene = project.shotgate("estimate", "--scale", 1, "--precision", 0.02).report["estimates"]
    project.shotgate("export", "suites", "--test", "t", "--stim", "code.stim")
    circuit = stim.Circuit.from_file("code.stim")
    events, flips = circuit.compile_detector_sampler(seed=1).sample(1_000_000, separate_observables=True)
    model = circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
    rate = (pymatching.Matching.from_detector_error_model(model).decode_batch(events) != flips).mean()
    assert bulk["interval"][0] < rate < bulk["interval"][1] < 1.1 * rate
    assert selene["interval"][0] < rate < selene["interval"][1] < 1.5 * rate


def test_one_fault_may_not_move_a_distribution_past_its_limit(project):
    source = """
    @guppy
    def main(turn: float) -> None:
        q, flag = qubit(), qubit()
        ry(q, angle(turn))
        output("flag", measure(flag).read())
        output("m", measure(q).read())
    """
    project.program(source)
    fields = {"outputs": ["m"], "given": {"flag": "0"}, "faults": 1, "allow": 0.01}
    rows = {"even": (0.5, 0.5), "tilted": (1 / 3, 0.75)}
    project.suite(
        *(
            {"name": name, "args": {"turn": turn}, "assertions": [tvd({"0": zero, "1": 1 - zero}, **fields)]}
            for name, (turn, zero) in rows.items()
        )
    )
    even, tilted = project.shotgate("run").report["checks"]
    assert (even["verdict"], tilted["verdict"], "takes the distance to 0.5" in tilted["witness"]) == (
        "pass",
        "fail",
        True,
    )


@pytest.mark.slow
def test_a_decoded_tag_stands_for_what_its_decoder_reads(project):
    source = """
    @guppy
    def main(bug: bool) -> None:
        a, b, c = qubit(), qubit(), qubit()
        h(a); cx(a, b); h(c)
        if bug:
            z(a)
        output("m", array(measure(a).read(), measure(b).read()))
        output("plus", measure(c).read())

    @guppy
    def returned() -> tuple[qubit, qubit]:
        a, b = qubit(), qubit()
        h(a); cx(a, b)
        return a, b

    def parity(m):
        return {"par": m[:, 0] ^ m[:, 1]}

    def of_returned(q0, q1):
        return {"par": q0 ^ q1}
    """
    project.program(source)
    alone = [only("0", basis=basis, outputs=["par"]) for basis in ("X", {"par": "X"}, {"par": "Y"})]
    checks = [only("00", basis="X", outputs=["par", "plus"]), *alone]
    project.suite(
        {"decode": "prog.py:parity", "matrix": {"bug": [False, True]}, "assertions": checks},
        {"name": "returned", "program": "prog.py:returned", "decode": "prog.py:of_returned", "assertions": alone},
    )
    result = project.shotgate("run")
    assert result.verdicts == ["pass"] * 3 + ["fail"] * 4 + ["pass"] * 3 + ["fail"]
    assert not result.report["warnings"]


@pytest.mark.slow
def test_an_observable_must_be_logical_and_a_raised_detector_is_pointed_out(project):
    source = """
    def code(kind: str):
        @guppy.comptime
        def main() -> None:
            qubits = [qubit() for _ in range(3)]
            if kind == "stray":
                x(qubits[1])
            m = [measure(q).read() for q in qubits]
            output("det", array(m[0] ^ m[1], m[1] ^ m[2]))
            output("obs", False if kind == "constant" else m[0] ^ m[2] if kind == "stabilizer" else m[0])

        return main
    """
    project.program(source)
    kinds = {"kind": ["constant", "stabilizer", "stray"]}
    project.suite({**SURFACE, "program": "prog.py:code", "matrix": kinds, "assertions": [only("0", faults=1)]})
    result = project.shotgate("run")
    assert result.verdicts == ["error", "error", "pass"]
    constant, stabilizer = (error["message"] for error in result.report["errors"])
    assert constant.startswith("No undetected fault can flip observable 0 of `obs`, as it is a constant.")
    assert "the detectors determine it" in stabilizer
    [warning] = result.report["warnings"]
    assert "detectors 0, 1 of `det` are 1 without noise" in warning["message"]


def test_matching_refuses_errors_that_it_would_ignore():
    circuit = stim.Circuit("X_ERROR(0.1) 0\nM 0" + "\nDETECTOR rec[-1]" * 3)
    with pytest.raises(ShotgateError, match=r"^The decoder `pymatching` can't decode this circuit"):
        _error_model("pymatching", circuit)
    assert _error_model("hypergraph_union_find", circuit).num_errors == 1


def coin_for_ties(m):
    return (m.sum(axis=1) > 2) | ((m.sum(axis=1) == 2) & (np.random.default_rng(1).random(len(m)) < 0.5))


@pytest.mark.parametrize(
    ("function", "rows", "changed"),
    [
        (lambda m: m.sum(axis=1) > 2, slice(None), None),
        (lambda m: m @ np.linspace(0.1, 0.7, 4, dtype=np.float32), slice(None), None),
        (lambda m: m.sum(axis=1) > len(m) / 2, slice(None), "logical"),
        (lambda m: m.sum(axis=1) > len(m) / 2, slice(15, 16), "logical"),
        (lambda m: m[:, 0] > m[:, 0].mean(), slice(None), "logical"),
        (lambda m: m[:, 0] ^ np.roll(m[:, 0], 1), slice(None), "logical"),
        (coin_for_ties, slice(3, 4), "logical"),
    ],
)
def test_an_answer_that_depends_on_the_batch_is_noticed(function, rows, changed):
    def decode(tags, count):
        return {"logical": function(tags["m"]).reshape(count, -1)}

    tags = {"m": np.array(list(itertools.product([False, True], repeat=4)))[rows]}
    count = len(tags["m"])
    assert RowIndependence(decode).changed_tag(tags, decode(tags, count), count) == changed


@pytest.mark.weekly
def test_every_record_is_decoded_under_every_fault_where_that_is_cheap(project):
    source = """
    import numpy as np

    @guppy
    def main() -> None:
        coins = array(qubit() for _ in range(16))
        for i in range(16):
            h(coins[i])
        output("r", collect_measurements(measure_array(coins)))
        output("m", collect_measurements(measure_array(array(qubit() for _ in range(3)))))

    def sound(r, m):
        return {"logical": m.sum(axis=1) > 1}

    def hole(r, m):
        return {"logical": np.where(r.all(axis=1), m.any(axis=1), m.sum(axis=1) > 1)}

    def by_len(r, m):
        return {"logical": m.sum(axis=1) > len(m) / 2}
    """
    project.program(source)
    test = {"outputs": ["logical"], "assertions": [only("0", faults=1)]}
    project.suite(*({"name": name, "decode": f"prog.py:{name}", **test} for name in ("sound", "hole", "by_len")))
    result = project.shotgate("run")
    assert result.verdicts == ["pass", "fail", "error"]
    assert result.report["checks"][0]["method"] == "exact"
    assert "`prog.py:by_len` gives the same shot different values of `logical`" in result.error
