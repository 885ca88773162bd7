"""`diff`, on changes that show only on some branches of a function's measurements."""

import json
from pathlib import Path

import pytest

from tests.repositories import commit_all

LIBRARY = """
from guppylang.std.builtins import exit

@guppy
def coin() -> bool:
    c = qubit()
    h(c)
    return measure(c).read()

@guppy
def rarely(q: qubit) -> None:
    all_ones = True
    for _ in range(30):
        all_ones = coin() & all_ones
    if all_ones:
        z(q)

@guppy
def giving_up(q: qubit) -> None:
    if coin():
        c = qubit()
        cx(q, c)
        output("value", measure(c).read())
        exit("gave up", 1)

@guppy
def estimating(q: qubit) -> None:
    t(q)
    if coin() & coin():
        h(q)
    output("error", 1e-11)

@guppy
def retrying(q: qubit) -> None:
    t(q)
    for _ in range(30):
        if coin():
            return
    s(q)
"""
EDITS = [("z(q)\n", "x(q)\n"), ('"value", measure', '"value", not measure'), ("1e-11", "3e-11"), ("s(q)\n", "y(q)\n")]


@pytest.mark.slow
def test_a_rare_branch_a_report_before_an_exit_and_a_small_number_are_all_compared(project):
    project.program(LIBRARY, "lib.py")
    commit_all(project.folder)
    for old, new in EDITS:
        project.edit("lib.py", old, new)
    result = project.shotgate("diff", "--check", "--json", "r.json")
    functions = json.loads(Path("r.json").read_text())["functions"]
    verdicts = {function["name"]: function["verdict"] for function in functions}
    assert verdicts.pop("retrying") != "same", result.output
    assert verdicts == dict.fromkeys(["rarely", "giving_up", "estimating"], "differs"), result.output
    assert result.code == 1
