"""The assertion that a subroutine applies a matrix, or does what another subroutine does."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from shotgate._checks.base import BLUNTEST_MULTIPLE, Terms
from shotgate._checks.branch_check import (
    BranchCheck,
    borrowed_registers,
    commonest,
    named_values,
    phase_text,
    require_finished,
    values_of,
    values_text,
    with_rounding,
)
from shotgate._checks.specifications import (
    SpecificationField,
    amplitude_text,
    complex_array,
    is_written,
    other_endian,
    value_of,
)
from shotgate._checks.values import Tags, suggestion
from shotgate._errors import ShotgateError
from shotgate._model.amplitudes import Amplitudes, Complexes, weights
from shotgate._model.bench import Bench
from shotgate._model.branches import Branch, Branches, NeedBranches, Route, empty_body
from shotgate._model.experiment import Need
from shotgate._model.finding import Finding
from shotgate._model.registers import CONTROL, Form, Register, places
from shotgate._stats.evidence import ROUNDING
from shotgate._stats.sequential import Verdict

# A matrix of 10 qubits is 16 MB, and so is a state of 20. A state of 24 is 256 MB, and a gate on it takes 0.2 s.
MOST_MATRIX_QUBITS, MOST_STATE_QUBITS, _MOST_FOR_TWO_STATES = 10, 24, 18


class Columns:
    """Applies a subroutine to the columns of the identity, or to random states. A control is the highest bit."""

    def __init__(self, registers: Sequence[Register], projected: Sequence[str], endian: str) -> None:
        self._where, self._endian = places(registers), endian
        self.registers = [each for each in registers if each.name not in projected]
        self._projected = [qubit for name in projected for qubit in self._where[name]]
        own = [qubit for each in self.registers if each.name != CONTROL for qubit in self._where[each.name]]
        self.width = len(own)
        # From the highest bit of an index to the lowest.
        self._order = [*self._where.get(CONTROL, ()), *(own if endian == "big" else own[::-1])]

    def identity(self) -> Amplitudes:
        """Every basis state, in the order of a matrix's columns."""
        size = 1 << len(self._order)
        bits = np.zeros((len(self._order) + len(self._projected), size), bool)
        bits[self._order] = np.arange(size) >> np.arange(len(self._order))[::-1, None] & 1
        return Amplitudes.of_bits(bits)

    def random_states(self, seed: int) -> Amplitudes:
        """States in which every input has the same weight and a phase of its own, so that none can hide."""
        shape = 1 << len(self._order), 2 if self.width <= _MOST_FOR_TWO_STATES else 1
        turns = np.random.default_rng(seed).random(shape)
        return Amplitudes.of_vectors(self._order, np.exp(2j * math.pi * turns - math.log(shape[0]) / 2, dtype=complex))

    def outputs(self, branch: Branch, inputs: int) -> Complexes:
        """What the branch makes of each input, scaled as if the branch were certain."""
        require_finished(branch)
        state = branch.state.copy()
        for qubit in self._projected:
            state.keep_zero(qubit)
        found = np.zeros((1 << len(self._order), inputs), complex)
        found[:, branch.inputs] = state.vectors(self._order)[:, 0] * np.sqrt(
            branch.shares * inputs / branch.shares.sum()
        )
        return found

    def text(self, index: int) -> str:
        """The registers' values at a row or a column."""
        bits = dict(zip(self._order, map(int, f"{index:0{len(self._order)}b}"), strict=False))
        values = values_of((bits[qubit] for qubit in sorted(bits)), self.registers, self._endian)
        return values_text(named_values(values, self.registers)).replace(CONTROL, "control")


def _aligned(found: Complexes, expected: Complexes) -> Complexes:
    """With the global phase that brings it closest."""
    overlap = np.vdot(found, expected)
    return found * (overlap / abs(overlap)) if abs(overlap) > 1e-300 else found


def gap(found: Complexes, expected: Complexes) -> float:
    """The largest difference in any entry, up to a global phase."""
    return float(np.abs(_aligned(found, expected) - expected).max())


def _operator_distance(found: Complexes, expected: Complexes) -> float:
    """The most by which any state comes out wrong. For random states, the most by which one of them does."""
    error = _aligned(found, expected) - expected
    if error.shape[0] != error.shape[1]:
        return float(np.linalg.norm(error, axis=0).max())
    # The cheap norm is never the smaller, and is enough to show that there is only rounding.
    rough = float(np.linalg.norm(error))
    return rough if not rough > ROUNDING else float(np.linalg.norm(error, 2))


def _under_control(matrix: Complexes) -> Complexes:
    return np.kron(np.diag([1, 0]), np.eye(len(matrix))) + np.kron(np.diag([0, 1]), matrix)


class _Worst(NamedTuple):
    distance: float
    found: Complexes
    name: str
    # Whether the chance of the branch depends on the input, and whether a discarded qubit had a part in that.
    leaks: bool
    unseen: bool
    # The largest of any branch.
    operator_distance: float = 0.0


class Unitary(BranchCheck):
    """The subroutine applies a matrix, up to a global phase, on every branch."""

    default_allow: ClassVar[float] = 1e-6
    distance_name: ClassVar[str] = "largest error in an entry"

    type: Literal["unitary"] = "unitary"
    expected: SpecificationField
    """A matrix: written out, a .npy file, or file.py:name. That may also name another subroutine."""
    project: Tags | None = None
    """Registers that start at 0 and are kept only at 0, so that `expected` is a block."""
    controlled: bool = False
    """Check it under Guppy's `control`, where a global phase counts."""

    @property
    def _form(self) -> Form:
        return "controlled" if self.controlled else "marked"

    def needs(self, terms: Terms) -> Sequence[Need]:
        return [NeedBranches(form=self._form)]

    def describe(self) -> str:
        block = f" where {', '.join(self.project)} is 0" if self.project else ""
        return f"the operator of {self.expected.text}{block}{', under control' * self.controlled}"

    def _validate_thresholds(self) -> None:
        super()._validate_thresholds()
        if is_written(self.expected):
            self._matrix(self.expected.value)

    def _matrix(self, value: object) -> Complexes:
        matrix = complex_array(value, 2)
        if len(matrix) > 1 << MOST_MATRIX_QUBITS:
            raise _too_wide(len(matrix).bit_length() - 1)
        # Entries that are each within `allow` of a unitary's can move a product of columns this far.
        slack = 1e-9 + 3 * math.sqrt(len(matrix)) * (self.default_allow if self.allow is None else self.allow)
        if not self.project and (off := np.abs(matrix.conj().T @ matrix - np.eye(len(matrix))).max()) > slack:
            raise ShotgateError(
                f"`expected` is not unitary: its columns are {off:.2g} from orthonormal.",
                help="Correct it, or give more digits. For a block of a larger unitary, add `project`.",
                field=("expected",),
            )
        return matrix

    def _judge(self, program: Branches, bench: Bench, terms: Terms) -> Finding:
        registers = borrowed_registers(program, self.type)
        names = [each.name for each in registers if each.name != CONTROL]
        for name in self.project or ():
            if name not in names:
                hint = suggestion(name, names, "registers")
                raise ShotgateError(f"The program has no register `{name}`.", help=hint, field=("project",))
        columns = Columns(registers, self.project or (), bench.endian)
        if columns.width > MOST_STATE_QUBITS:
            raise _too_wide(columns.width)
        widths = [each.width for each in registers if each.name != CONTROL]
        other, whole = bench.subroutine(self.expected, self._form, widths), columns.width <= MOST_MATRIX_QUBITS
        if other is None and not whole:
            raise _too_wide(columns.width)
        start = columns.identity() if whole else columns.random_states(terms.seed)
        # On a random state, an error in one entry shrinks with the state's amplitudes.
        scale = 1.0 if whole else math.sqrt(2 ** (columns.width + self.controlled))
        if other is None:
            expected = self._fitting_matrix(columns, bench)
        else:
            expected = self._reference(other, program, columns, start, scale, bench, terms)
        worst, drawn = self._over_branches(
            lambda routes: _worst(program, routes, columns, start, expected, self._allowed(terms) / scale), bench, terms
        )
        distance = worst.distance * scale
        notes = () if whole else (f"Past {MOST_MATRIX_QUBITS} qubits, the two are compared on random states.",)
        finding = self._finding(distance, terms, None, notes, drawn)
        finding = replace(finding, operator_distance=worst.operator_distance)
        if not terms.explain:
            return finding
        if finding.verdict is Verdict.FAIL:
            hints = self._hints(worst, expected, bench.endian, self._allowed(terms)) if whole else ()
            return replace(finding, witness=_witness(worst, expected, columns, whole=whole), notes=tuple(hints))
        [untouched] = empty_body(program.registers).follow(start, Route())
        from_empty = gap(columns.outputs(untouched, start.inputs), expected) * scale
        is_itself = other is not None and other.identity == program.identity
        return replace(
            finding,
            would_pass=frozenset(["empty"] if from_empty <= with_rounding(self._allowed(terms)) else []),
            expects_identity=from_empty <= self.default_allow and not is_itself,
            weaknesses=tuple(self._weaknesses(worst, self._allowed(terms), is_itself=is_itself)),
        )

    def _weaknesses(self, worst: _Worst, allow: float, *, is_itself: bool) -> Iterator[ShotgateError]:
        if is_itself:
            hint = "Name a matrix, or a subroutine that was written another way."
            yield ShotgateError("`expected` is the program itself.", help=hint, field=("expected",))
        if worst.operator_distance > BLUNTEST_MULTIPLE * allow + ROUNDING:
            yield ShotgateError(
                f"every entry is within `allow`, but some state comes out wrong by {worst.operator_distance:.2g}.",
                help="Entries shrink as a matrix grows. Lower `allow`, and correct the program if it then fails.",
                field=("allow",),
            )

    def _fitting_matrix(self, columns: Columns, bench: Bench) -> Complexes:
        matrix, size = self._matrix(value_of(self.expected, "expected", bench)), 1 << columns.width
        if len(matrix) != size:
            raise ShotgateError(
                f"`expected` is {len(matrix)} x {len(matrix)}, and {columns.width} qubits need {size} x {size}.",
                help="Correct the matrix or the widths. Ancillas, `project` registers and the control don't count.",
                field=("expected",),
            )
        return _under_control(matrix) if self.controlled else matrix

    def _reference(
        self,
        other: Branches,
        program: Branches,
        columns: Columns,
        start: Amplitudes,
        scale: float,
        bench: Bench,
        terms: Terms,
    ) -> Complexes:
        """What the other subroutine does, which must be the same on all its branches."""
        ours, theirs = (sum(each.width for each in side.registers if each.borrowed) for side in (program, other))
        if ours != theirs:
            message = f"`expected` takes {theirs - self.controlled} qubits, and the program {ours - self.controlled}."
            raise ShotgateError(message, help="Name a subroutine with the same registers.", field=("expected",))
        branch = next(other.follow(start, Route(generator=np.random.default_rng(0))))
        expected = columns.outputs(branch, start.inputs)
        if branch.record or branch.unseen:
            limit = self._allowed(terms) / scale
            worst, _ = self._over_branches(
                lambda each: _worst(other, each, columns, start, expected, limit), bench, terms
            )
            if worst.distance > with_rounding(limit):
                raise ShotgateError(
                    "`expected` is no unitary: what it does depends on a measurement, or on a qubit that it discards.",
                    help="Correct that subroutine.",
                    field=("expected",),
                )
        # Native gates leave an arbitrary global phase, which would only clutter a witness.
        return np.asarray(expected * np.exp(-1j * np.angle(expected[np.abs(expected[:, 0]).round(9).argmax(), 0])))

    def _hints(self, worst: _Worst, expected: Complexes, endian: str, allow: float) -> Iterator[str]:
        if worst.leaks:
            culprit = "A discarded qubit" if worst.unseen else "A measurement"
            yield f"{culprit} depends on the input, so the subroutine is no unitary."
        half = len(expected) // 2 if self.controlled else 0
        found, wanted = worst.found[half:, half:], expected[half:, half:]
        if (
            self.controlled
            and gap(found, wanted) <= allow
            and gap(worst.found[:half, :half], np.eye(half, dtype=complex)) <= allow
        ):
            turn = phase_text(complex(np.vdot(wanted, found) * expected[0, 0] / worst.found[0, 0]))
            yield f"It is right but for a global phase of {turn}, which counts under `control`."
            return
        variants = {
            f"with `endian: {'little' if endian == 'big' else 'big'}`": other_endian(wanted),
            "the inverse of `expected`": wanted.conj().T,
            "the complex conjugate of `expected`": wanted.conj(),
            "the transpose of `expected`": wanted.T,
        }
        yield from (f"It would fit {name}." for name, each in variants.items() if gap(found, each) <= allow)
        if self.project and (size := np.linalg.norm(wanted)) and (factor := np.linalg.norm(found) / size):
            yield from [f"It would fit `expected` times {factor:.6g}."] * (gap(found, wanted * factor) <= allow)


def _worst(
    program: Branches, routes: Iterable[Route], columns: Columns, start: Amplitudes, expected: Complexes, limit: float
) -> _Worst:
    """The first branch that is further than the limit from `expected`, or else the furthest."""
    worst, furthest = None, 0.0
    for branch in (branch for route in routes for branch in program.follow(start, route)):
        found = columns.outputs(branch, start.inputs)
        if not (distance := gap(found, expected)) <= (worst.distance if worst else -1):
            leaks = len(branch.inputs) < start.inputs or bool(branch.shares.min() < 1 - 1e-6)
            worst = _Worst(distance, found, branch.name(), leaks, branch.unseen)
        if math.isfinite(distance):
            furthest = max(furthest, _operator_distance(found, expected))
        if not distance <= with_rounding(limit):
            break
    assert worst is not None
    return worst._replace(operator_distance=furthest)


def _witness(worst: _Worst, expected: Complexes, columns: Columns, *, whole: bool) -> str:
    if not whole:
        row = int(np.abs(_aligned(worst.found, expected) - expected).max(axis=1).argmax())
        return f"On a random state{worst.name}, the two subroutines differ most in the amplitude of {columns.text(row)}"
    overlaps = (expected.conj() * worst.found).sum(axis=0)
    turns = np.where(np.abs(overlaps) > 1e-9, np.exp(1j * np.angle(overlaps)), 1)
    # The inputs are compared with the first whose phase is the commonest.
    first = commonest(turns, weights(overlaps))
    errors = np.abs(worst.found / turns[first] - expected)
    column = int(errors.max(axis=0).round(12).argmax())
    where, row = f"{columns.text(column)}{worst.name}", int(errors[:, column].round(12).argmax())
    if np.abs(worst.found[:, column] / turns[column] - expected[:, column]).max() < errors[row, column] / 1000:
        turn = phase_text(turns[column] / turns[first])
        return f"{where}: the output is right, but its phase is off by {turn} from that of {columns.text(first)}"
    wanted, got = (amplitude_text(each[row, column]) for each in (expected, worst.found / turns[first]))
    return f"{where}: expected the amplitude {wanted} at {columns.text(row)}, got {got}"


def _too_wide(width: int) -> ShotgateError:
    return ShotgateError(
        f"{width} qubits are past the limit: {MOST_MATRIX_QUBITS} for a matrix, and {MOST_STATE_QUBITS} for "
        "comparing two subroutines.",
        help="Test a smaller instance, or use `computes`, which has no such limit.",
        field=("expected",),
    )
