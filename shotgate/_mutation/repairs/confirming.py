"""Judging an edit as `run` would, and refusing one that passes because its test now sees less."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shotgate._engine.passes import ideal_pass, run_pass
from shotgate._engine.programs import Build, keys_of
from shotgate._engine.results import PassResults
from shotgate._model.program import Program
from shotgate._mutation.repairs.candidate import Candidate
from shotgate._mutation.repairs.screening import edited
from shotgate._report.model import CheckResult
from shotgate._sources.specifications import specifications_in

# An edit may leave a check's `given` this share of the shots that it accepted before.
_LEAST_ACCEPTANCE = 0.9


class Standing(NamedTuple):
    """A test, and how its ideal pass went before any edit."""

    build: Build
    results: PassResults


def repairs_it(candidate: Candidate, failing: Standing, passing: Sequence[Standing]) -> bool:
    """Whether the failing test then passes, and those that passed still do. Call it only in a worker."""
    reached = [each for each in passing if _may_see(each.build, candidate.file)]
    return all(_passes_as_sharply(candidate, each) for each in (failing, *reached))


def _may_see(build: Build, file: Path) -> bool:
    """A check's `function` or `expected` may import it too."""
    sources = (source for each in build.programs.values() if isinstance(each, Program) for source in each.sources)
    return any(map(file.samefile, sources)) or any(specifications_in(each.check) for each in build.test.assertions)


def _passes_as_sharply(candidate: Candidate, before: Standing) -> bool:
    build = edited(before.build, candidate)
    build = replace(build, alteration=replace(build.alteration, may_be_unused=True))
    job = ideal_pass(build.including(keys_of(build.test.assertions)))
    after = run_pass(replace(job, quiet=True))
    known = {warning.message for warning in before.results.warnings}
    rows = {row.name: row for row in before.results.checks}
    return (
        after.clean
        and all(warning.message in known for warning in after.warnings)
        and not any(_sees_less(rows[row.name], row) for row in after.checks)
    )


def _sees_less(before: CheckResult, after: CheckResult) -> bool:
    if before.verdict in ("error", "skipped"):
        return False
    return (
        after.verdict == "skipped"
        or (after.method == "sampled" and (before.method != "sampled" or (after.detect or 0) > (before.detect or 1)))
        or (after.accepted or 1) < _LEAST_ACCEPTANCE * (before.accepted or 0)
        or (after.inputs_tried or 0) < (before.inputs_tried or 0)
    )
