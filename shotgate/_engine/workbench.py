"""What the checks of one pass get while they judge: the user's specifications, and further Programs."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, cast

from shotgate._backends.choosing import gather
from shotgate._checks.specifications import value_of
from shotgate._engine.programs import Build, ProgramKey
from shotgate._model.basis import Basis
from shotgate._model.bench import Specification
from shotgate._model.branches import Branches, NeedBranches
from shotgate._model.evidence import Distribution, Outcomes
from shotgate._model.experiment import Experiment, Method, Need, NeedOutcomes
from shotgate._model.outcomes import make_shot
from shotgate._model.program import Program
from shotgate._model.registers import Form, Register, bit_text, places
from shotgate._sources import specifications
from shotgate._sources.catalog import compile_program

_MOST_RANDOM_BITS = 10


def branches_of(program: Program, method: Method = "auto") -> Branches:
    """What a marked Program does, with no noise."""
    return cast(Branches, gather(Experiment(program=program, method=method), NeedBranches()))


@dataclass(kw_only=True)
class Workbench:
    """A Bench. Which bases an observable needs, and whether `expected` is a subroutine, only the user's code knows."""

    build: Build
    noisy: bool
    # How the pass would run a build for some evidence.
    experiment: Callable[[Build, Need], Experiment]

    @property
    def arguments(self) -> Mapping[str, Any]:
        return self.build.test.settings.args

    @property
    def endian(self) -> str:
        return self.build.test.settings.endian

    @property
    def method(self) -> Method:
        return self.build.test.settings.method

    def empty_body_outcomes(self, need: NeedOutcomes) -> Outcomes | None:
        program = self.build.own
        registers = [each for each in program.registers if each.width] if program else []
        if not registers or not all(each.borrowed for each in registers):
            return None
        return _untouched(registers, need.basis, self.endian)

    def opened(self, specification: Specification, key: str) -> AbstractContextManager[Any]:
        return specifications.opened(specification, key, self.build.test)

    def subroutine(self, specification: Specification, form: Form, widths: Sequence[int]) -> Branches | None:
        if not specifications.is_code(specification):
            return None
        with self.opened(specification, "expected") as found:
            is_itself = specifications.is_guppy(found)
        if not (is_itself or specifications.is_guppy(value_of(specification, "expected", self))):
            return None
        # Like the reference of a `differential`, it shares a mutant's edit to any code that it shares.
        request = self.build.request(ProgramKey.of(NeedBranches(form=form)))
        with specifications.located(specification, "expected", self.build.test) as ref:
            return branches_of(compile_program(replace(request, ref=ref, widths=tuple(widths))).build(), self.method)

    def with_lines(self) -> Branches:
        return branches_of(self.build.compiled(ProgramKey.of(NeedBranches()), with_lines=True), self.method)

    @contextlib.contextmanager
    def outcomes(self, need: NeedOutcomes) -> Iterator[Outcomes]:
        self.build = self.build.including([ProgramKey.of(need)])
        with contextlib.closing(gather(self.experiment(self.build, need), need.stripped())) as evidence:
            yield cast(Outcomes, evidence)


def _untouched(registers: Sequence[Register], basis: Basis, endian: str) -> Distribution | None:
    """The registers as they start, read in this basis. None if too many of their bits are random to list them."""
    bits = "".join(bit_text(each.start or 0, each.width, endian) for each in registers)
    by_tag, letters = dict(basis.by_tag), ""
    for each in registers:
        rotated = basis.reads(each.name) or each.name not in basis.given
        written = by_tag.get(each.name, basis.letters if rotated and len(basis.letters) == 1 else "Z")
        letters += written * each.width if len(written) == 1 else written
    if len(basis.letters) == len(bits):
        letters = basis.letters
    if len(letters) != len(bits) or len(letters.replace("Z", "")) > _MOST_RANDOM_BITS:
        return None
    choices = [[bit == "1"] if letter == "Z" else [False, True] for bit, letter in zip(bits, letters, strict=True)]
    shots = (
        make_shot((name, values[where.start : where.stop]) for name, where in places(registers).items())
        for values in itertools.product(*choices)
    )
    return Distribution(weights=dict.fromkeys(shots, 1.0))
