"""One branch of a program's measurements, with the amplitudes that it leaves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shotgate._errors import ProgramPanicked
from shotgate._model.arrays import Indices
from shotgate._model.circuit import Record, record_phrase
from shotgate._model.outcomes import Shot
from shotgate._quantum.amplitudes import Amplitudes
from shotgate._stats.evidence import Floats


@dataclass(frozen=True, kw_only=True)
class Following:
    """Which branches to follow, and how far."""

    # None follows every branch. Otherwise each input follows one, which is drawn fairly for the last input.
    generator: np.random.Generator | None = None
    # In place of a fair draw: the result to take wherever it is possible.
    preferred: int | None = None
    # Read the qubits of this `state_output`, and not the registers.
    tag: str | None = None
    # With a `tag`: stop there, as nothing that the shot reports is needed.
    stops_at_tag: bool = False
    # Leave the qubits that are discarded last in the state, where they would otherwise split it into branches.
    keeps_discarded: bool = False


class Discard(NamedTuple):
    """A qubit that was let go unmeasured, with the chance that it was 1 on each of the inputs that got that far."""

    inputs: Indices
    chances: Floats
    record: Record
    # The operation that resets its wire. None if nothing does.
    operation: int | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Branch:
    """One result for every measurement, and for every discarded qubit that was as good as measured."""

    record: Record
    # Whether a discarded qubit could have gone another way.
    unseen: bool
    # The inputs that can take this branch. Each one's chance of it is its share times `mass`, which may be tiny.
    inputs: Indices
    shares: Floats
    mass: float
    # The qubits that are read are numbered from 0. `width` is how many they are, or None if they weren't reached.
    state: Amplitudes
    width: int | None
    shot: Shot
    # Those that weren't certainly 0.
    discards: tuple[Discard, ...]
    # How many qubits were let go unmeasured after a gate, whether they were 0 or not.
    let_go: int = 0
    # Modelled seconds to follow it: for any number of inputs, and for each one.
    fixed_cost: float
    input_cost: float

    def require_finished(self, circumstances: str = "") -> None:
        """Raise if it ends before the qubits to be read are reached."""
        if self.width is None:
            raise left_no_state(self.shot, self.record, circumstances)

    def name(self) -> str:
        """A phrase that says which branch this is. Empty if the program measures nothing."""
        return record_phrase(self.record)


def left_no_state(shot: Shot, record: Record, circumstances: str = "") -> ProgramPanicked:
    """The error for a branch that ends before the qubits to be read are reached."""
    return ProgramPanicked(
        f"The program ends in `{shot.ending}`{circumstances}{record_phrase(record)}, so it leaves no state.",
        help="Fix the cause. For `state` and `observable`, `given: completed` leaves such branches out.",
    )
