"""The assertion that a program prepares a state."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from shotgate._checks.base import Measured, Terms, cannot_fail
from shotgate._checks.branch_check import BRANCH_DETECT, draws_needed, with_rounding
from shotgate._checks.specifications import (
    SpecificationField,
    amplitude_text,
    complex_array,
    complex_number,
    is_written,
    other_endian,
    pauli_letters,
    require_length,
    value_of,
)
from shotgate._checks.state_reading import Acceptance, Reading, StateCheck
from shotgate._checks.values import Tags
from shotgate._errors import NothingCounted, ShotgateError
from shotgate._model.amplitudes import Complexes, weights, with_paulis
from shotgate._model.bench import Bench
from shotgate._model.branches import Branches, Route
from shotgate._model.circuit import Record
from shotgate._model.evidence import Evidence
from shotgate._model.finding import Finding, Impostor
from shotgate._stats.sequential import Verdict

# A state of 24 qubits is 256 MB.
_MOST_QUBITS = 24
# Enough for amplitudes that are written to three decimals.
_NORM_TOLERANCE = 2e-3
# Where branches are drawn, so many times more may be drawn to find those that meet `given`.
_MOST_REDRAWS = 20


def _require_narrow(width: int) -> None:
    if width > _MOST_QUBITS:
        raise ShotgateError(
            f"A state of {width} qubits is past the limit of {_MOST_QUBITS}.",
            help="Test a smaller instance, or use `observable`, which can sample.",
            field=("type",),
        )


def _vector(value: Any, endian: str) -> Complexes:
    """The state with its first qubit as the highest bit of an index."""
    if isinstance(value, Mapping):
        keys = [str(key).replace(" ", "") for key in value]
        width = len(keys[0]) if keys else 0
        _require_narrow(width)
        vector = np.zeros(1 << width, complex)
        for key, written in zip(keys, value, strict=True):
            if not isinstance(written, str) or key.strip("01") or len(key) != width or not key or keys.count(key) > 1:
                hint = 'Give each outcome once, all of one length, like {"01": 0.6, "10": 0.8j}.'
                raise ShotgateError(
                    f"`{written}` can't be a key of this state.", help=hint, field=("expected", written)
                )
            vector[int(key, 2)] = complex_number(value[written], ("expected", written))
    else:
        vector = complex_array(value, 1)
        vector = vector if endian == "big" else other_endian(vector)
    if abs((total := weights(vector).sum()) - 1) > _NORM_TOLERANCE:
        raise ShotgateError(
            f"`expected` is not normalised: its probabilities sum to {total:.6g}.",
            help="Give amplitudes, whose squares sum to 1.",
            field=("expected",),
        )
    return np.asarray(vector / math.sqrt(total), complex)


def _infidelity(vector: Complexes, found: Complexes) -> float:
    """`found` has a column for each value of any other qubits that the state is entangled with."""
    return max(0.0, 1 - float(weights(vector.conj() @ found).sum() / weights(found).sum()))


class _Stabilizer(NamedTuple):
    sign: int
    letters: str

    def applied(self, found: Complexes) -> Complexes:
        axes = found.reshape(*[2] * len(self.letters), -1)
        return self.sign * with_paulis(axes, enumerate(self.letters)).reshape(found.shape)


def _stabilizers(written: Sequence[str]) -> list[_Stabilizer]:
    found: list[_Stabilizer] = []
    for index, text in enumerate(written):
        field = ("stabilizers", index)
        letters = pauli_letters(text[text.startswith(("+", "-")) :], field)
        for other in found:
            require_length(letters, len(other.letters), field)
            if sum(a != b and "I" not in (a, b) for a, b in zip(letters, other.letters, strict=True)) % 2:
                message = f"`{text}` and `{other.letters}` don't commute, so no state has both."
                raise ShotgateError(message, help="Correct one.", field=field)
        found.append(_Stabilizer(-1 if text.startswith("-") else 1, letters))
    if all(set(each.letters) == {"I"} for each in found):
        raise cannot_fail("the identity says nothing of a state", key="stabilizers")
    return found


def _outside(stabilizers: Sequence[_Stabilizer], found: Complexes) -> float:
    inside = functools.reduce(lambda state, each: (state + each.applied(state)) / 2, stabilizers, found)
    return max(0.0, 1 - float(weights(inside).sum() / weights(found).sum()))


def _amplitudes(reading: Reading) -> Complexes:
    _require_narrow(len(reading.qubits))
    return reading.state.vectors(reading.qubits)[..., 0]


class State(StateCheck):
    """The program prepares a state, up to a global phase, on every branch."""

    default_allow: ClassVar[float] = 1e-8
    distance_name: ClassVar[str] = "1 - fidelity"
    threshold_fields = ("allow",)

    type: Literal["state"] = "state"
    expected: SpecificationField | None = None
    """Amplitudes: a vector, a mapping from outcomes, a .npy file, or file.py:name."""
    stabilizers: Tags | None = None
    """Paulis that the state is a +1 eigenstate of, like +XX or -ZZ, with the first qubit on the left."""

    def _validate_thresholds(self) -> None:
        super()._validate_thresholds()
        if (self.expected is None) == (self.stabilizers is None):
            raise ShotgateError("A state has either `expected` or `stabilizers`.", help="Give one of them.")
        if self.stabilizers:
            _stabilizers(self.stabilizers)
        elif self.expected and is_written(self.expected):
            _vector(self.expected.value, "big")

    def describe(self) -> str:
        return f"the state of {self.expected.text if self.expected else ', '.join(self.stabilizers or ())}"

    def own_drift(self, evidence: Sequence[Evidence], terms: Terms, shots: int) -> Measured:
        distance = self.judge(evidence, terms).distance or 0.0
        return Measured(drift=distance, bound=distance, least_allow=self._allowed(terms), largest=1.0)

    def _judge(self, program: Branches, bench: Bench, terms: Terms) -> Finding:
        _require_narrow(sum(each.width for each in self._registers_read(program)))
        stabilizers = _stabilizers(self.stabilizers) if self.stabilizers else []
        written = value_of(self.expected, "expected", bench) if self.expected else None
        vector = None if stabilizers else _vector(written, bench.endian)

        def distance(reading: Reading) -> float:
            if vector is None:
                require_length(stabilizers[0].letters, len(reading.qubits), ("stabilizers", 0))
                return _outside(stabilizers, _amplitudes(reading))
            if (width := len(vector).bit_length() - 1) != len(reading.qubits):
                message = f"`expected` is for {width} qubits, and the check reads {len(reading.qubits)}."
                raise ShotgateError(message, help="Correct it, or the widths.", field=("expected",))
            return _infidelity(vector, _amplitudes(reading))

        (found, worst, accepted), drawn = self._over_branches(
            lambda routes: self._worst(program, list(routes), distance, bench, terms), bench, terms
        )
        finding = replace(self._finding(found, terms, None, (), drawn), accepted=accepted)
        if finding.verdict is Verdict.PASS and terms.explain:
            # Random outcomes are those of the state that is an even mixture of all.
            distances: dict[Impostor, float] = {"random": 1 - 0.5 ** (len(stabilizers) or len(worst.qubits))}
            if empty := self._empty_body(program):
                with contextlib.suppress(NothingCounted):
                    distances["empty"] = self._worst(empty, [Route()], distance, bench, terms)[0]
            limit = with_rounding(self._allowed(terms))
            return replace(finding, would_pass=frozenset(name for name, each in distances.items() if each <= limit))
        if bench.noisy or not terms.explain:
            return finding
        amplitudes, where = _amplitudes(worst), worst.branch.name().removeprefix(", ")
        fault = _broken_stabilizer(stabilizers, amplitudes) if vector is None else _wrong_amplitude(vector, amplitudes)
        hints = () if vector is None else _hints(vector, amplitudes, written, bench.endian, self._allowed(terms))
        return replace(finding, witness=f"{where}: {fault}" if where else fault, notes=tuple(hints))

    def _worst(
        self, program: Branches, routes: list[Route], distance: Callable[[Reading], float], bench: Bench, terms: Terms
    ) -> tuple[float, Reading, float | None]:
        """The distance of the worst measurement record, its worst branch, and the share that `given` accepted.

        Under noise, the distance is that of all the records together.
        """
        drawn, acceptance = routes[0].generator is not None, Acceptance()
        routes = routes + routes[2:] * _MOST_REDRAWS if drawn else routes
        readings: Iterable[Reading] = self._readings(program, routes, bench.endian, acceptance)
        if drawn:
            readings = _enough(readings, 2 + draws_needed(self.detect or BRANCH_DETECT, terms.alpha))
        chances, lost = defaultdict[Record, float](float), defaultdict[Record, float](float)
        worst: tuple[float, Reading] | None = None
        for reading in readings:
            found, record = distance(reading), b"" if bench.noisy else reading.branch.record
            chances[record] += reading.chance
            lost[record] += reading.chance * found
            if worst is None or not found <= worst[0]:
                worst = found, reading
        assert worst is not None
        furthest = worst[0] if drawn else max(lost[record] / chances[record] for record in chances)
        return furthest, worst[1], self._accepted(acceptance)


def _enough(readings: Iterable[Reading], count: int) -> Iterator[Reading]:
    """Drawn branches, until this many have met `given`."""
    met = 0.0
    for reading in readings:
        yield reading
        if (met := met + reading.share) >= count:
            return
    raise ShotgateError(
        "The program has too many branches to follow them all, and too few meet `given` to sample them.",
        help="Test a smaller instance, or raise `detect`.",
        field=("given",),
    )


def _broken_stabilizer(stabilizers: Sequence[_Stabilizer], found: Complexes) -> str:
    means = [np.vdot(found, each.applied(found)).real / weights(found).sum() for each in stabilizers]
    sign, letters = stabilizers[int(np.argmin(np.round(means, 12)))]
    return f"expected {letters} = {sign:+d}, got {round(sign * min(means), 9) + 0.0:.9g}"


def _wrong_amplitude(vector: Complexes, found: Complexes) -> str:
    sizes = weights(found).sum(axis=0)
    likeliest = found[:, sizes.argmax()] / math.sqrt(sizes.max())
    if _infidelity(likeliest, found) > 1e-9:
        return "the qubits read are entangled with others, so they have no state of their own"
    shared = np.abs(vector * likeliest).round(9).argmax()
    likeliest = likeliest * np.exp(1j * (np.angle(vector[shared]) - np.angle(likeliest[shared])))
    index = int(np.abs(likeliest - vector).round(12).argmax())
    outcome = f"{index:0{len(vector).bit_length() - 1}b}"
    return (
        f"expected the amplitude {amplitude_text(vector[index])} at {outcome}, got {amplitude_text(likeliest[index])}"
    )


def _hints(vector: Complexes, found: Complexes, written: object, endian: str, allow: float) -> Iterator[str]:
    if _infidelity(other_endian(vector), found) <= allow:
        order = f"`endian: {'little' if endian == 'big' else 'big'}`"
        yield f"It would fit with {'the bits of each key reversed' if isinstance(written, Mapping) else order}."
    if _infidelity(vector.conj(), found) <= allow:
        yield "It would fit the complex conjugate of `expected`."
