"""Each mistake in a suite, with its line and its whole message."""

import resource

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shotgate._suite.entries import load_yaml_suite
from tests.support import BELL, HALVES, only, tvd

SUITE = """\
tests:
  - name: t
    program: prog.py:main
    qubits: 2
    assertions:
      - type: distribution_tvd
        expected:
          00: 0.5
          11: 0.5
"""
ASSERTION = SUITE[SUITE.index("      - type") :]
MISTAKES = [
    ("qubits: 2", "qbits: 2", "4: Unknown key `qbits`. Did you mean `qubits`?"),
    ("qubits: 2", "endian: {a: middle}", "4: `a` can't be `middle`. It should be 'big' or 'little'."),
    ("qubits: 2", "for_all: {n: {min: 3, max: 2}}", "4: `min` is above `max`, so nothing would be tried. Swap them."),
    ("expected:", "expect:", "7: Unknown key `expect`. Did you mean `expected`?"),
    (
        "11: 0.5",
        "11: 0.5\n  - type: mean",
        "10: This is an assertion, where a test should be. Indent it under `assertions:`.",
    ),
    ("tests:", "test:", "1: Unknown key `test`. Did you mean `tests`?"),
    ("_tvd", "_tdv", "6: Unknown assertion type `distribution_tdv`. Did you mean `distribution_tvd`?"),
    ("11: 0.5", "00: 0.5", "9: Duplicate key `00`; it is also on line 8. Keep one."),
    (
        "11: 0.5",
        "11: 0.4",
        "7: These probabilities sum to 0.9, not 1. List every outcome; the sum may be off by 0.005 at most.",
    ),
    ("11: 0.5", "11: 0,5", "9: `0,5` is not a number. Write it like 0.25, 1e-3 or 1/3."),
    ("11: 0.5", "11: -0.5", "9: `11` can't be `-0.5`. It should be greater than or equal to 0."),
    ("qubits: 2", "qubits: 2.500", "4: `2.500` is not a whole number. Write it like 16000, with no separators."),
    ("qubits: 2", "timeout:", "4: `timeout` has no value. Give it one, or remove it."),
    ("qubits: 2", "noise: {p_1q: 1.5}", "4: `p_1q` can't be `1.5`. It should be less than or equal to 1."),
    ("qubits: 2", "noise: {p1q: 0.1}", "4: Unknown key `p1q`. Did you mean `p_1q`?"),
    (
        "qubits: 2",
        "noise: helius",
        "4: `noise` is a mapping of rates, a preset's name, file.py:name, or `false`. Did you mean `helios`?",
    ),
    ("qubits: 2", "method: fast", "4: `method` can't be `fast`. It should be 'auto', 'sampled' or 'exact'."),
    ("qubits: 2", "matrix: {n: []}", "4: This matrix has 0 combinations. Give it from 1 to 10,000."),
    (
        "qubits: 2",
        "qubits: 31\n    simulator: quest",
        "4: 31 qubits are more than the limit of 30 on quest. Test a smaller instance. "
        "Only Clifford programs, on stim, can be large. At any width, `equivalent` and `resources` work, and so do "
        "`observable` and `expectation_value` on a shallow circuit.",
    ),
    (
        "    qubits",
        "\tqubits",
        "4: This is not valid YAML: found a tab character that violates indentation. "
        "It is inside something that began on line 3. Indent with spaces, not tabs.",
    ),
    ("    qubits: 2", "<<<<<<< HEAD", "4: This file has merge-conflict markers. Finish the merge."),
    (
        "prog.py",
        "prgo.py",
        "3: There is no file suites/prgo.py. The path is relative to the suite file. Did you mean `prog.py`?",
    ),
    (
        "prog.py:main",
        "prog.py",
        "3: `prog.py` doesn't name a program. Write it as file.py:function or package.module:function.",
    ),
    (ASSERTION, "", "5: The test `t` has no assertions, so it would check nothing. Add one under `assertions:`."),
    (SUITE, "# to do\n", "1: This file has no tests. List them under `tests:`."),
    (SUITE, SUITE + "---\n" + SUITE, "11: This file holds a second YAML document. Keep one to a file."),
    (
        "11: 0.5",
        "11: 0.5\n        allow: 0.1\n        detect: 0.1",
        "11: allow (0.1) must be below detect (0.1). Lower allow or raise detect. "
        "The wider the gap, the fewer shots a verdict takes.",
    ),
    (
        "11: 0.5",
        "11: 0.5\n        allow: 0.1\n        max_distance: 0.1",
        "10: `max_distance` and `allow` say the same thing. Keep one.",
    ),
    (
        "11: 0.5",
        "11: 0.5\n        max_distance: 0.99",
        "6: Nothing could fail this check: detect is 1.05, and no distance is above 1. Tighten it, or remove it.",
    ),
    (
        ASSERTION,
        "      - {type: state_probability, state: 00, min: 0}\n",
        "6: Nothing could fail this check: its bounds allow every value from 0 to 1. Tighten it, or remove it.",
    ),
    (
        ASSERTION,
        "      - {type: state_probability, state: 00, equals: 0.5, detect: 0.6}\n",
        "6: Nothing could fail this check: no program can be at distance 0.6 (detect). Tighten it, or remove it.",
    ),
    ("11: 0.5", "11: 0.5\n        basis: H", "10: `H` is not a basis. Use Z, X, Y, or one of them for each qubit."),
    (
        "11: 0.5",
        "11: 0.5\n        when: {n: 1}",
        "10: No combination of the matrix meets this `when`, so it would never apply. "
        "Write it like {argument: value}, with values from `matrix`.",
    ),
    (
        ASSERTION,
        "      - {type: differential, against: t}\n",
        "6: `against` must name another test in this run, and `t` doesn't. Include the suite that holds it.",
    ),
    (
        "11: 0.5",
        "11: 0.5\n    mutants:\n      - {name: m, replace: h(a)}",
        '11: A mutant has either `replace` and `with`, or `program`. To delete text, use `with: ""`.',
    ),
    ("qubits: 2", "args: " + "[" * 40 + "]" * 40, "4: This nests deeper than the limit of 32 levels. Flatten it."),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[message[:40] for _, _, message in MISTAKES])
def test_mistake(project, old, new, message):
    project.program(BELL)
    project.write("suites/s.yaml", SUITE.replace(old, new))
    assert project.shotgate("run").error == f"suites/s.yaml:{message}"


def test_the_terminal_shows_the_place_the_text_and_the_help(project):
    project.program(BELL)
    project.write("suites/s.yaml", SUITE.replace("qubits", "qbits"))
    result = project.shotgate("validate")
    assert result.code == 2
    assert (
        "ERROR suites/s.yaml:4\n  Unknown key `qbits`.\n  4 |     qbits: 2\n  Help: Did you mean `qubits`?\n"
        in result.output
    )


def test_no_tests_found_or_selected(project):
    assert "No tests found: there is no file or folder suites." in project.shotgate("run").error
    project.program(BELL)
    assert "No tests found: suites holds no suite files." in project.shotgate("run").error
    project.suite({"assertions": [only("00", "11", basis="X")]})
    assert "No tests selected." in project.shotgate("run", "-k", "other").error
    assert "No tests selected. Remove --z-only." in project.shotgate("run", "--z-only").error


def test_one_broken_test_doesnt_stop_the_others(project):
    project.program(BELL)
    good = {"assertions": [tvd(HALVES)]}
    project.suite(good | {"name": "typo", "qbits": 2}, good | {"name": "lost", "program": "prog.py:mian"}, good, good)
    result = project.shotgate("run", "--junit", "report.xml")
    assert (result.code, result.verdicts) == (2, ["error", "pass"])
    assert len(result.report["errors"]) == 3
    assert "The test name `t` is also used at suites/suite.yaml:" in result.output
    assert (project.folder / "report.xml").read_text().count("<error ") == 4


def test_validate_sees_a_missing_function_a_stale_mutant_and_a_hopeless_check(project):
    project.program(BELL)
    stale = {"name": "m", "replace": "h(c)", "with": "pass"}
    project.suite(
        {"program": "prog.py:mian", "assertions": [tvd(HALVES, allow=0.01, detect=0.012)], "mutants": [stale]}
    )
    output = project.shotgate("validate").output
    assert "`mian` is not defined in prog.py." in output
    assert "`h(c)` occurs 0 times" in output
    assert "can't be expected to decide in 16,000 shots" in output
    assert "Set `max_shots: " in output


def test_an_alias_bomb_is_refused_within_a_gigabyte(project):
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    project.write("suites/s.yaml", "\n".join(["x-0: &a0 [boom]", *levels, "tests: *a11"]))
    done = project.python(
        "-m", "shotgate", "validate", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    )
    assert done.returncode == 2
    assert "more than the limit of 2,000,000 values" in done.stdout


def test_an_oversized_file_is_refused(project):
    project.write("suites/s.yaml", b"#" * (16 * 2**20 + 1))
    assert "larger than the limit of 16 MiB" in project.shotgate("run").error


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.integers(0, len(SUITE)), st.integers(0, 12), st.text("[]{}:-&*!|>'\"#%, \n\t01a<?é\0", max_size=6))
def test_a_damaged_suite_loads_or_gives_a_located_error(project, start, length, junk):
    project.program(BELL)
    loaded = load_yaml_suite(project.write("suites/s.yaml", (SUITE[:start] + junk + SUITE[start + length :]).encode()))
    assert loaded.tests or loaded.errors
    assert all(error.location.line >= 1 for error in loaded.errors)
