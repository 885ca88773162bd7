"""Circuits and results as Quantinuum's H-series has them."""

import json

import pytest

from tests.support import only

HEADER = 'OPENQASM 2.0; include "hqslib1.inc"; qreg q[3]; creg m[1]; creg c[2];\n'
COUNTED = {"assertions": [{"type": "resources", "max_hqc": 100, "shots": 100}]}


def test_native_couplings_are_one_gate_and_every_branch_is_billed(project):
    ending = "measure q[0] -> c[0]; measure q[1] -> c[1];"
    gates = {"zz": "ZZ", "rzz": "RZZ(pi/2)", "rxx": "rxx(0.3)"}
    for name, gate in gates.items():
        project.write(f"suites/{name}.qasm", HEADER + f"U1q(0.3,0.1) q[0]; {gate} q[0],q[1];\n" * 3 + ending)
    rarely = "U1q(0.2,0) q[2]; measure q[2] -> m[0];\n" + "if (m==1) U1q(0.3,0.1) q[0]; if (m==1) ZZ q[0],q[1];\n" * 3
    project.write("suites/rarely.qasm", HEADER + rarely + ending)
    project.suite(*({"name": name, "program": f"{name}.qasm", **COUNTED} for name in (*gates, "rarely")))
    zz, rzz, rxx, rare = project.shotgate("run").report["checks"]
    assert [row["counts"]["two_qubit_gates"][1] for row in (zz, rzz, rxx, rare)] == [3] * 4
    assert zz["price"][1] == rzz["price"][1] < rare["price"][1]


def test_results_with_bit_0_on_the_right(project):
    project.write("suites/flip.qasm", HEADER + "x q[0]; measure q[0] -> c[0]; measure q[1] -> c[1];")
    project.suite({"program": "flip.qasm", "outputs": ["c"], "assertions": [only("10")]})
    project.write("job.json", json.dumps({"c": ["01"] * 1000, "m": ["0"] * 1000}))
    judge = ("judge", "suites", "--test", "t", "--results", "job.json")
    wrong = project.shotgate(*judge)
    assert (wrong.code, "--bit-order right" in wrong.output) == (1, True)
    assert project.shotgate(*judge, "--bit-order", "right").code == 0


@pytest.mark.parametrize(("count", "outcome"), [("6.580E+03", "6,580 shots"), ("6.58E+03", "round")])
def test_a_spreadsheets_count_is_read_only_if_it_is_exact(project, count, outcome):
    project.write("suites/flip.qasm", HEADER + "measure q[0] -> c[0];")
    project.suite({"program": "flip.qasm", "assertions": [only("00", allow=1e-5, detect=2e-5)]})
    project.write("counts.csv", f"outcome,count\n00,{count}\n")
    assert outcome in project.shotgate("judge", "suites", "--test", "t", "--results", "counts.csv").output
