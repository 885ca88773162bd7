"""Sums of Paulis, and estimating one from shots in a few bases."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shotgate._checks.base import cannot_fail
from shotgate._checks.drawing import Take
from shotgate._checks.specifications import complex_number, pauli_letters
from shotgate._errors import ShotgateError


def read_terms(written: Any) -> dict[str, float]:
    """The coefficient of each product of Paulis, from a mapping or from a list of pairs."""
    pairs = list(written.items()) if isinstance(written, Mapping) else written
    if not (isinstance(pairs, list | tuple) and all(isinstance(e, list | tuple) and len(e) == 2 for e in pairs)):
        hint = 'Write it like {"ZI": 0.5, "XX": -1.2}.'
        raise ShotgateError("`terms` is not a mapping from Paulis to numbers.", help=hint, field=("terms",))
    terms: dict[str, float] = {}
    largest = max((abs(complex_number(value, ("terms", str(key)))) for key, value in pairs), default=0.0)
    for key, value in pairs:
        field = ("terms", str(key))
        letters, number = pauli_letters(key, field), complex_number(value, field)
        if letters in terms:
            raise ShotgateError(f"The term `{key}` is given twice.", help="Add the two together.", field=field)
        if len(letters) != len(first := next(iter(terms), letters)):
            message = f"The term `{key}` has {len(letters)} letters, and `{first}` has {len(first)}."
            raise ShotgateError(
                message, help="Give one letter for each qubit, with I where it doesn't act.", field=field
            )
        if abs(number.imag) > 1e-12 * largest:
            raise ShotgateError(f"The coefficient of `{key}` isn't real.", help="Correct it.", field=field)
        terms[letters] = number.real
    if not any(coefficient and letters.strip("I") for letters, coefficient in terms.items()):
        raise cannot_fail("`terms` is a constant", key="terms")
    return terms


def constant_and_spread(terms: Mapping[str, float]) -> tuple[float, float]:
    """The identity's coefficient, and how far the other terms can take the sum from that."""
    constant = math.fsum(coefficient for letters, coefficient in terms.items() if not letters.strip("I"))
    return constant, math.fsum(abs(coefficient) for letters, coefficient in terms.items() if letters.strip("I"))


@dataclass
class Group:
    """Terms that one basis measures together. The basis has I where none of them acts."""

    basis: str
    terms: dict[str, float]

    @property
    def spread(self) -> float:
        """The most that its terms can come to."""
        return constant_and_spread(self.terms)[1]

    def value(self, outcome: str) -> float:
        """What its terms come to on these bits."""
        if len(outcome) != len(self.basis) or outcome.strip("01"):
            raise ShotgateError(
                f"A shot gave `{outcome}`, and not a bit for each of the {len(self.basis)} qubits read.",
                help="Add `given: completed` if some shots end early.",
            )
        odd = [
            sum(bit == "1" and letter != "I" for bit, letter in zip(outcome, e, strict=True)) % 2 for e in self.terms
        ]
        return math.fsum(-each if flips else each for each, flips in zip(self.terms.values(), odd, strict=True))


def grouped(terms: Mapping[str, float]) -> list[Group]:
    """The terms in few bases: each, largest first, joins the first group that agrees with it on every qubit."""
    groups: list[Group] = []
    for letters, coefficient in sorted(terms.items(), key=lambda term: (-abs(term[1]), term[0])):
        if not coefficient or not letters.strip("I"):
            continue
        agrees = (g for g in groups if all(a == b or "I" in (a, b) for a, b in zip(letters, g.basis, strict=True)))
        if (group := next(agrees, None)) is None:
            groups.append(group := Group(letters, {}))
        group.basis = "".join(a if b == "I" else b for a, b in zip(letters, group.basis, strict=True))
        group.terms[letters] = coefficient
    return groups


def estimates(terms: Mapping[str, float], groups: Sequence[Group], takes: Sequence[Take], seed: int, most: int) -> Take:
    """Independent, bounded and unbiased estimates of the sum, as text, one for each shot and at most `most`.

    Each shot is in the basis of a group that is drawn in proportion to its spread, and is scaled up to match.
    """
    generator, (constant, spread) = np.random.default_rng(seed), constant_and_spread(terms)
    shares, left = np.array([group.spread for group in groups]) / spread, most

    def take(size: int) -> Counter[str]:
        nonlocal left
        found, size = Counter[str](), min(size, left)
        left -= size
        for group, draw, share, wanted in zip(groups, takes, shares, generator.multinomial(size, shares), strict=True):
            outcomes = draw(int(wanted))
            if sum(outcomes.values()) < wanted:
                # A batch that is short of one basis would be biased.
                return Counter()
            for outcome, hits in outcomes.items():
                found[repr(float(constant + np.clip(group.value(outcome) / share, -spread, spread)))] += hits
        return found

    return take
