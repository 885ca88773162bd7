import pytest

from shotgate._suite.budgets import VERSION, format_budgets, read_budgets
from tests.support import ROOT

CLEAN = (ROOT / "tests" / "formats" / f"v{VERSION}" / "budgets.json").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "").encode(),
    ],
    ids=["byte-order mark", "crlf", "utf-16", "one line"],
)
def test_resaved_budgets_read_the_same(project, saved):
    assert format_budgets(read_budgets(project.write("budgets.json", saved))).decode() == CLEAN


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        (CLEAN[:300], "budgets.json is truncated."),
        ("", "budgets.json is empty."),
        (CLEAN.replace('    "pair"', '<<<<<<< HEAD\n    "pair"'), "budgets.json has merge-conflict markers."),
        (CLEAN.replace('"version": 3', '"version": 4'), "budgets.json has version 4, from a newer Shotgate"),
        (CLEAN.replace('"pair"', '"sampled"'), "budgets.json gives the key `sampled` twice."),
        (CLEAN.replace('"detect": 0.0735', '"detect": 0.01'), "allow (0.0135) must be below detect (0.01)."),
        (CLEAN.replace('"allow": 0.0135,', '"allow": NaN,'), "`allow` can't be `nan`."),
        ("[]", "budgets.json has no valid `version`."),
    ],
    ids=range(8),
)
def test_damaged_budgets_are_named_and_never_overwritten(project, damaged, message):
    project.examples("bell")
    file = project.write("budgets.json", damaged.encode())
    assert message in project.shotgate("run", "--noise").error
    assert message in project.shotgate("calibrate", "--shots", 100).error
    assert file.read_text() == damaged
