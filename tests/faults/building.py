"""Compiling a program once, and judging it in this process with any arguments and assertions."""

import functools
from dataclasses import replace
from pathlib import Path

from shotgate._engine.evaluating import Pass, evaluate
from shotgate._engine.programs import Build, ProgramKey
from shotgate._errors import Location
from shotgate._model.basis import Basis
from shotgate._suite.entries import make_tests, parse_program

PROGRAMS = Path(__file__).with_name("programs.py")


def suite_test(name, assertion, beside=(), **settings):
    entry = {"name": name, "program": f"{PROGRAMS}:{name}", "assertions": [assertion, *beside], **settings}
    return make_tests(entry, Location(Path("suite.yaml")), parse_program(entry["program"], PROGRAMS.parent))[0]


@functools.cache
def built(name):
    arguments = {"interpreter": {"code": [0] * 12}, "gadget": {"kind": 0}}.get(name, {})
    test = suite_test(name, {"type": "allowed_states", "states": ["0"]}, args=arguments)
    return Build(test=test).compiled(ProgramKey(Basis()))


def judged(name, arguments, assertion, **settings):
    """The finding, or else the error."""
    test, program = suite_test(name, assertion, **settings), replace(built(name), arguments=arguments)
    build = Build(test=test, programs={ProgramKey(test.assertions[0].check.read_basis): program})
    judgement, *_ = evaluate(Pass(build=build, assertions=test.assertions)).values()
    return judgement.finding or judgement.error
