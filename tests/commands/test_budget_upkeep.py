"""Budgets whose tests were renamed or removed."""

import json

import pytest

from shotgate._budgets.upkeep import following_renames, tidy_calibration
from shotgate._engine.planning import Selection, make_plan
from shotgate._report.model import Report
from shotgate._suite.budgets import DEFAULT_BUDGETS, Budget, Conditions
from tests.support import BELL, only

TEST = {"noise": {"p_2q": 0.05}, "assertions": [only("00", "11")]}


def plan(*paths, **options):
    return make_plan(Selection(paths or Selection().paths, **options), None)


def entry(suite):
    test = next(iter(plan().known.values()))
    figures = {"allow": 0.1, "detect": 0.2, "drift": 0.05, "margin": 0, "shots": 0, "alpha": 0}
    return {"allowed_states-Z": Budget(**figures, depends_on=Conditions.of(test, test.assertions[0]), suite=suite)}


def test_a_rename_is_followed_reported_and_tidied(project):
    project.program(BELL)
    project.suite(TEST | {"name": "old"})
    assert project.shotgate("calibrate", "--shots", 2000).code == 0
    project.edit("suites/suite.yaml", "name: old", "name: new")
    result = project.shotgate("run", "--noise")
    assert result.verdicts == ["pass", "pass"], result.output
    assert "`new` seems to be `old` renamed" in result.output
    assert "WARNING budgets.json:4\n  No test is named `old`" in project.shotgate("validate").output
    assert project.shotgate("calibrate", "--shots", 2000).code == 0
    assert list(json.loads(DEFAULT_BUDGETS.read_text())["tests"]) == ["new"]


@pytest.mark.parametrize(
    ("tests", "stored", "followed"),
    [
        ([{}], {"old": "suites/suite.yaml"}, True),
        ([{}], {"old": "suites/deleted.yaml"}, True),
        ([{}], {"old": None}, True),
        ([{}], {"old": "elsewhere.yaml"}, False),
        ([{}], {"old": None, "older": None}, False),
        ([{}], {"old[n=1]": None}, False),
        ([{}, {"name": "twin"}], {"old": None}, False),
    ],
)
def test_only_a_sure_rename_is_followed(project, tests, stored, followed):
    project.program(BELL)
    project.write("elsewhere.yaml", "")
    project.suite(*(TEST | each for each in tests))
    budgets = {name: entry(suite) for name, suite in stored.items()}
    assert ("t" in following_renames(budgets, DEFAULT_BUDGETS, plan(), Report())) == followed


def test_only_a_full_calibration_drops_entries(project):
    project.program(BELL)
    suite = project.suite(TEST)
    project.suite(TEST | {"name": "other"}, name="suites/other.yaml")
    before = {"t": entry("suites/suite.yaml"), "other": entry("suites/other.yaml"), "gone": entry("suites/suite.yaml")}

    def dropped(selected):
        tidy_calibration(report := Report(), before, DEFAULT_BUDGETS, selected)
        return report.unused_budgets

    assert [dropped(plan()), dropped(plan(keyword="t")), dropped(plan(suite))] == [["gone"], [], []]
    project.edit("suites/suite.yaml", "allowed_states", "misspelt")
    assert dropped(plan()) == []
