"""Reading what is in the files and functions that checks with budgets name, as a budget holds only for that."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from shotgate._checks.specifications import value_of
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import Build
from shotgate._engine.starting_states import starting_state
from shotgate._engine.tasks import task_for
from shotgate._errors import ShotgateError
from shotgate._model.subject import Specification
from shotgate._sources.code_digests import code_digest
from shotgate._sources.specifications import specifications_in
from shotgate._suite.meaning import content_digest, value_digest
from shotgate._suite.model import Assertion
from shotgate._workers.pool import Workers


def with_contents(builds: Sequence[Build], workers: Workers) -> list[Build]:
    """The builds, with the `contents` of each assertion that has a budget."""
    wanted = [
        (build, assertion)
        for build in builds
        for assertion in build.test.assertions
        if build.test.settings.noise and assertion.check.has_budget
        if specifications_in(assertion.check) or build.test.settings.decode or build.test.settings.prepared
    ]
    tasks = [task_for(build.test, functools.partial(_contents, build, each)) for build, each in wanted]
    names = [(build.test.name, each.name) for build, each in wanted]
    found = dict(zip(names, workers.map("Reading specifications", tasks), strict=True))
    return [_told(build, found) for build in builds]


def _contents(build: Build, assertion: Assertion) -> dict[str, str]:
    subject = Pass(build=build, assertions=()).subject()
    specifications = specifications_in(assertion.check)
    contents = {key: content_digest(key, value_of(each, key, subject)) for key, each in specifications.items()}
    if isinstance(decode := build.test.settings.decode, Specification):
        with subject.opened(decode, "decode") as function:
            contents["decode"] = code_digest(function)
    elif decode:
        contents["decode"] = value_digest(decode.model_dump())
    for register in build.own.registers if build.own else ():
        if register.prepared:
            contents[f"inputs.{register.name}"] = content_digest("inputs", starting_state(build.test, register))
    return contents


def _told(build: Build, found: Mapping[tuple[str, str], dict[str, str] | ShotgateError]) -> Build:
    test = build.test
    assertions = tuple(replace(each, contents=found.get((test.name, each.name), {})) for each in test.assertions)
    return replace(build, test=replace(test, assertions=assertions))
