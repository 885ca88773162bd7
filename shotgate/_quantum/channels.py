"""Noise, as channels on native operations. Every backend that simulates noise reads it from here."""

import functools
import math
from typing import NamedTuple

import numpy as np

from shotgate._model.circuit import Kind, Noiseless, Operation
from shotgate._model.faults import COLLAPSING
from shotgate._model.noise import PauliNoise
from shotgate._quantum.paulis import commute, letters_of
from shotgate._stats.evidence import Floats

_NO_NOISE = PauliNoise()


class OperationNoise(NamedTuple):
    """What may go wrong at one operation."""

    # The chance of each Pauli on its wires, by number: before it, and after it. Empty if there is none.
    before: tuple[float, ...] = ()
    after: tuple[float, ...] = ()
    # The chance that a measurement's result is flipped, which leaves the qubit as it was found.
    misread: float = 0.0

    @property
    def faults(self) -> float:
        """How many faults are expected."""
        return math.fsum([*self.before[1:], *self.after[1:], self.misread])


def _depolarizing(rate: float, width: int) -> tuple[float, ...]:
    others = 4**width - 1
    return (1 - rate, *[rate / others] * others) if rate else ()


@functools.cache
def noise_at(kind: Kind, noise: PauliNoise) -> OperationNoise:
    """Each error where Selene's depolarizing model puts it."""
    if kind is Kind.MEASURE:
        return OperationNoise(misread=noise.p_meas)
    if kind is Kind.RESET:
        return OperationNoise(after=(1 - noise.p_init, noise.p_init, 0.0, 0.0) if noise.p_init else ())
    if kind in (Kind.RXY, Kind.RZ):
        return OperationNoise(before=_depolarizing(noise.p_1q, 1))
    return OperationNoise(before=_depolarizing(noise.p_2q, 2))


def noise_on(operation: Operation, noise: PauliNoise) -> PauliNoise:
    """The noise that this operation suffers."""
    return _NO_NOISE if isinstance(operation, Noiseless) else noise


@functools.lru_cache(maxsize=256)
def damping(chances: tuple[float, ...], width: int) -> Floats:
    """The factor by which a channel shrinks the expectation of each Pauli, by number."""
    names = [letters_of(number, width) for number in range(4**width)]
    lost = [
        math.fsum(p for p, error in zip(chances, names, strict=False) if not commute(error, name)) for name in names
    ]
    return np.asarray(1 - 2 * np.array(lost))


def paulis_at(operation: Operation) -> range:
    """Every fault that those channels can cause at this operation, by number. A flip of any kind is 1."""
    return range(1, 2 if operation.kind in COLLAPSING else 4 ** len(operation.wires))
