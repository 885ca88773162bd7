"""Sifting thousands of candidates on a few shared builds, for the handful that are worth building alone."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from shotgate._engine.evaluating import Pass, evaluate
from shotgate._engine.passes import ideal_pass
from shotgate._engine.programs import Build, ProgramKey, keys_of
from shotgate._engine.results import PassResults
from shotgate._engine.tasks import task_for
from shotgate._errors import ShotgateError
from shotgate._model.program import Program
from shotgate._mutation.batches import map_in_batches
from shotgate._mutation.generated import picking
from shotgate._mutation.repairs.candidate import Candidate, source_text
from shotgate._mutation.repairs.listing import EditLister
from shotgate._mutation.repairs.switching import Switchboard
from shotgate._sources.base import Alteration
from shotgate._sources.guppy.loading import loaded
from shotgate._sources.guppy.reach import Reach
from shotgate._stats.sequential import Verdict
from shotgate._suite.model import Assertion, SuiteTest
from shotgate._workers.pool import Task, Workers

# A build that fails is split in two, until its parts are this small. Theirs are then built alone.
_SMALLEST_SHARED = 12
# After this many times the original's time and these seconds more, a candidate is taken never to end.
_SLOWDOWN, _GRACE_SECONDS = 10, 10.0

type _SharedPrograms = Mapping[ProgramKey, Program]


def list_candidates(test: SuiteTest) -> list[Candidate]:
    """The distinct edits of the code that the test's program reaches, likeliest first. Call it only in a worker."""
    with loaded(test.program) as (root, _):
        functions = [each for each in Reach(root).functions if each.file.is_file()]
        texts = {each.file: source_text(each.file) for each in functions}
        found = [each for function in functions for each in EditLister(function, texts[function.file]).candidates()]
    found.sort(key=lambda each: (each.rank, each.file, each.line))
    distinct: dict[tuple[Path, str], Candidate] = {}
    for each in found:
        if (text := each.applied(texts[each.file])) != texts[each.file]:
            distinct.setdefault((each.file, text), each)
    return list(distinct.values())


def edited(build: Build, candidate: Candidate) -> Build:
    """The test with the edit in its file, not yet compiled."""
    text = candidate.applied(source_text(candidate.file))
    return Build(test=build.test, alteration=Alteration(texts={candidate.file: text}), noise=build.noise)


def screened(
    build: Build, baseline: PassResults, candidates: Sequence[Candidate], workers: Workers, *, most_alone: int
) -> tuple[list[Candidate], int]:
    """The candidates that pass the checks which an unoptimised build can be judged by, and how many were tried."""
    failed = {row.name for row in baseline.checks if row.verdict != "pass"}
    assertions = [
        each for each in ideal_pass(build).assertions if each.check.checks_behaviour and not each.check.references()
    ]
    assertions.sort(key=lambda each: each.name not in failed)
    shared = _shared_programs(build, assertions, [each for each in candidates if each.switchable], workers)
    alone = set([each for each in candidates if each not in shared][:most_alone])
    tried = [each for each in candidates if each in shared or each in alone]
    timeout = min(build.test.settings.timeout, _GRACE_SECONDS + _SLOWDOWN * baseline.seconds)
    tasks = [Task(functools.partial(_passes, build, assertions, each, shared.get(each, {})), timeout) for each in tried]
    verdicts = map_in_batches(workers, "Trying edits", tasks, [list(shared.get(each, {}).values()) for each in tried])
    return [each for each, verdict in zip(tried, verdicts, strict=True) if verdict is True], len(tried)


def _passes(build: Build, assertions: Sequence[Assertion], candidate: Candidate, programs: _SharedPrograms) -> bool:
    build = replace(edited(build, candidate), programs=programs)
    build = replace(build, alteration=replace(build.alteration, skips_optimising=True))
    for assertion in assertions:
        build = build.including(keys_of([assertion]))
        [judged] = evaluate(Pass(build=build, assertions=[assertion], explain=False)).values()
        if not (judged.finding and judged.finding.verdict is Verdict.PASS):
            return False
    return True


def _shared_programs(
    build: Build, assertions: Sequence[Assertion], candidates: Sequence[Candidate], workers: Workers
) -> dict[Candidate, _SharedPrograms]:
    """Each candidate's Programs: a shared build's, set to pick it."""
    # Those of one statement stay together, since they fail to compile together.
    ordered = sorted(candidates, key=lambda each: (each.file, each.at[1:3]))
    parts, found = _split(ordered, workers.jobs), dict[Candidate, _SharedPrograms]()
    clifford = bool(build.own and build.own.binary.traits.clifford)
    while parts:
        tasks = [task_for(build.test, functools.partial(_compiled, build.test, assertions, part)) for part in parts]
        compiled, parts = zip(parts, workers.map("Building edits", tasks), strict=True), []
        for part, programs in compiled:
            if isinstance(programs, ShotgateError):
                parts += _split(part, 2) if len(part) > _SMALLEST_SHARED else []
                continue
            for candidate, number in Switchboard(part).numbers.items():
                keeps = clifford and candidate.keeps_clifford
                found[candidate] = {key: picking(each, number, clifford=keeps) for key, each in programs.items()}
    return found


def _split(candidates: Sequence[Candidate], count: int) -> list[Sequence[Candidate]]:
    return list(itertools.batched(candidates, -(-len(candidates) // count))) if candidates else []


def _compiled(test: SuiteTest, assertions: Sequence[Assertion], candidates: Sequence[Candidate]) -> _SharedPrograms:
    alteration = Alteration(rewrite=Switchboard(candidates).rewrite, skips_optimising=True, switches_basis=True)
    build = Build(test=test, alteration=alteration).including(keys := keys_of(assertions))
    return {key: build.program(key) for key in keys}
