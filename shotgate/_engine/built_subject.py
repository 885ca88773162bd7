"""The Subject of a pass, which compiles whatever further Programs its checks come to ask about."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

from shotgate._backends.choosing import gather
from shotgate._checks.specifications import value_of
from shotgate._engine.programs import Build, ProgramKey
from shotgate._model.basis import Basis
from shotgate._model.evidence import Distribution, Evidence, Outcomes
from shotgate._model.experiment import Experiment, Need, NeedOutcomes
from shotgate._model.outcomes import make_shot
from shotgate._model.program import Program
from shotgate._model.registers import Form, Register, places
from shotgate._model.subject import Specification
from shotgate._quantum.bit_order import starting_bits
from shotgate._sources import specifications
from shotgate._sources.catalog import compile_program

_MOST_RANDOM_BITS = 10


@dataclass(kw_only=True)
class BuiltSubject:
    """Which bases an observable needs, and whether `expected` is a subroutine, only the user's code knows."""

    build: Build
    # How the pass would run a build for some evidence.
    experiment: Callable[[Build, Need], Experiment]

    @property
    def arguments(self) -> Mapping[str, Any]:
        return self.build.test.settings.args

    @property
    def endian(self) -> str:
        return self.build.test.settings.endian

    def empty_body_outcomes(self, need: NeedOutcomes) -> Outcomes | None:
        program = self.build.own
        registers = [each for each in program.registers if each.width] if program else []
        if not registers or not all(each.borrowed for each in registers):
            return None
        return _untouched(registers, need.basis, self.endian)

    def opened(self, specification: Specification, key: str) -> AbstractContextManager[Any]:
        return specifications.opened(specification, key, self.build.test)

    def subroutine(self, specification: Specification, form: Form, widths: Sequence[int]) -> Program | None:
        if not specifications.is_code(specification):
            return None
        with self.opened(specification, "expected") as found:
            is_itself = specifications.is_guppy(found)
        if not (is_itself or specifications.is_guppy(value_of(specification, "expected", self))):
            return None
        # Like the reference of a `differential`, it shares a mutant's edit to any code that it shares.
        request = self.build.request(ProgramKey(Basis(), form=form))
        with specifications.located(specification, "expected", self.build.test) as ref:
            return compile_program(replace(request, ref=ref, widths=tuple(widths))).build()

    def ask(self, need: Need) -> Evidence:
        self.build = self.build.including([ProgramKey.of(need)])
        return gather(replace(self.experiment(self.build, need), ask=self.ask), need.stripped())


def _untouched(registers: Sequence[Register], basis: Basis, endian: str) -> Distribution | None:
    """The registers as they start, read in this basis. None if too many of their bits are random to list them."""
    bits = starting_bits(registers, endian)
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
