"""Arithmetic on values that may depend on results: case by case where there are few, and as logic otherwise."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

from shotgate._circuit.logic import FALSE, TRUE, Bit
from shotgate._circuit.reals import FUNCTIONS, bits_behind
from shotgate._lifting import floats, integers
from shotgate._lifting.paths import SymbolicPath, leaves_in
from shotgate._lifting.values import BitVector, BoundedReal, CannotLift, Lifted, Mux, leaves_of

_SHIFTS = ("shl", "lshr", "ashr")
# A float is tried on every value of up to this many bits, where a branch or an integer depends on it.
_MOST_BITS_TRIED = 12
# A float stays a tree, and so a gate for each case, while it depends on no more bits than this.
FEW_BITS = 3


def _conditions(tree: Lifted) -> set[int]:
    return {tree.condition, *_conditions(tree.if_true), *_conditions(tree.if_false)} if type(tree) is Mux else set()


def _stays_a_small_tree(operands: Sequence[Lifted]) -> bool:
    """Whether the operands are Mux trees of known values, and combining them gives hardly more cases than the largest
    has.
    """
    if math.prod(map(leaves_of, operands)) > 2**16 or any(
        type(leaf) in (BitVector, BoundedReal) for leaf in leaves_in(tuple(operands))
    ):
        return False
    *others, largest = sorted(operands, key=leaves_of)
    if math.prod(map(leaves_of, operands)) <= max(2**FEW_BITS, leaves_of(largest)):
        return True
    return set().union(*map(_conditions, others)) <= _conditions(largest)


def integer_operation(path: SymbolicPath, name: str, a: Lifted, b: Lifted, width: int) -> Lifted:
    """The result of LLVM's integer instruction or comparison `name` on two values of this width, which may depend on
    measurement results.
    """
    a, b = path.resolved(a), path.resolved(b)
    if (a is None) != (b is None) and name in ("and", "or"):
        # The other operand may settle some bits, and the result then isn't free to be anything. Undefined may be 0.
        a, b = (0 if operand is None else operand for operand in (a, b))
    if a is None or b is None:
        return None
    if type(a) is int and type(b) is int:
        return integers.known_operation(name, width)(a, b)
    if name in _SHIFTS and type(b) in (Mux, BitVector):
        return path.by_cases(b, lambda places: integer_operation(path, name, a, places, width))
    if Mux in (type(a), type(b)) and _stays_a_small_tree((a, b)):
        if leaves_of(a) >= leaves_of(b):
            return path.by_cases(a, lambda known: integer_operation(path, name, known, b, width))
        return path.by_cases(b, lambda known: integer_operation(path, name, a, known, width))
    if width > 64:
        return path.for_all_cases((a, b), integers.known_operation(name, width))
    x, y = path.as_vector(a), path.as_vector(b)
    return x and y and path.lift.arithmetic.operation(name, x, y, width)


def selected(path: SymbolicPath, condition: Lifted, if_true: Lifted, if_false: Lifted) -> Lifted:
    """The result of LLVM's `select`. An undefined condition is taken as true."""
    return path.chosen(TRUE if condition is None else path.as_bit(condition), if_true, if_false)


def resized(path: SymbolicPath, value: Lifted, width: int, new_width: int, *, is_signed: bool) -> Lifted:
    """An integer truncated or extended from `width` to `new_width` bits."""
    value = path.resolved(value)
    if value is None or (new_width >= width and not is_signed):
        return value
    if type(value) is int:
        return (integers.signed(value, width) if is_signed else value) % (1 << new_width)
    if type(value) in (Mux, BitVector) and (new_width > 64 or _stays_a_small_tree([value])):
        return path.by_cases(value, lambda known: resized(path, known, width, new_width, is_signed=is_signed))
    number = path.as_vector(value)
    return number and integers.in_register(integers.as_signed(number, width) if is_signed else number, new_width)


def regrouped(path: SymbolicPath, lanes: Sequence[Lifted], width: int, new_width: int) -> tuple[Lifted, ...]:
    """The bits of these integers, lowest first, cut into integers of `new_width` bits. One that has an undefined bit is
    undefined.
    """
    bits = list[Bit | None]()
    for number in map(path.as_vector, lanes):
        bits += integers.lowest_bits(number, width) if number else [None] * width

    def joined(group: Sequence[Bit | None]) -> Lifted:
        defined = [bit for bit in group if bit is not None]
        if len(defined) < new_width:
            return None
        return integers.in_register(integers.bit_vector([*defined, FALSE]), new_width)

    return tuple(map(joined, itertools.batched(bits, new_width)))


def to_float(path: SymbolicPath, value: Lifted, width: int, *, is_signed: bool) -> Lifted:
    """An integer converted to a float, as by LLVM's `sitofp` or `uitofp`."""
    if (number := path.as_vector(value)) is None:
        return None
    if len({bit >> 1 for bit in number.bits} - {0}) <= FEW_BITS:
        return path.for_all_cases([value], lambda known: float(integers.signed(known, width) if is_signed else known))
    return path.lift.formulas.of_integer((integers.as_signed if is_signed else integers.as_unsigned)(number, width))


def to_integer(path: SymbolicPath, value: Lifted, width: int, *, is_signed: bool) -> Lifted:
    """A float converted to an integer, as by LLVM's `fptosi` or `fptoui`."""

    def truncated(number: float) -> int | None:
        least = -(1 << width - 1) if is_signed else 0
        return int(number) % (1 << width) if least - 1 < number < least + (1 << width) else None

    return _on_every_value(path, [value], truncated)


def float_operation(path: SymbolicPath, name: str, operands: Sequence[Lifted]) -> Lifted:
    """The result of the float function `name`, one of FUNCTIONS. It is a formula if an operand depends on measurement
    results.
    """
    operands = [path.resolved(operand) for operand in operands]
    if any(operand is None for operand in operands):
        return None
    if _stays_a_small_tree(operands):
        return path.for_all_cases(operands, FUNCTIONS[name])
    return path.lift.formulas.apply(name, [path.as_real(operand) for operand in operands])


def float_comparison(path: SymbolicPath, predicate: str, a: Lifted, b: Lifted) -> Lifted:
    """The result of LLVM's `fcmp` with this predicate, on two floats that may depend on measurement results."""
    if (
        a is not None
        and b is not None
        and (settled := floats.compared(predicate, path.as_real(a), path.as_real(b))) is not None
    ):
        return settled
    return _on_every_value(path, [a, b], lambda x, y: floats.compared(predicate, x, y))


def is_in_float_classes(path: SymbolicPath, number: Lifted, classes: int) -> Lifted:
    """The result of `llvm.is.fpclass`, by which unoptimised code checks that an angle is finite."""
    real, finite = number is not None and path.as_real(number), classes & floats.FINITE_CLASSES
    if isinstance(real, BoundedReal) and math.isfinite(real.high) and finite in (0, floats.FINITE_CLASSES):
        return int(finite != 0)
    return _on_every_value(path, [number], lambda known: int(bool(classes & floats.class_of(known))))


def unknown_bits_of(path: SymbolicPath, numbers: Sequence[Lifted]) -> set[Bit]:
    """The unknown bits that the formulas in these floats depend on, none of them negated."""
    reals = [leaf.real for leaf in leaves_in(tuple(numbers)) if type(leaf) is BoundedReal]
    return {path.given(bit) & ~1 for bit in bits_behind(path.lift.formulas.listed, reals)} - {0}


def _on_every_value(path: SymbolicPath, numbers: Sequence[Lifted], function: Callable[..., int | None]) -> Lifted:
    if any(number is None for number in numbers):
        return None
    bits = unknown_bits_of(path, numbers)
    if len(bits) > _MOST_BITS_TRIED and len(path.lift.logic.support(bits)) > _MOST_BITS_TRIED:
        raise CannotLift(f"it compares or rounds a float that depends on more than {_MOST_BITS_TRIED} results")
    return path.for_all_cases(numbers, function)


def integer_intrinsic(path: SymbolicPath, name: str, operands: Sequence[Lifted], width: int) -> Lifted:
    """The result of an LLVM intrinsic on integers. `name` is without `llvm.` and the type, such as `abs`."""

    def operate(operation: str, left: Lifted, right: Lifted) -> Lifted:
        return integer_operation(path, operation, left, right, width)

    a, b = (*operands, None)[:2]
    match name:
        case "smax" | "umax" | "smin" | "umin":
            return selected(path, operate(name[0] + ("gt" if name.endswith("max") else "lt"), a, b), a, b)
        case "abs":
            return selected(path, operate("slt", a, 0), operate("sub", 0, a), a)
        case "vector.reduce.add" | "vector.reduce.and" | "vector.reduce.or" | "vector.reduce.xor" if a is not None:
            return functools.reduce(functools.partial(operate, name.rpartition(".")[2]), a)
        case "usub.sat":
            return selected(path, operate("ugt", a, b), operate("sub", a, b), 0)
        case "fshl" | "fshr":

            def funnelled(amount: int) -> Lifted:
                if (left := (amount if name == "fshl" else -amount) % width) == 0:
                    return a if name == "fshl" else b
                return operate("or", operate("shl", a, left), operate("lshr", b, width - left))

            return path.for_all_cases([operate("urem", operands[2], width)], funnelled)
        case "ctpop" | "ctlz" | "cttz" if number := path.as_vector(a):
            bits, total = integers.lowest_bits(number, width), 0
            for place, bit in enumerate(bits if name != "cttz" else reversed(bits)):
                if name == "ctpop":
                    total = operate("add", total, integers.flag(bit))
                else:
                    total = path.chosen(bit, width - 1 - place, total if place else width)
            return total
    raise CannotLift(f"it calls `llvm.{name}`")
