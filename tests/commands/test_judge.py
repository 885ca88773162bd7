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
        ("c.csv", "Job,1234,Qubits,4\n2025-01-05,Bell\nSeed,7\n0011,1510\n1100,1490"),
        ("c.csv", "2 qubit pairs\nTemperature,4\noutcome,count\n(bits),(shots)\n0011,1510\n1100,1490"),
        ("c.csv", "outcome,frequency,count\n0011,0.503,1510\n1100,0.497,1490"),
        ("c.csv", "outcome,count,shots\n0011,1510,1510\n1100,1490,1490"),
        ("c.csv", "outcome,decimal,count,result\n0011,3,1510,ok\n1100,12,1490,ok"),
        ("c.csv", ",state,shots,note\n0,0011,1510,leak?\n1,1100,1490,"),
        ("c.csv", "outcome,count,basis\n0011,1510,ZZZZ\n1100,1490,z"),
        ("c.csv", "basis,outcome,count\nZ,0011,1510\nZ,1100,1490\nTotal,,3000"),
        ("c.csv", "pattern,times\n0011,1510\n1100,1490"),
        ("c.json", '{"shots": 3000, "results": [], "counts": {"1100": 1490, "0011": 1510}}'),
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
        ("basis,outcome,count\nZ,0011,1510\nx,1100,1490", "c.csv:3: This row is in the X basis"),
        (f"Basis:,X\n{CLEAN}", "c.csv:1: This row is in the X basis, and the shots are being judged in Z."),
        (CLEAN.encode("utf-16"), "c.csv is not UTF-8 text."),
    ],
)
def test_ambiguous_counts_are_refused(project, content, message):
    assert message in judge(project, "c.csv", content).error


ROWS = "00,5000\n11,5000\n"
COUNTS = '{"00": 5000, "11": 5000}'
# Each file, and the start of its error. A careless reading of most would pass the check.
MISREADABLE = {
    "outcome,shots,count\n00,10000,9000\n11,10000,1000": "1: Both `shots` (column 2) and `count` (column 3)",
    "outcome,shots,observed\n00,10000,9000\n11,10000,1000": "1: Both `shots` (column 2) and `observed`",
    "outcome,count,count_2\n00,5000,9000\n11,5000,1000": "1: Both `count` (column 2) and `count_2`",
    "state,result,count\n00,10,5000\n11,11,5000": "1: Both `state` (column 1) and `result` (column 2)",
    "state,measured,count\n00,10,5000\n11,11,5000": "1: Both `state` (column 1) and `measured`",
    "outcome,count,outcome,count\n00,5000,10,3000\n11,5000,,": "1: Both `outcome` (column 1) and `outcome` (column 3)",
    "outcome,shots,probability\n00,10000,0.9\n11,10000,0.1": "1: `shots` is the same on every row",
    "00,10000,9000\n11,10000,1000": "1: This row doesn't hold just one outcome",
    "outcome,percent\n00,50\n11,50": "1: The column `percent` holds shares",
    "outcome,count,note\n00,5,000\n11,500,": "2: This row doesn't hold just one outcome",
    "10,3000,leak?\n" + ROWS: "1: This row doesn't hold just one outcome",
    "Run 7\nleak?,10,3000\n" + ROWS: "2: This row doesn't hold just one outcome",
    "10;3000\n" + ROWS: "1: This row doesn't hold just one outcome",
    "10,many\n" + ROWS: "1: The count of `10` is `many`",
    "10 (leak),3000\n" + ROWS: "1: This row could be a title, or a count of `10 (leak)`",
    "other,3000\n" + ROWS: "1: This row could be a title, or a count of `other`",
    "10,3000\noutcome,count\n" + ROWS: "2: The count of `outcome` is `count`",
    "outcome,count\n1O,3OOO\n" + ROWS: "2: The count of `1O` is `3OOO`",
    'outcome,count,note\n00,5000,"odd\n10,3000,\n': "2: A quotation mark on this row takes in the counts",
    "Shots,13000\n" + ROWS: "1: The file says that it has 13,000 shots, but it holds 10,000.",
    ROWS + "Total,13000": "3: The file says that it has 13,000 shots",
    "outcome,count\n0,5000\n2,5000": "3: `2` is not written in bits, but the check names outcomes like `10`.",
    "outcome,count\n0.0,5000\n11.0,5000": "2: `0.0` is not written in bits",
    "outcome,count\n0,5000\n1,5000\n11,5000": "2: `0` has fewer than 2 bits.",
    "outcome,count\n00,5000\n1,5000": "3: `1` has fewer than 2 bits.",
    "outcome,count\n5000,10\n4000,11": "2: `5000` is not written in bits",
    "5000,10\n4000,11": "1: Either column could be the count.",
    "101,110\n111,100": "1: Either column could be the count.",
    '{\n"0": 5000,\n"2": 5000}': "3: `2` is not written in bits",
    '{"results": ' + COUNTS + ',\n"counts": {"10": 9000}}': "2: Both `results` and `counts` could hold the shots.",
    '{"counts": ' + COUNTS + ', "raw_counts": {"10": 9000}}': "1: Both `counts` and `raw_counts`",
    '{"counts": ' + COUNTS + ', "10": 9000}': "1: Both `counts` and `10`",
    '{"counts": ' + COUNTS + ', "n_shots": 13000}': "1: The file says that it has 13,000 shots",
    f"[{COUNTS}]": "Item 1 of c.json looks like counts",
    '[{"outcome": [1, 0], "count": 5000}]': "Item 1 of c.json looks like counts",
}  # fmt: skip


def forbidden(*states):
    return {"type": "forbidden_states", "states": list(states)}


@pytest.mark.parametrize("content", MISREADABLE)
def test_counts_that_could_be_misread_are_refused(project, content):
    name = "c.json" if content[0] in "{[" else "c.csv"
    assert MISREADABLE[content] in judge(project, name, content, forbidden("10")).error


@pytest.mark.parametrize(
    ("content", "states", "message"),
    [
        ("10,5000\n11,5000", ["1010"], "c.csv:1: `10` has fewer than 4 bits."),
        ("1,5000\n11,5000", ["01", "001"], "c.csv:1: `1` has fewer than 2 bits."),
        ("00,5000\n10,5000", ["2"], "c.csv:1: `00` is written in bits, but the check names numbers."),
        ("7 0,5000\n7 2,5000", ["7 10", "7 01"], "c.csv:2: `7 2` is not written in bits"),
    ],
)
def test_outcomes_must_be_written_as_the_check_writes_them(project, content, states, message):
    assert message in judge(project, "c.csv", content, forbidden(*states)).error


def test_numbers_are_still_numbers(project):
    assertions = forbidden("2"), forbidden("3"), forbidden("1"), forbidden("10.0"), forbidden("11.0")
    named = [{"name": f"check{index}", **each} for index, each in enumerate(assertions)]
    result = judge(project, "c.csv", "0,5000\n2,5000\n10,5000", *named)
    assert result.verdicts == ["fail", "pass", "pass", "fail", "pass"]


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
