"""Which measurements a basis rotates in each shot, also where the shot number changes what a program does."""

import functools
from collections.abc import Hashable
from dataclasses import replace

from shotgate._circuit.circuit import Circuit, End, Measure
from shotgate._circuit.readout import Readout
from shotgate._errors import NoBasis
from shotgate._lifting.programs import lifted, readout_of, unchecked, unknown_readout
from shotgate._lifting.values import CannotLift
from shotgate._model.basis import Basis
from shotgate._model.program import Program

# This many of a program's different circuits are kept.
_MOST_KEPT = 64
# Lifting all shots at once may take seconds and then fail, so it is tried only after this many single shots.
_SHOTS_LIFTED_SINGLY = 64


class _ShotCircuits:
    """The circuit of each shot number. Equal circuits are one object, so that each is studied only once."""

    def __init__(self, program: Program, attempts: int) -> None:
        self._program, self._attempts = program, attempts
        self._by_number: dict[int, Circuit] = {}
        self._by_content: dict[Hashable, Circuit] = {}

    def of(self, shot_number: int) -> Circuit:
        if shot_number in self._by_number:
            return self._by_number[shot_number]
        circuit = unchecked(self._program, self._attempts, shot_number)
        content = tuple(map(type, circuit.steps)), *map(tuple, (circuit.steps, circuit.logic.nodes, circuit.formulas))
        if content in self._by_content or len(self._by_content) < _MOST_KEPT:
            circuit = self._by_number[shot_number] = self._by_content.setdefault(content, circuit)
        return circuit


_shot_circuits = functools.lru_cache(maxsize=8)(_ShotCircuits)


class ShotReadouts:
    """The Readout of each shot of a program in one basis.

    Only shot 0's circuit is checked against Selene here. For the others, compare each shot's measurements with its own
    replay.
    """

    def __init__(self, program: Program, basis: Basis) -> None:
        self._program, self._basis, self._lifted_singly = program, basis, 0
        self._with_outline = functools.lru_cache(maxsize=_MOST_KEPT)(self._readout_and_outline)
        self._of_all_shots = functools.cache(self._readout_of_all_shots)

    def of(self, attempts: int, shot_number: int) -> tuple[Readout, Circuit]:
        """Return the shot's Readout, and its outline: a circuit of only its measurements and endings, which is quick to
        follow. Retry loops are unrolled `attempts` times. Raises NoBasis.
        """
        try:
            if not shot_number:
                return self._with_outline(lifted(self._program, attempts=attempts))
            if self._lifted_singly >= _SHOTS_LIFTED_SINGLY and (common := self._of_all_shots(attempts)):
                return common
            self._lifted_singly += 1
            return self._with_outline(_shot_circuits(self._program, attempts).of(shot_number))
        except CannotLift as refusal:
            raise unknown_readout(refusal.reason, refusal.location) from None

    def _readout_and_outline(self, circuit: Circuit) -> tuple[Readout, Circuit]:
        outline = replace(circuit, steps=[step for step in circuit.steps if isinstance(step, Measure | End)])
        return readout_of(circuit, self._basis, self._program.declared_tags), outline

    def _readout_of_all_shots(self, attempts: int) -> tuple[Readout, Circuit] | None:
        """Return a Readout and an outline that hold for every shot, or None if shots may differ in those.

        The program is lifted with its shot number and its draws unknown. A measurement that steers nothing for any of
        their values steers nothing in a real shot.
        """
        try:
            readout, outline = self._readout_and_outline(unchecked(self._program, attempts, None))
        except (CannotLift, NoBasis):
            return None
        results = {step.result for step in outline.measurements}
        is_decided_by_results = outline.logic.support(step.guard for step in outline.steps) <= results
        first, _ = self.of(attempts, 0)
        has_same_letters = list(readout.letters.values()) == list(first.letters.values())
        # The user is warned only of the tags that shot 0 leaves in Z.
        leaves_same_tags = readout.tags_left_in_z() == first.tags_left_in_z()
        return (readout, outline) if is_decided_by_results and has_same_letters and leaves_same_tags else None
