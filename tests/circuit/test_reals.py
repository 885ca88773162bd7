"""Floats that depend on measurement results."""

from shotgate._circuit.reals import Formula, Real, bits_behind, real_value

LOW, SIGN, CHOICE, UNUSED = 2, 4, 6, 8
FORMULAS = [
    Formula("integer", bits=(LOW, SIGN)),
    Formula("integer", bits=(UNUSED, 0)),
    Formula("fmul", (Real(0), 0.5)),
    Formula("choose", (Real(2), 7.0), (CHOICE,)),
]


def test_a_float_depends_on_the_bits_of_all_its_operands():
    assert bits_behind(FORMULAS, [1.5, Real(3)]) == [LOW, SIGN, CHOICE]


def test_a_float_is_computed_through_its_operands():
    ones = [{CHOICE, LOW}, {CHOICE, SIGN}, {LOW}]
    assert [real_value(FORMULAS, Real(3), bits.__contains__) for bits in ones] == [0.5, -1.0, 7.0]
