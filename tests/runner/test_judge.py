import json

import pytest
from hugr.qsystem.result import QsysResult

from tests.support import BELL, HALVES, only, tvd

EXPECTED = {"0011": 0.5, "1100": 0.5}
CLEAN = "outcome,count\n0011,1510\n1100,1490\n"


def judge(project, name, content, *assertions, options=(), **settings):
    project.program(BELL)
    project.suite({**settings, "assertions": list(assertions) or [tvd(EXPECTED)]})
    project.write(name, content if isinstance(content, bytes) else content.encode())
    return project.shotgate("judge", "suites", "--test", "t", "--results", name, *options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "0011,1510\n1100,1490"),
        ("c.csv", "Shots,3000\n0011,1510\n1100,1490"),
        ("c.csv", "outcome,count\n-,-\n0011,1510\n1100,1490"),
        ("c.csv", "\ufeffRun 7, Tuesday;\r\n;\r\nBitstring;Shots\r\n1100;1490\r\n\r\n0011;1510\r\n;\r\n"),
        ("c.csv", 'sep=,\ncount,state,share\n1510,"=""0011""",0.503\n1490,\'1100,0.497\n'),
        ("c.csv", ",outcome,count\n0,0011,1510.0\n1,1100,1490.0\n"),
        ("c.tsv", "outcome\tcount\n0011\t1510\n1100\t1490\nTotal\t3000\n"),
        ("c.json", '{"1100": 1490, "0011": 1510}'),
        ("c.json", '{"counts": {"(0, 0, 1, 1)": 1510, "(1, 1, 0, 0)": 1490}}'),
    ],
)
def test_counts_as_people_save_them(project, name, content):
    clean = judge(project, "clean.csv", CLEAN)
    assert clean.code == 0
    assert judge(project, name, content).report == clean.report


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("0011", "11"),
            "c.csv:2: `11` has fewer than 4 bits. A spreadsheet may have dropped its leading zeros.",
        ),
        (CLEAN.replace("0011", "1.1E+11"), "c.csv:2: `1.1E+11` looks like a bit string that a spreadsheet turned"),
        (CLEAN.replace("1510", '"1,510"'), "c.csv:2: The count of `0011` is `1,510`"),
        (CLEAN.replace("1510", "1.510"), "c.csv:2: The count of `0011` is `1.510`"),
        (CLEAN.replace("1510", "1,510"), "c.csv:2: This row doesn't hold just one outcome"),
        (CLEAN.replace("1510", ""), "c.csv:2: The count of `0011` is ``"),
        (CLEAN.replace("1100", "0011"), "c.csv:3: The outcome `0011` is also on line 2."),
        ("1510,0011\n1490,1100", "c.csv:1: The count of `1510` is `0011`"),
        ("outcome,count\n", "c.csv holds no shots."),
        (CLEAN.encode("utf-16"), "c.csv is not UTF-8 text."),
    ],
)
def test_ambiguous_counts_are_refused(project, content, message):
    assert message in judge(project, "c.csv", content).error


def test_too_few_shots_say_how_many_more(project):
    result = judge(project, "c.json", '{"0011": 52, "1100": 48}')
    assert (result.code, result.check["verdict"]) == (1, "inconclusive")
    assert f"({result.check['shots_needed'] - 100:,} more)" in result.output


@pytest.mark.parametrize("wrap", [lambda shots: shots, lambda shots: {"data": {"attributes": {"results": shots}}}])
def test_sorted_per_shot_results_as_hugr_and_nexus_hold_them(project, wrap):
    shots = [[("n", 3), ("m10", bit), ("m2", [1, 0])] for bit in [0] * 1500 + [1] * 1500] + [[("exit: no", 2)]] * 1000
    content = json.dumps(wrap([shot.entries for shot in QsysResult(shots).results]))
    assertions = [tvd({"10 0 3": 0.375, "10 1 3": 0.375, "exit": 0.25}), only("3", outputs="n", given={"m10": 1})]
    assert judge(project, "shots.json", content, *assertions).verdicts == ["pass", "pass"]


def test_bases_panics_and_budgets(project):
    noisy = '{"00": 4900, "11": 4900, "01": 100, "10": 100}'
    assertions = only("00", "11"), tvd(HALVES, basis="X")
    settings = {"noise": {"p_meas": 0.015}}
    assert judge(project, "c.json", noisy, *assertions, **settings).verdicts == ["fail", "skipped"]
    project.shotgate("calibrate", "--shots", 5000)
    assert judge(project, "c.json", noisy, *assertions, **settings, options=["--noise"]).verdicts == ["pass", "skipped"]
    assert "No check ran." in judge(project, "c.json", noisy, *assertions, options=["--basis", "y"]).error
    assert "panicked" in judge(project, "c.json", '{"0011": 9000, "panic": 1}').error
