"""Judging one check on one truth, in this process. Only this file of the soundness test knows private names."""

import functools
from dataclasses import replace
from pathlib import Path

from shotgate._checks.catalog import CHECK_TYPES
from shotgate._engine.evaluating import Pass, evaluate
from shotgate._engine.programs import Build, keys_of
from shotgate._errors import Location
from shotgate._suite.budgets import Budget
from shotgate._suite.entries import make_tests
from tests.soundness.entries import PROGRAMS

TYPES = sorted(CHECK_TYPES)
TYPES_WITH_BUDGETS = [kind for kind in TYPES if CHECK_TYPES[kind].can_be_calibrated]
# An observable would otherwise compile its bases each time that it is judged.
EVERY_BASIS = [{"type": "allowed_states", "states": ["0"], "basis": letter} for letter in "ZXY"]

_built = {}


def entry_for(program, assertions, *, name="t", **settings):
    """A test as a suite would write it."""
    program = f"{PROGRAMS}:{program}"
    return {"name": name, "program": program, "optimization": "minimal", **settings, "assertions": assertions}


def _test(program, assertions, **settings):
    [test] = make_tests(entry_for(program, assertions, **settings), Location(Path("suite.yaml")))
    return test


@functools.cache
def _with_arguments(program, arguments):
    """The same Program for the same arguments, as backends remember what they have worked out for it."""
    changed = {name: value for name, value in arguments if name in program.arguments}
    return replace(program, arguments={**program.arguments, **changed})


def _programs(name, test):
    """The Programs that the test needs. Each is built once, whatever its arguments."""
    keys = keys_of(test.assertions)
    if name == "prepared":
        keys += keys_of(_test(name, EVERY_BASIS).assertions)
    _built[name] = Build(test=test, programs=_built.get(name, {})).including(keys).programs
    build, programs = Build(test=test, programs=_built[name]), {}
    for key in keys:
        owner = test.references[key.against] if key.against else test
        programs[key] = _with_arguments(build.program(key), tuple(owner.settings.args.items()))
    return programs


def judge(program, assertion, *, reference_args, noisy, budget=None, **settings):
    """The finding. A `budget` is an `allow` and a `detect`."""
    test = _test(program, [assertion], **settings)
    if "against" in assertion:
        reference = _test(program, EVERY_BASIS[:1], name=assertion["against"], args=reference_args)
        test = replace(test, references={reference.name: reference})
    [judged] = test.assertions
    job = Pass(build=Build(test=test, programs=_programs(program, test)), assertions=[judged])
    if noisy:
        job = replace(job, stage="noisy", assertions=[replace(judged, check=judged.check.under_noise())])
    if budget:
        allow, detect = budget
        made = Budget.model_construct(allow=allow, detect=detect, drift=allow / 1.1, margin=0.0, versions={})
        job = replace(job, budgets={judged.name: made})
    [judgement] = evaluate(job).values()
    if judgement.error:
        raise judgement.error
    return judgement.finding
