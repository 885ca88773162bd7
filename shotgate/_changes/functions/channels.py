"""Comparing two small programs branch by branch: to find the simplest input that they differ on, or that none is.

Each branch of a program is a Kraus operator. Two programs do the same if, for each thing that they can report, the
operators of the branches that report it add up to the same Choi matrix.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shotgate._backends.equivalence.aligning import exact_numbers
from shotgate._backends.states.branches import Branches
from shotgate._backends.states.columns import Columns
from shotgate._errors import CannotFollow, ShotgateError
from shotgate._model.arrays import Complexes
from shotgate._model.equivalence import EQUIVALENT_ALLOW
from shotgate._model.experiment import Experiment
from shotgate._model.outcomes import Shot
from shotgate._model.program import Program
from shotgate._model.registers import ARGUMENT_BEFORE, Register, places
from shotgate._quantum.named_gates import native_gates
from shotgate._simulate.amplitudes import Amplitudes, weights
from shotgate._simulate.merging.pure import Following

_MOST_PROVED_QUBITS, _MOST_SEARCHED_QUBITS = 9, 18
# 256 MB of amplitudes, for all of a program's branches.
_MOST_ENTRIES = 2**24
_MOST_INPUTS = 256
# How far a branch's normalised operator may be from those of the other program. Rounded angles move it far less.
_OFF_SPAN = 1e-3
# The gates that take a qubit from 0 to each state, as a witness spells it.
_PREPARATIONS = {"+": ("h",), "i": ("h", "s")}
_LEGENDS = {"+": "+ is |0>+|1>", "i": "i is |0>+i|1>"}


class _Outcome(NamedTuple):
    """All the branches that report one thing."""

    shot: Shot
    # By branch, by basis state of the qubits, and by input. A shot that ends early has only one row.
    operators: Complexes


def _outcomes(program: Program, start: Amplitudes) -> dict[Hashable, _Outcome]:
    """The program's branches from this start, grouped by what they report. Raises CannotFollow if too many."""
    width, entries = sum(register.width for register in program.registers), 0
    shots, operators = dict[Hashable, Shot](), defaultdict[Hashable, list[Complexes]](list)
    for branch in Branches(Experiment(program=program, counts_panics=True)).follow(start, Following(outputs=None)):
        operator = np.zeros((1 if branch.shot.ending else 1 << width, start.inputs), complex)
        if (entries := entries + operator.size) > _MOST_ENTRIES:
            raise CannotFollow("It has too many branches to keep the state of each.")
        states = 1.0 if branch.shot.ending or not width else branch.state.vectors(range(width))[:, 0]
        operator[:, branch.inputs] = states * np.sqrt(branch.shares * branch.mass)
        numbers = exact_numbers(branch.shot)
        fields = frozenset(
            (tag, field.kinds, field.atoms, _comparable(numbers[tag])) for tag, field in branch.shot.fields
        )
        shots[key := (fields, branch.shot.ending)] = branch.shot
        operators[key].append(operator)
    return {key: _Outcome(shots[key], np.array(operators[key])) for key in shots}


def _comparable(numbers: Sequence[float]) -> str:
    """The numbers as text, in which NaN equals itself and -0 equals 0."""
    return str([number + 0.0 for number in numbers])


def _side_by_side(old: Program, new: Program, start: Amplitudes) -> list[tuple[Shot, Complexes, Complexes]]:
    """Each thing that either reports, with the operators of both."""
    sides = [_outcomes(program, start) for program in (old, new)]
    pairs = []
    for key, (shot, operators) in (sides[0] | sides[1]).items():
        before, after = (side[key].operators if key in side else np.zeros_like(operators[:1]) for side in sides)
        pairs.append((shot, before, after))
    return pairs


def _trace_distance(before: Complexes, after: Complexes) -> float:
    """The trace distance of two mixed states, each given as rows of unnormalised state vectors."""
    reduced = np.linalg.qr(np.vstack([before, after]).T, mode="r")
    signs = np.repeat([1, -1], [len(before), len(after)])
    return float(np.abs(np.linalg.eigvalsh((reduced * signs) @ reduced.conj().T)).sum() / 2)


def _is_in_span(ours: Complexes, theirs: Complexes) -> bool:
    """Whether each of our rows, however small, is nearly a linear combination of theirs. Rows of 0s don't count."""
    nonzero = (side[side.any(axis=1)] for side in (ours, theirs))
    rows, basis = (side.T / np.linalg.norm(side, axis=1) for side in nonzero)
    coefficients = np.linalg.lstsq(basis, rows, rcond=EQUIVALENT_ALLOW)[0]
    return bool((np.linalg.norm(rows - basis @ coefficients, axis=0) <= _OFF_SPAN).all())


def _are_alike(old: Program, new: Program, most_qubits: int) -> bool:
    widths = [sum(register.width for register in program.registers) for program in (old, new)]
    return widths[0] == widths[1] <= most_qubits


def are_same_channel(old: Program, new: Program) -> bool:
    """Whether two programs are proved to do the same on every input and branch. False proves nothing."""
    if not _are_alike(old, new, _MOST_PROVED_QUBITS):
        return False
    borrowed = [register for register in old.registers if register.borrowed]
    try:
        pairs = _side_by_side(old, new, Columns(borrowed, (), "big").identity())
    except ShotgateError:
        return False
    if borrowed and any(shot.ending for shot, _, _ in pairs):
        # Only the chance of ending on each basis input is known, and a superposition's doesn't follow from those.
        return False
    flattened = [(before.reshape(len(before), -1), after.reshape(len(after), -1)) for _, before, after in pairs]
    # With Choi matrices that aren't normalised, this bounds half the diamond norm.
    if math.fsum(itertools.starmap(_trace_distance, flattened)) > EQUIVALENT_ALLOW:
        return False
    # A wrong branch may be too rare to show in that distance. But the operators of equal channels span the same space.
    return all(_is_in_span(before, after) and _is_in_span(after, before) for before, after in flattened)


def distance_on_random_input(old: Program, new: Program) -> float | None:
    """The trace distance of what two programs make of one seeded, random product state. None if they are too large.

    Product states span all operators, so two programs that differ at all do so on almost every such state. That is no
    proof: the distance there may be smaller than the largest by a factor that is exponential in the width.
    """
    if not _are_alike(old, new, _MOST_SEARCHED_QUBITS):
        return None
    lent = [register for register in new.registers if register.borrowed]
    start, generator = Amplitudes.of_bits(np.zeros((sum(r.width for r in lent), 1), bool)), np.random.default_rng(0)
    for qubit in range(sum(register.width for register in lent if register.start is None)):
        # Near the equator, so that no basis state has much less weight than another.
        for name, half_turns in (("rx", generator.uniform(0.4, 0.6)), ("rz", generator.uniform(0, 2))):
            for gate in native_gates(name, (qubit,), (half_turns,)):
                start.apply(gate)
    try:
        pairs = _side_by_side(old, new, start)
    except ShotgateError:
        return None
    return math.fsum(_trace_distance(before[..., 0], after[..., 0]) for _, before, after in pairs)


def simplest_difference(old: Program, new: Program) -> str | None:
    """A sentence on the first input found that tells them apart: a basis state with few 1s, or else a superposition."""
    if not _are_alike(old, new, _MOST_SEARCHED_QUBITS):
        return None
    free = [register for register in new.registers if register.borrowed and register.start is None]
    width, total = sum(register.width for register in free), sum(register.width for register in new.registers)
    lent = sum(register.width for register in new.registers if register.borrowed)
    count = min(_MOST_INPUTS, 1 << _MOST_SEARCHED_QUBITS - total)
    for turned in _superpositions(width):
        others = [qubit for qubit in range(width) if qubit not in turned]
        ones = (chosen for size in range(len(others) + 1) for chosen in itertools.combinations(others[::-1], size))
        inputs = list(itertools.islice(ones, max(1, count // 8) if turned else count))
        start = Amplitudes.of_bits(
            np.array([[qubit in chosen for chosen in inputs] for qubit in range(lent)], bool).reshape(lent, len(inputs))
        )
        for qubit, state in turned.items():
            for gate in (native for name in _PREPARATIONS[state] for native in native_gates(name, (qubit,), ())):
                start.apply(gate)
        try:
            pairs = _side_by_side(old, new, start)
        except ShotgateError:
            return None
        for column, chosen in enumerate(inputs):
            on_input = [(shot, before[..., column], after[..., column]) for shot, before, after in pairs]
            if (distance := math.fsum(_trace_distance(*sides) for _, *sides in on_input)) > EQUIVALENT_ALLOW:
                letters = "".join(turned.get(qubit, "01"[qubit in chosen]) for qubit in range(width))
                legend = "".join(f" ({_LEGENDS[state]})" for state in set(turned.values()))
                lead = f"On input {_by_register(letters, free)}{legend}, it" if width else "It"
                return f"{lead} {_difference(on_input, new.registers, distance)}"
    return None


def _superpositions(width: int) -> Iterator[dict[int, str]]:
    """The state of each qubit that isn't in a basis state, simplest first."""
    yield {}
    for state in _PREPARATIONS:
        yield from ({qubit: state} for qubit in range(width))
        yield from [dict.fromkeys(range(width), state)] if width > 1 else []


def _by_register(letters: str, registers: Sequence[Register]) -> str:
    return ", ".join(f"{name}={letters[span.start : span.stop]}" for name, span in places(registers).items() if span)


def _difference(
    pairs: Sequence[tuple[Shot, Complexes, Complexes]], registers: Sequence[Register], distance: float
) -> str:
    """What the two give in the Z basis, in words. If that is the same, only their phases differ."""
    chances = [(shot, weights(before).sum(axis=0), weights(after).sum(axis=0)) for shot, before, after in pairs]

    def most_changed(sign: int) -> tuple[str, float, float]:
        shot, before, after = max(chances, key=lambda chance: round(float((sign * (chance[2] - chance[1])).max()), 9))
        index = int((sign * (after - before)).round(9).argmax())
        return _outcome_text(shot, index, registers), float(before[index]), float(after[index])

    gained, was, now = most_changed(1)
    if now - was <= EQUIVALENT_ALLOW / 10:
        return f"gives the same bits but another relative phase: the states are {distance:.3g} apart in trace distance."
    lost, lost_was, _ = most_changed(-1)
    if min(now, lost_was) > 1 - 1e-9:
        return f"gives {gained}, where it gave {lost}."
    digits = max(3, 1 - math.floor(math.log10(now - was)))
    return f"gives {gained} with chance {round(now, 12):.{digits}g}, where that was {round(was, 12):.{digits}g}."


def _outcome_text(shot: Shot, index: int, registers: Sequence[Register]) -> str:
    width = 0 if shot.ending else sum(register.width for register in registers)
    parts = [_by_register(f"{index:0{width}b}", registers)] if width else []
    parts += [f"{tag}={field.text}" for tag, field in shot.fields if not tag.startswith(ARGUMENT_BEFORE)]
    return ", ".join([*parts, *([f"`{shot.ending}`"] if shot.ending else [])]) or "nothing"
