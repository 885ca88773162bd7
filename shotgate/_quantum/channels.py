"""Noise, as channels on native operations. Every backend that simulates noise reads it from here.

Selene gets the same from `_selene/plugins/noise.c`, or from its own depolarizing model where that is all there is.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shotgate._model.circuit import Kind, Noiseless, Operation
from shotgate._model.faults import COLLAPSING
from shotgate._model.noise import PauliNoise
from shotgate._quantum.paulis import LETTERS, commute, letters_of
from shotgate._stats.evidence import Floats

# The chance of each Pauli on an operation's wires, by number. Empty if there is no error.
type Channel = tuple[float, ...]


class OperationNoise(NamedTuple):
    """What may go wrong at one operation."""

    before: Channel = ()
    after: Channel = ()
    # The chances that a measurement's result of 0, and of 1, is flipped. That leaves the qubit as it was found.
    misread: tuple[float, float] = (0.0, 0.0)

    @property
    def faults(self) -> float:
        """How many faults are expected, where a result is as often 0 as 1."""
        return math.fsum([*self.before[1:], *self.after[1:], sum(self.misread) / 2])


def _depolarizing(rate: float, width: int) -> Channel:
    others = 4**width - 1
    return (1 - rate, *[rate / others] * others) if rate else ()


def _only(letter: str, rate: float) -> Channel:
    return tuple(1 - rate if each == "I" else rate * (each == letter) for each in LETTERS) if rate else ()


def _in_turn(first: Channel, second: Channel) -> Channel:
    if not (first and second):
        return first or second
    return tuple(math.fsum(p * second[one ^ both] for one, p in enumerate(first)) for both in range(len(first)))


def _side_by_side(channels: Sequence[Channel]) -> Channel:
    if len(channels) == 1 or not any(channels):
        return channels[0]
    first, second = (each or (1.0, 0.0, 0.0, 0.0) for each in channels)
    return tuple(ours * theirs for theirs in second for ours in first)


def _repeated(rate: float, times: int, share: float) -> float:
    """The chance of an error after this many tries, where errors undo each other and tend to this share."""
    if rate >= share:
        return share * (1 - (1 - rate / share) ** times)
    return -share * math.expm1(times * math.log1p(-rate / share))


@functools.lru_cache(maxsize=2**14)
def own_noise(kind: Kind, strength: float, noise: PauliNoise) -> OperationNoise:
    """An operation's own errors. `strength` is the share of the full rate that a two-qubit gate has."""
    if kind is Kind.MEASURE:
        return OperationNoise(misread=noise.misreads)
    if kind is Kind.RESET:
        return OperationNoise(after=_only("X", noise.p_init))
    if kind in (Kind.RXY, Kind.RZ):
        rate = noise.p_rz if kind is Kind.RZ and noise.p_rz is not None else noise.p_1q
        return OperationNoise(before=_depolarizing(rate, 1))
    if not noise.pairs:
        return OperationNoise(before=_depolarizing(strength * noise.p_2q, 2))
    rates = [strength * dict(noise.pairs).get(letters_of(number, 2), 0.0) for number in range(1, 16)]
    return OperationNoise(after=(1 - math.fsum(rates), *rates))


@functools.lru_cache(maxsize=2**14)
def _after_waiting(
    own: OperationNoise, layers: tuple[int, ...], measurements: tuple[int, ...], noise: PauliNoise
) -> OperationNoise:
    """With what each of its qubits suffered in these layers, and from these measurements of others."""
    waiting = [
        _in_turn(
            _only("Z", _repeated(noise.p_memory, waited, 1 / 2)),
            _depolarizing(_repeated(noise.p_crosstalk, met, 3 / 4), 1),
        )
        for waited, met in zip(layers, measurements, strict=True)
    ]
    return own._replace(before=_in_turn(_side_by_side(waiting), own.before))


def noise_along(operations: Iterable[Operation], noise: PauliNoise) -> Iterator[OperationNoise]:
    """What may go wrong at each operation of one path. Crosstalk is put before a qubit's next operation."""
    # For each wire: the layer of its last two-qubit gate since its reset, and the measurements up to its last use.
    last_layer, last_used, measured = dict[int, int](), dict[int, int](), 0
    waits = noise.p_memory or noise.p_crosstalk
    for operation in operations:
        (kind, wires, angles), is_muted = operation, isinstance(operation, Noiseless)
        strength = 1.0
        if len(wires) == 2 and noise.small_angle < 1 and math.isfinite(angles[0]):
            strength = noise.small_angle + (1 - noise.small_angle) * abs(math.remainder(angles[0], math.pi)) / (
                math.pi / 2
            )
        own = OperationNoise() if is_muted else own_noise(kind, strength, noise)
        if not waits:
            yield own
            continue
        layers = (0,) * len(wires)
        if len(wires) == 2:
            layer = 1 + max(last_layer.get(wire, 0) for wire in wires)
            layers = layers if is_muted else tuple(layer - last_layer.get(wire, layer - 1) for wire in wires)
            last_layer.update(dict.fromkeys(wires, layer))
        met = tuple(measured - last_used.get(wire, measured) for wire in wires)
        if kind is Kind.RESET:
            last_layer.pop(wires[0], None)
        yield own if kind is Kind.RESET or not any(layers + met) else _after_waiting(own, layers, met, noise)
        measured += kind is Kind.MEASURE and not is_muted
        last_used.update(dict.fromkeys(wires, measured))


@functools.lru_cache(maxsize=4096)
def damping(chances: Channel, width: int) -> Floats:
    """The factor by which a channel shrinks the expectation of each Pauli, by number."""
    names = [letters_of(number, width) for number in range(4**width)]
    lost = [
        math.fsum(p for p, error in zip(chances, names, strict=False) if not commute(error, name)) for name in names
    ]
    return np.asarray(1 - 2 * np.array(lost))


def paulis_at(operation: Operation) -> range:
    """Every fault that those channels can cause at this operation, by number. A flip of any kind is 1."""
    return range(1, 2 if operation.kind in COLLAPSING else 4 ** len(operation.wires))
