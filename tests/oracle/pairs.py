"""Seeded pairs of circuits, and their true distance. Plain NumPy: it imports nothing from Shotgate.

A gate is its name, its qubits and its angles in radians.
"""

import math
import random

import numpy as np

from tests.oracle.simulator import X, Y, Z

HALF = math.pi / 2


def random_gates(draw, width, length):
    gates = []
    for _ in range(length):
        angle = draw.choice([HALF, -HALF, math.pi, HALF / 2, draw.uniform(-3, 3), draw.uniform(-3, 3)])
        name = draw.choice(["rxy", "rxy", "rz", "rzz", "rzz"] if width > 1 else ["rxy", "rz"])
        axis = (draw.choice([0.0, HALF, draw.uniform(-3, 3)]),) if name == "rxy" else ()
        gates.append((name, tuple(draw.sample(range(width), 1 + (name == "rzz"))), (angle, *axis)))
    return gates


def _hadamard(qubit):
    return [("rxy", (qubit,), (HALF, -HALF)), ("rz", (qubit,), (math.pi,))]


def _cx(control, target):
    cz = [("rzz", (control, target), (HALF,)), ("rz", (control,), (-HALF,)), ("rz", (target,), (-HALF,))]
    return [*_hadamard(target), *cz, *_hadamard(target)]


def rewritten(draw, gates):
    """Other gates with the same product, up to a global phase."""
    found = []
    for name, qubits, (angle, *axis) in gates:
        way = draw.randrange(4)
        if way == 0:
            found += [(name, qubits, (share * angle, *axis)) for share in (0.3, 0.7)]
        elif way == 1 and name == "rzz":
            found += [*_cx(*qubits), ("rz", qubits[1:], (angle,)), *_cx(*qubits)]
        elif way == 1 and name == "rz":
            found += [*_hadamard(*qubits), ("rxy", qubits, (angle, 0.0)), *_hadamard(*qubits)]
        elif way == 1:
            found.append((name, qubits, (-angle, axis[0] + math.pi)))
        else:
            found.append((name, qubits[::-1], (angle, *axis)))
    for _ in found:
        at = draw.randrange(len(found))
        pair = found[at : at + 2]
        if len(pair) == 2 and (set(pair[0][1]).isdisjoint(pair[1][1]) or "rxy" not in (pair[0][0], pair[1][0])):
            found[at : at + 2] = pair[::-1]
    return found


def slipped(draw, gates):
    """With one angle a little off, or one small rotation more."""
    at, slip = draw.randrange(len(gates)), 10 ** draw.uniform(-7, -0.5)
    name, qubits, (angle, *axis) = gates[at]
    if draw.random() < 0.3:
        return [*gates[:at], ("rxy", qubits[:1], (slip, 0.7)), *gates[at:]]
    return [*gates[:at], (name, qubits, (angle + slip, *axis)), *gates[at + 1 :]]


def applied(gates, width, columns):
    """What the gates make of each column."""
    state = columns.reshape(*[2] * width, -1).astype(complex)
    for name, qubits, (angle, *axis) in gates:
        turned = state
        for qubit in qubits:
            pauli = math.cos(axis[0]) * X + math.sin(axis[0]) * Y if name == "rxy" else Z
            turned = np.moveaxis(np.tensordot(pauli, turned, (1, qubit)), 0, qubit)
        state = math.cos(angle / 2) * state - 1j * math.sin(angle / 2) * turned
    return state.reshape(columns.shape)


def distance(kind, first, second, width):
    """For `operator`, `state`, `measured`, or `discarding`, which is a state without its last qubit."""
    start = np.eye(2**width) if kind == "operator" else np.eye(2**width, 1)
    ours, theirs = (applied(gates, width, start) for gates in (first, second))
    if kind == "operator":
        values = np.linalg.eigvals(theirs.conj().T @ ours)
        return math.sin(min(np.ptp(np.angle(values / values[0])), math.pi) / 2)
    if kind == "measured":
        return np.abs(np.abs(ours) ** 2 - np.abs(theirs) ** 2).sum() / 2
    ours, theirs = (each.reshape(-1, 2 if kind == "discarding" else 1) for each in (ours, theirs))
    factor = np.linalg.qr(np.hstack([ours, theirs]), mode="r")
    return np.abs(np.linalg.eigvalsh((factor * np.repeat([1, -1], ours.shape[1])) @ factor.conj().T)).sum() / 2


def seeded_pair(seed):
    """The kind, the width and the two circuits. An odd seed has a slip."""
    draw = random.Random(seed)
    kind = ("operator", "state", "measured", "discarding")[seed // 2 % 4]
    width = draw.randint(2, 6 if kind == "operator" else 10)
    first = random_gates(draw, width, draw.randint(5, 50))
    second = rewritten(draw, first)
    return kind, width, first, slipped(draw, second) if seed % 2 else second
