"""Boolean functions of fair coins: whether they can be true, how likely that is, and their joint distribution.

Parities are handled by linear algebra, at any size. Whatever has an AND in it goes to the SAT solver or to a diagram.
"""

import functools
import math
import random
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from shotgate._circuit.diagrams import Diagram, Diagrams, TooHardToCount
from shotgate._circuit.logic import AND, FALSE, TRUE, XOR, Bit, Evaluator, Logic
from shotgate._circuit.satisfiability import Solver, TooHardToSolve
from shotgate._quantum.frames import echelon, reducing

# A diagram of k dense parities has 2^k nodes for each coin, so more than this many are solved and substituted.
_MOST_PARITIES_IN_A_DIAGRAM = 3


def set_bits(vector: int) -> Iterator[int]:
    """The indices of the bits that are 1 in the vector, from the lowest."""
    while vector:
        yield (lowest := vector & -vector).bit_length() - 1
        vector ^= lowest


def as_float(chance: Fraction) -> float:
    """The probability as a float, which is above 0 however rare a possible event is."""
    return float(chance) or (math.ulp(0) if chance else 0.0)


def reduced_echelon(vectors: Iterable[int]) -> dict[int, int]:
    """As `echelon`, and no vector has another's lowest bit. Equal spaces then have equal bases."""
    basis = echelon(vectors)
    reduce = reducing(basis)
    return {lowest: lowest ^ reduce(vector ^ lowest) for lowest, vector in sorted(basis.items())}


class Joint(NamedTuple):
    """A distribution of vectors, each an int with a bit for each function.

    Each offset has its probability, which is spread evenly over its sums with the vectors of `free`.
    """

    offsets: dict[int, Fraction]
    # From `reduced_echelon`. No offset has any of its keys.
    free: dict[int, int]


class Coins:
    """A logic in which every variable is a fair coin. Methods may raise TooHardToCount."""

    def __init__(self) -> None:
        self.logic = Logic()
        self._solver, self._diagrams = Solver(self.logic), Diagrams(self.logic)
        self._named = defaultdict[Hashable, Bit](self.logic.variable)
        # Each node as a sum of terms, with a bit for each of `_terms`. Those that are ANDs are in `_products`.
        self._masks, self._terms, self._products = {0: 0}, list[Bit](), 0

    def coin(self, name: Hashable) -> Bit:
        """The coin with this name, which is new if the name is."""
        return self._named[name]

    def all_of(self, bits: Iterable[Bit]) -> Bit:
        """The AND of these bits."""
        return functools.reduce(self.logic.and_, bits, TRUE)

    def any_of(self, bits: Iterable[Bit]) -> Bit:
        """The OR of these bits."""
        return self.all_of(bit ^ 1 for bit in bits) ^ 1

    def sum_of(self, bits: Iterable[Bit]) -> Bit:
        """The XOR of these bits."""
        return functools.reduce(self.logic.xor, bits, FALSE)

    def reader(self, ones: Collection[Bit]) -> Evaluator[int]:
        """Gives each bit's value where just these coins are 1."""
        return Evaluator(self.logic, lambda coin: int(coin in ones), 1)

    def is_possible(self, *bits: Bit) -> bool:
        """Whether some values of the coins make all these bits true."""
        try:
            return self._solver.is_possible(*bits)
        except TooHardToSolve:
            return self.chance(*bits) > 0

    def example(self, *bits: Bit) -> frozenset[Bit]:
        """Coins to set to 1, so that all these bits are true. It must be possible."""
        ones = self._solver.example(*bits)
        assert ones is not None
        return ones

    def simplest(self, *bits: Bit) -> frozenset[Bit] | None:
        """Few and early coins to set to 1, so that all these bits are true. None if that is impossible."""
        try:
            ones = self._solver.example(*bits)
        except TooHardToSolve:
            if self.chance(*bits):
                raise
            return None
        if not ones:
            return ones
        coins = sorted(self.logic.support(bits))
        low, high = 0, coins.index(max(ones)) + 1
        while low < high:
            middle = (low + high) // 2
            try:
                earlier = self._solver.example(*bits, *(coin ^ 1 for coin in coins[middle:]))
            except TooHardToSolve:
                break
            low, high, ones = (middle + 1, high, ones) if earlier is None else (low, middle, earlier)
        return self._with_fewer_ones(bits, sorted(ones))

    def _with_fewer_ones(self, bits: Sequence[Bit], ones: list[Bit]) -> frozenset[Bit]:
        """Tries, in lanes, to clear each coin alone and each first part of them."""
        while ones:
            count, every = len(ones), (1 << 2 * len(ones)) - 1
            cleared = {coin: 1 << index | (1 << count) - (1 << index) << count for index, coin in enumerate(ones)}
            lanes = self.lanes_where(bits, {coin: every ^ mask for coin, mask in cleared.items()}, every)
            if not lanes:
                break
            ones = [coin for coin in ones if not cleared[coin] >> lanes.bit_length() - 1 & 1]
        return frozenset(ones)

    def lanes_where(self, bits: Iterable[Bit], lanes_of: dict[Bit, int], every: int) -> int:
        """The lanes in which all the bits are true. A coin that isn't in `lanes_of` is 0 in all."""
        read = Evaluator(self.logic, lambda coin: lanes_of.get(coin, 0), every)
        return functools.reduce(lambda lanes, bit: lanes & read(bit), bits, every)

    def random_lanes(self, bits: Iterable[Bit], draws: int) -> dict[Bit, int]:
        """Fair draws of the coins behind these bits, the same on every run."""
        generator = random.Random(0)
        return {coin: generator.getrandbits(draws) for coin in sorted(self.logic.support(bits))}

    def chance(self, *bits: Bit) -> Fraction:
        """The exact probability that all these bits are true."""
        factor, conditions, _ = self._without_parities(bits, ())
        return factor and factor * self._diagrams.chance(self._diagram(conditions))

    def joint(self, bits: Sequence[Bit], conditions: Sequence[Bit], most_offsets: int) -> Joint:
        """The probability of each value of the bits, together with the conditions."""
        factor, conditions, bits = self._without_parities(conditions, bits)
        if not factor:
            return Joint({}, {})
        columns, constant = self.columns(bits)
        products = [term for term in columns if self.logic.nodes[term >> 1].kind == AND]
        # A coin that is only ever added makes its column uniform, whatever the other coins do.
        tangled = self.logic.support([*conditions, *products]).union(products)
        free = reduced_echelon(column for term, column in columns.items() if term not in tangled)
        reduce = reducing(free)
        left = {term: reduce(column) for term, column in columns.items() if term in tangled}
        parts = {reduce(constant): root} if (root := self._diagram(conditions)) else {}
        for lowest, vector in reduced_echelon(left.values()).items():
            is_added = self._diagrams.of(self.sum_of(term for term, column in left.items() if column & lowest))
            for offset, where in list(parts.items()):
                added = self._diagrams.and_(where, is_added)
                parts |= {offset: self._diagrams.xor(where, added), offset ^ vector: added}
            parts = {offset: where for offset, where in parts.items() if where != FALSE}
            if len(parts) > most_offsets:
                raise TooHardToCount
        return Joint({offset: factor * self._diagrams.chance(where) for offset, where in parts.items()}, free)

    def columns(self, bits: Sequence[Bit]) -> tuple[dict[Bit, int], int]:
        """For each coin or AND in these sums, which of them have it; and which of them are negated."""
        columns = defaultdict[Bit, int](int)
        for place, bit in enumerate(bits):
            for index in set_bits(self._mask(bit)):
                columns[self._terms[index]] |= 1 << place
        return dict(sorted(columns.items())), sum((bit & 1) << place for place, bit in enumerate(bits))

    def is_parity(self, bit: Bit) -> bool:
        """Whether the bit is an XOR of coins and a constant, with no AND in it."""
        return not self._mask(bit) & self._products

    def _diagram(self, conditions: Iterable[Bit]) -> Diagram:
        return functools.reduce(self._diagrams.and_, map(self._diagrams.of, conditions), TRUE)

    def _without_parities(
        self, conditions: Iterable[Bit], bits: Sequence[Bit]
    ) -> tuple[Fraction, list[Bit], Sequence[Bit]]:
        """The chance of the conditions that are parities; and the other conditions and the bits, given those."""
        factor, conditions = Fraction(1), list(conditions)
        while FALSE not in conditions:
            conditions = [bit for bit in dict.fromkeys(conditions) if bit != TRUE]
            parities = list(filter(self.is_parity, conditions))
            others = [bit for bit in conditions if not self.is_parity(bit)]
            if len(parities) <= (_MOST_PARITIES_IN_A_DIAGRAM if others else 0):
                return factor, conditions, bits
            # Each row is a sum that must be 0. Its highest bit stands for the constant 1.
            one = 1 << len(self._terms)
            rows = echelon(self._mask(bit) | (0 if bit & 1 else one) for bit in parities)
            if one in rows:
                break
            factor /= 1 << len(rows)
            solved = dict[Bit, Bit]()
            for lowest, row in reduced_echelon(rows.values()).items() if others or bits else ():
                rest = self.sum_of(self._terms[index] for index in set_bits(row & ~one ^ lowest))
                solved[self._terms[lowest.bit_length() - 1]] = rest ^ bool(row & one)
            images = self._substituted([*others, *bits], solved)
            conditions, bits = images[: len(others)], images[len(others) :]
        return Fraction(0), [], bits

    def _substituted(self, bits: Sequence[Bit], solved: dict[Bit, Bit]) -> list[Bit]:
        return self.logic.substituted(bits, self.logic, lambda coin: solved.get(coin, coin))

    def _mask(self, bit: Bit) -> int:
        masks, waiting = self._masks, [bit >> 1]
        while waiting:
            kind, left, right, _ = self.logic.nodes[number := waiting[-1]]
            if number in masks:
                waiting.pop()
            elif kind != XOR:
                masks[number] = 1 << len(self._terms)
                self._products |= masks[number] * (kind == AND)
                self._terms.append(2 * number)
            elif left >> 1 in masks and right >> 1 in masks:
                masks[number] = masks[left >> 1] ^ masks[right >> 1]
            else:
                waiting += (left >> 1, right >> 1)
        return masks[bit >> 1]
