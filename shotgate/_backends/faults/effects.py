"""What each fault does to the results of a Clifford circuit, so that faults which do the same are tried once.

A set of collapses is an int with a bit for each. A Pauli flips a fixed set, and flips add. Some collapses have results
that are fair, and independent of all before them: those are called coins here.
A fault's effect is what it flips when the coins are held as they fell.
"""

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from shotgate._model.circuit import Kind
from shotgate._model.faults import Fault, FaultSet, Route
from shotgate._quantum.frames import echelon, fault_generators, flips_along, is_clifford, reducing, span
from shotgate._selene.injecting import NotClifford


class Effects:
    """The coins of one route, and the effect of every set of faults on it. Raises NotClifford."""

    def __init__(self, route: Route) -> None:
        if not is_clifford(route.operations):
            raise NotClifford("A gate doesn't take Paulis to Paulis.")
        flips, harmless = flips_along(route.operations, [1 << bit for bit in range(len(route.collapses))])
        # For each coin's bit: what else changes if it falls the other way.
        tied = echelon(harmless)
        self.coins, held = sorted(bit.bit_length() - 1 for bit in tied), reducing(tied)
        seen = sum(1 << bit for bit, at in enumerate(route.collapses) if route.operations[at].kind is Kind.MEASURE)
        # For each operation, the effect of each Pauli, starting with that of no fault.
        generators = map(fault_generators, route.operations, flips)
        self._table = [span([held(each) & seen for each in its]) for its in generators]
        self.alike: dict[int, list[Fault]] = {}
        for operation, effects in enumerate(self._table):
            for pauli in range(1, len(effects)):
                self.alike.setdefault(effects[pauli], []).append(Fault(operation, pauli))
        self._within: list[dict[int, FaultSet]] = [{0: ()}]
        # For a number of collapses: the single faults, by their effect on just those.
        self._by_start: dict[int, dict[int, list[tuple[int, Fault]]]] = {}

    def of(self, faults: FaultSet) -> int:
        """The effect of these faults together."""
        return functools.reduce(operator.xor, (self._table[operation][pauli] for operation, pauli in faults), 0)

    def _smallest_sets(self, most: int) -> dict[int, FaultSet]:
        while len(self._within) <= most:
            self._within.append(self.reachable(len(self._within)))
        return self._within[most]

    def reachable(self, most: int, settled: int = 0, so_far: int = 0) -> dict[int, FaultSet]:
        """Each effect of up to `most` faults that is `so_far` on the first `settled` collapses, with a smallest set.

        Two faults at one operation are one fault, so a smallest set never has them.
        """
        if not most:
            return {} if so_far else {0: ()}
        mask, fewer = (1 << settled) - 1, self._smallest_sets(most - 1)
        if (by_start := self._by_start.get(settled)) is None:
            by_start = self._by_start[settled] = {}
            for effect, alike in self.alike.items():
                by_start.setdefault(effect & mask, []).append((effect, alike[0]))
        found = {effect: faults for effect, faults in fewer.items() if effect & mask == so_far}
        for effect, others in fewer.items():
            for added, fault in by_start.get(effect & mask ^ so_far, ()):
                if effect ^ added not in found:
                    found[effect ^ added] = tuple(sorted((*others, fault)))
        return found

    def sets_with(self, effects: Iterable[int], most: int) -> Iterator[tuple[int, int]]:
        """For each of these effects, how many sets of one to `most` faults, at different operations, have it.

        Take effects as formal terms that multiply by adding, and an operation as the sum of its faults' effects.
        The sets of k faults are then the kth elementary symmetric polynomial, which Newton's identities give.
        """
        powers = [self._power_sum(power) for power in range(1, most + 1)]
        by_size: list[Mapping[int, int]] = [{0: 1}]

        def count(size: int, effect: int) -> int:
            terms = (
                (-1) ** index * weight * by_size[size - 1 - index].get(effect ^ other, 0)
                for index in range(size)
                for other, weight in powers[index].items()
            )
            return sum(terms) // size

        for size in range(1, most):
            by_size.append({effect: count(size, effect) for effect in self._smallest_sets(size)})
        for effect in effects:
            smaller = sum(counts.get(effect, 0) for counts in by_size[1:])
            yield effect, smaller + (count(most, effect) if most else 0)

    def _power_sum(self, power: int) -> Counter[int]:
        """Sums (U - 1)^power over operations. U sums all g Paulis of one, which are a group, so U * U = g * U."""
        total = Counter({0: (-1) ** power * len(self._table)})
        for effects, operations in Counter(map(tuple, self._table)).items():
            weight = operations * (((len(effects) - 1) ** power - (-1) ** power) // len(effects))
            for effect in effects:
                total[effect] += weight
        return total


@functools.lru_cache(maxsize=64)
def effects_on(route: Route) -> Effects:
    """The route's Effects, which are kept for a few routes at a time."""
    return Effects(route)
