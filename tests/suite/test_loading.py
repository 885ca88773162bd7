import json

import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shotgate._authoring.writing import to_yaml
from shotgate._suite.entries import load_yaml_suite
from shotgate._suite.schema import suite_schema
from tests.support import BELL, HALVES, ROOT, only, tvd

SUITE = """\
x-shared: &shared {alpha: 1e-2, qubits: 9}
defaults:
  noise: helios
tests:
  - <<: *shared
    name: état de Bell
    program: mes programmes/état.py:main
    qubits: 3
    args: {bits: 010, n: 110, turn: 1/4, on: true, word: no, quoted: "7"}
    assertions:
      - type: distribution_tvd
        basis: x
        expected: {000: 1/3, 010: 0.333, 11 1: 3.34e-1}
"""
SAVED = {
    "plain": SUITE.encode(),
    "byte-order mark": SUITE.encode("utf-8-sig"),
    "crlf": SUITE.replace("\n", "\r\n").encode(),
    "utf-16": SUITE.replace("\n", "\r\n").encode("utf-16"),
    "trailing space": SUITE.replace("\n", "  \n").rstrip().encode(),
    "document markers": f"---\n{SUITE}---\n".encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_suite_reads_the_same_however_it_was_saved(project, saved):
    project.program(BELL, "mes programmes/état.py")
    [test] = load_yaml_suite(project.write("s.yml", SAVED[saved])).tests
    [assertion] = test.assertions
    assert (test.name, test.settings.qubits, assertion.alpha) == ("état de Bell", 3, 0.01)
    assert test.settings.args == {"bits": "010", "n": 110, "turn": 0.25, "on": True, "word": "no", "quoted": "7"}
    assert test.settings.noise.p_2q == pytest.approx(7.9e-4 * 5 / 4)
    assert (assertion.name, assertion.check.basis) == ("distribution_tvd-X", "X")
    assert assertion.check.expected == pytest.approx({"000": 0.3332, "010": 0.3329, "11 1": 0.3339}, abs=1e-4)


def test_a_legacy_encoding_is_named(project):
    [error] = load_yaml_suite(project.write("s.yaml", SUITE.encode("cp1252"))).errors
    assert (error.location.line, error.help) == (6, "Save it as UTF-8.")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.text("01", min_size=1, max_size=12), st.integers(1, 50), min_size=1, max_size=6))
def test_bit_strings_and_fractions_survive_unquoted_and_as_written(project, weights):
    project.program(BELL)
    total = sum(weights.values())
    shares = {key: weight / total for key, weight in weights.items()}
    typed = "{" + ", ".join(f"{key}: {weight}/{total}" for key, weight in weights.items()) + "}"
    written = to_yaml({"tests": [{"name": "t", "program": "prog.py:main", "assertions": [tvd(shares)]}]})
    for text in (
        f"tests: [{{name: t, program: 'prog.py:main', assertions: [{{type: distribution_tvd, expected: {typed}}}]}}]",
        written,
    ):
        [test] = load_yaml_suite(project.write("suites/s.yaml", text)).tests
        assert test.assertions[0].check.expected == pytest.approx(shares)


def test_a_matrix_makes_a_test_for_each_combination(project):
    project.program(BELL)
    assertions = [only("0", when={"a": 1}), only("1", when={"a": 2}), only("0", "1")]
    tests = load_yaml_suite(
        project.suite({"args": {"c": 0}, "matrix": {"a": [1, 2], "b": ["x", "y"]}, "assertions": assertions})
    ).tests
    assert [test.name for test in tests] == ["t[a=1,b=x]", "t[a=1,b=y]", "t[a=2,b=x]", "t[a=2,b=y]"]
    assert tests[2].settings.args == {"c": 0, "a": 2, "b": "x"}
    assert [(each.name, each.check.states) for each in tests[2].assertions] == [
        ("allowed_states-Z", ("1",)),
        ("allowed_states-Z-2", ("0", "1")),
    ]


def test_suite_alpha_bounds_the_whole_file(project):
    project.program(BELL)
    test = {"method": "sampled", "max_shots": 16_000, "assertions": [tvd(HALVES), only("00", "11")]}
    project.suite(test, test | {"name": "u", "noise": False}, suite_alpha=0.004)
    assert project.shotgate("calibrate", "--shots", 5000).code == 0
    assert project.shotgate("run", "--noise").report["false_failure_bound"] == pytest.approx(0.004)


def test_the_published_schema_is_current_and_useful():
    assert (ROOT / "docs/suite.schema.json").read_text() == suite_schema()
    validator = jsonschema.Draft202012Validator(json.loads(suite_schema()))
    for file in (ROOT / "suites").glob("*.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
        assert not validator.is_valid(yaml.safe_load(file.read_text().replace("qubits:", "qbits:")))
        assert not validator.is_valid(
            yaml.safe_load(file.read_text().replace("        type:", "        bases: X\n        type:"))
        )
