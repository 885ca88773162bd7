"""Reading the sum of Paulis that a suite writes or names."""

from collections.abc import Mapping
from typing import Any

from shotgate._checks.base import cannot_fail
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
