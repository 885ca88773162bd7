"""Deciding whether two Clifford circuits do the same, whatever they do to the qubits that they discard."""

import itertools
from collections.abc import Iterator

from shotgate._backends.equivalence.aligning import Pair
from shotgate._quantum.pauli_strings import CliffordFrame, PauliString, times
from shotgate._quantum.rotations import RotationForm


def clifford_bounds(pair: Pair) -> tuple[float, float] | None:
    """Bounds on the distance. None unless both are Clifford circuits, once their own rotations have merged.

    A product of Paulis that is seen at the end has a mean of 0, unless it pulls back to one on the inputs and some Zs
    of fresh qubits. So those products, with what they pull back to, are all that there is to know of a circuit.
    """
    forms = []
    for rotations in pair.rotations:
        forms.append(RotationForm(pair.width, rotations))
        if forms[-1].rotations:
            return None
    rounded, fresh = sum(form.rounded for form in forms) + 1e-12, pair.fresh
    for ours, theirs in itertools.permutations(form.frame for form in forms):
        for product in _certain_products(ours, pair):
            (x, z, phase), (other_x, other_z, other_phase) = ours.pulled_back(product), theirs.pulled_back(product)
            if (x, z & ~fresh, phase) != (other_x, other_z & ~fresh, other_phase):
                # On some input its mean is 1 for one circuit, and at most 0 for the other.
                return 0.5 - rounded if pair.is_readable else 0.0, 1.0
    return 0.0, rounded


def _certain_products(frame: CliffordFrame, pair: Pair) -> Iterator[PauliString]:
    """Generators of the products that can be seen, and that pull back to no X or Y on a fresh qubit."""
    seen = [
        *((1 << qubit, 0, 0) for qubit in pair.outputs),
        *((0, 1 << qubit, 0) for qubit in (*pair.outputs, *pair.read)),
    ]
    pivots, fresh = dict[int, tuple[int, PauliString]](), pair.fresh
    for product in seen:
        flips = frame.pulled_back(product)[0] & fresh
        while pivot := pivots.get(flips.bit_length()):
            flips, product = flips ^ pivot[0], times(product, pivot[1])
        if flips:
            pivots[flips.bit_length()] = flips, product
        else:
            yield product
