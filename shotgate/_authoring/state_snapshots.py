"""The state of returned or borrowed qubits, as assertions that would pin it down."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shotgate._authoring.final_states import FinalState, compact, tags_in_order
from shotgate._authoring.pinning import stabilizers_of
from shotgate._authoring.snapshots import Fields
from shotgate._model.arrays import Complexes
from shotgate._model.outcomes import qubit_tags
from shotgate._quantum.operators import without_global_phase
from shotgate._reading.reader import meets
from shotgate._suite.model import SuiteTest

# The most lines of a table or a state that anyone should be asked to review.
MOST_ROWS = 16


@dataclass(frozen=True, kw_only=True)
class Selected:
    """The qubits that `state` and `observable` would read with these `fields`, which are `given` and `outputs`."""

    fields: Fields
    # With a trace of 1. A pure state has one column.
    matrix: Complexes

    @property
    def vector(self) -> Complexes | None:
        """The state if it is pure, with its largest amplitude real."""
        if self.matrix.shape[1] > 1:
            return None
        return without_global_phase(self.matrix[:, 0])

    def written_out(self) -> Fields | None:
        """The `state` assertion for the whole state, if it is pure and short enough to review."""
        if (vector := self.vector) is None:
            return None
        width, support = len(vector).bit_length() - 1, np.flatnonzero(np.abs(vector) > 1e-9).tolist()
        if len(support) > 1 and len(stabilizers := stabilizers_of(vector)) == width:
            return {"type": "state", **self.fields, "stabilizers": stabilizers}
        if len(support) > MOST_ROWS:
            return None
        expected = {f"{index:0{width}b}": number_field(complex(vector[index].round(10) + 0.0)) for index in support}
        return {"type": "state", **self.fields, "expected": expected}


def number_field(number: complex) -> float | str:
    """A complex number as a suite writes it."""
    return str(number).strip("()") if number.imag else number.real


def select(state: FinalState, test: SuiteTest, given: Mapping[str, str]) -> Selected | None:
    """The state in completed shots that meet `given`. None if there are none, or if no assertion could read it."""
    parts = {key: part for key, part in state.parts.items() if not key.shots[0].ending and meets(key.shots[0], given)}
    if not state.named or state.inputs > 1 or len({key.qubits for key in parts}) != 1:
        return None
    first = next(iter(parts))
    tags = [each.name for each in state.registers] or tags_in_order(first)
    # A table of shots means that the program measures some of these qubits itself.
    if not first.qubits or any(len(key.shots) > 1 for key in parts):
        return None
    others = not state.registers and any(
        tag in qubit_tags(state.wires) for tag in {*dict(first.shots[0].fields)} - {*tags}
    )
    ends_early = any(key.shots[0].ending for key in state.parts)
    fields: Fields = {"outputs": tags} if others or test.settings.outputs else {}
    fields |= {"given": dict(given)} if given else {"given": "completed"} if ends_early else {}
    matrix = compact(np.hstack(list(parts.values())))
    return Selected(fields=fields, matrix=matrix / np.linalg.norm(matrix))


def conditions(test: SuiteTest) -> Iterator[Mapping[str, str]]:
    """No condition, and then each `given` that the test's own assertions have."""
    yield from map(dict, dict.fromkeys([(), *(tuple((a.check.given or {}).items()) for a in test.assertions)]))
