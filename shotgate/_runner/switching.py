"""Many generated mutants in one build, chosen at run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from shotgate._emulator.programs import Executable
from shotgate._errors import ShotgateError
from shotgate._mutation.operators import Mutation
from shotgate._mutation.rewriting import Generated
from shotgate._runner.observing import Subject
from shotgate._suite.model import SuiteTest


@dataclass(frozen=True)
class Switchboard:
    numbers: dict[Mutation, int]

    @classmethod
    def of(cls, mutations: Sequence[Mutation]) -> Self:
        switchable = (mutation for mutation in mutations if mutation.switchable)
        return cls({mutation: number for number, mutation in enumerate(switchable, 1)})


def build_switched(test: SuiteTest, basis: str, board: Switchboard) -> Executable | None:
    """None if it doesn't build. Each mutant is then built alone, so an unviable one spoils only itself."""
    if not board.numbers:
        return None
    try:
        return Subject(test, {}, Generated(board.numbers, switched=True)).observer(basis).executable
    except ShotgateError:
        return None
