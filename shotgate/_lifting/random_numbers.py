"""Selene's calls for the shot number and for random numbers. Its generator is PCG32, with the seed as its stream."""

import functools

from shotgate._circuit.logic import FALSE
from shotgate._lifting import arithmetic, integers, memory
from shotgate._lifting.paths import SymbolicPath
from shotgate._lifting.values import CannotLift, Lifted
from shotgate._model.shot_numbers import shot_number

_MULTIPLIER, _START, _MASK = 6364136223846793005, 42, 2**64 - 1
# Where a path's memory holds the generator's seed, and how many draws it has made.
_SEED, _DRAWS = -1, -2


@functools.lru_cache(maxsize=2)
def _state(seed: int, position: int) -> int:
    """The state of Selene's random generator after `position` draws. It is linear, so it jumps there by repeated
    squaring.
    """
    multiplier, increment = _MULTIPLIER, (seed << 1 | 1) & _MASK
    state, steps = _START + increment, position + 1
    while steps:
        if steps & 1:
            state = (state * multiplier + increment) & _MASK
        multiplier, increment, steps = multiplier**2 & _MASK, increment * (multiplier + 1) & _MASK, steps >> 1
    return state


def drawn(seed: int, position: int, bound: int = 2**32) -> tuple[int, int]:
    """The number below `bound` that this seed gives after `position` draws, and the position after it."""
    while True:
        state, position = _state(seed, position), (position + 1) & _MASK
        mixed, turn = (state >> 18 ^ state) >> 27 & 0xFFFFFFFF, state >> 59
        number = (mixed >> turn | mixed << 32 - turn) & 0xFFFFFFFF
        # The lowest few are skipped, as they would favour small remainders.
        if number >= 2**32 % bound:
            return number % bound, position


def current_shot(path: SymbolicPath) -> Lifted:
    """The shot number that the program sees."""
    shot_id = path.lift.settings.shot_number
    return _any_number_below(path, 2**63) if shot_id is None else shot_number(shot_id)


def set_seed(path: SymbolicPath, seed: Lifted) -> None:
    """Start the generator afresh."""
    _require_no_influence(path, seed)
    memory.set_word(path, _SEED, seed)
    memory.set_word(path, _DRAWS, 0)


def skip_draws(path: SymbolicPath, count: Lifted) -> None:
    """Move the generator on by this many draws."""
    _require_no_influence(path, count)
    memory.set_word(path, _DRAWS, arithmetic.integer_operation(path, "add", memory.word_at(path, _DRAWS), count, 64))


def draw(path: SymbolicPath, bound: Lifted = 2**32, *, is_float: bool = False) -> Lifted:
    """The generator's next number below `bound`, or with `is_float` its next float from 0 to 1."""
    _require_no_influence(path, bound)

    def known(seed: int, position: int, below: int) -> int | float:
        if below == 0:
            raise CannotLift("it draws a number below 0")
        number, position = drawn(seed, position, below)
        memory.set_word(path, _DRAWS, position)
        return number / 2**32 if is_float else number

    if path.lift.settings.shot_number is not None:
        return path.for_all_cases([memory.word_at(path, _SEED), memory.word_at(path, _DRAWS), bound], known)
    if type(bound) is not int or bound == 0:
        raise CannotLift("it draws a number below a bound that isn't fixed")
    number = _any_number_below(path, bound)
    if not is_float:
        return number
    return arithmetic.float_operation(path, "fdiv", [arithmetic.to_float(path, number, 64, is_signed=False), 2.0**32])


def _any_number_below(path: SymbolicPath, bound: int) -> Lifted:
    """An integer made of new variables, which can take each value from 0 up to `bound`, and not that."""
    bits = [path.lift.logic.variable() for _ in range((bound - 1).bit_length())]
    path.lift.drawn_variables.update(bits)
    number = integers.in_register(integers.bit_vector([*bits, FALSE]), 64)
    return arithmetic.selected(path, arithmetic.integer_operation(path, "ult", number, bound, 64), number, 0)


def _require_no_influence(path: SymbolicPath, argument: Lifted) -> None:
    """Where draws are unknown, refuse a call to the generator that a measurement result decides or feeds.

    The result would change later draws, and their new variables wouldn't show that.
    """
    if path.lift.settings.shot_number is None:
        number = path.as_vector(argument)
        if not number or path.lift.logic.support([path.guard, *number.bits]) - path.lift.drawn_variables:
            raise CannotLift("its measurement results change its random draws")
