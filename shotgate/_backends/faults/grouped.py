"""The sweep over a lifted circuit's faults, in which one fault stands for all that have its symptom."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shotgate._backends.faults.witnesses import FatalShot, PlacedSet, harms_of, stacks_of
from shotgate._backends.outcomes.chunks import row_cost
from shotgate._circuit.circuit import Circuit, End
from shotgate._lifting.programs import require_no_panic
from shotgate._model.experiment import Experiment
from shotgate._model.faults import FaultSweep, Search, too_many_sets
from shotgate._model.lines import CallStack
from shotgate._model.outcomes import PANIC, Shot
from shotgate._reading.rows import BitRows, RowReader
from shotgate._simulate.faults.frames import FaultyShots, SetRows
from shotgate._simulate.faults.symptoms import fault_groups
from shotgate._simulate.merging.walk import MOST_LEFT_OUT
from shotgate._workers import inside

# Witnesses are chosen from this many. The rest are only counted.
_HARMS_KEPT = 4096
# Sets are extended in tables with this many entries.
_TABLE = 2**24

# A shot, with a result for each of the circuit's measurements.
type _Example = tuple[Shot, BitRows]


class RetriesGoOn(Exception):
    """Shots go round a retry loop more often than it was unrolled, with a chance too large to leave out."""


class GroupedFaults:
    """An experiment's circuit, with its faults in groups and a reader for its shots."""

    def __init__(self, experiment: Experiment, circuit: Circuit) -> None:
        def on_end(end: End) -> None:
            # Otherwise a panic is what makes a set fatal.
            if experiment.counts_panics:
                require_no_panic(experiment, end)

        self.experiment, self.circuit = experiment, circuit
        self.reader = RowReader(circuit, experiment.decoder, experiment.tags_read, on_end)
        # The columns of FaultyShots.rows.
        self.read = [*self.reader.bits, self.reader.unfinished]
        groups = fault_groups(circuit, self.read)
        self.stretches = list(dict.fromkeys(group.stretch for group in groups))
        column = {stretch: index for index, stretch in enumerate(self.stretches)}
        self.faults_in_stretch = np.zeros(len(column), np.int64)
        for group in groups:
            self.faults_in_stretch[column[group.stretch]] += len(group.faults)
        # A set of faults is a row of indices into these.
        self.groups = [group for group in groups if group.has_symptom]
        self.faults = [group.faults[0] for group in self.groups]
        self.stretch_of = np.array([column[group.stretch] for group in self.groups], np.intp)

    @property
    def row_cost(self) -> float:
        """Modelled seconds to read one shot."""
        return row_cost(self.experiment, self.reader)

    def decoded(self, faulty: FaultyShots) -> "TriedShots":
        """The shots that these rows give. Those that went past the unrolled retries count only in `left_out`."""
        whole = np.flatnonzero(faulty.rows[:, -1] == 0)
        cut = np.flatnonzero(faulty.rows[:, -1])
        shots, kinds = self.reader.shots(faulty.rows[whole, :-1] if len(cut) else faulty.rows[:, :-1])
        return TriedShots(
            faulty.sets[whole],
            faulty.chances[whole],
            kinds,
            shots,
            lambda: faulty.reached()[whole],
            lambda chosen: faulty.results(whole[chosen]),
            np.bincount(faulty.sets[cut], faulty.chances[cut]),
        )


class TriedShots(NamedTuple):
    """The decoded shots of some sets of faults. Fields are as in FaultyShots, and `kinds` are indices into `shots`."""

    sets: NDArray[np.intp]
    chances: NDArray[np.float64]
    kinds: NDArray[np.intp]
    shots: Sequence[Shot]
    reached: Callable[[], NDArray[np.bool_]]
    results: Callable[[NDArray[np.intp]], BitRows]
    # By the row of each set, as far as any has some: the chance of its shots that were left out, as they went round a
    # retry loop more often than it was unrolled.
    left_out: NDArray[np.floating] = np.zeros(0)


class SweepMethod(ABC):
    """One way to get the shots of sets of faults. It is used for one sweep."""

    # How many shots each set gets. None if they are all that it can give, each with its chance.
    repeats: int | None = None

    @abstractmethod
    def least_cost(self, sets: int) -> float:
        """Modelled seconds for this many sets."""

    @abstractmethod
    def begin(self, sets: int, seconds: float) -> int:
        """Prepare for this many sets of one size, within these modelled seconds. It gives how many to take at once."""

    @abstractmethod
    def shots(self, sets: SetRows) -> Iterable[TriedShots]:
        """The shots of these sets."""


@dataclass
class _FatalSets:
    """The fatal sets of one size."""

    count: int = 0
    shots: list[FatalShot] = field(default_factory=list)
    stacks: Counter[tuple[CallStack, ...]] = field(default_factory=Counter)


class GroupedSweep:
    """Tries no fault, then single faults, then pairs, and so on, until a set is fatal.

    A set is extended by each later fault that one of its shots can reach, as in a retry that the set has caused. Two
    faults of one group, or at one operation, act as fewer, so a smallest fatal set has no such pair.
    """

    def __init__(self, grouped: GroupedFaults, trials: SweepMethod, search: Search, seconds: float) -> None:
        self._grouped, self._trials, self._search, self._seconds = grouped, trials, search, seconds
        self._found, self._objections = _FatalSets(), dict[tuple[tuple[Shot, float], ...], str | None]()
        self._size = self._sets = self._single_faults = self._shots = 0

    def run(self) -> FaultSweep:
        """The finished sweep. If it raises RetriesGoOn or the method's own error, `so_far` has what was found."""
        batches: Iterable[SetRows] = [np.zeros((1, 0), np.intp)]
        self._trials.begin(1, self._seconds)
        while True:
            tried = list[tuple[SetRows, NDArray[np.uint8]]]()
            for sets in batches:
                reached = self._try(sets)
                if self._found.count and self._search.stops_at_first:
                    return self.so_far()
                if self._size < self._search.most:
                    tried.append((sets, np.packbits(reached, axis=1)))
                if not self._size:
                    self._single_faults = int(self._grouped.faults_in_stretch[reached[0]].sum())
            if self._found.count or self._size == self._search.most:
                return self.so_far(finished=True)
            self._size += 1
            count = self._count(tried)
            at_once = self._trials.begin(count, self._seconds)
            self._seconds -= self._trials.least_cost(count)
            self._sets += count
            batches = _rebatched(self._extended(tried), at_once)

    def so_far(self, *, finished: bool = False) -> FaultSweep:
        """The counts and the fatal sets of the sweep, as far as it has got."""
        by_symptom = self._size > 1
        return FaultSweep(
            most=self._size,
            sets=self._sets if by_symptom else self._single_faults,
            fatal=self._found.count,
            harms=harms_of(self._grouped.circuit, sorted(self._found.shots, key=self._plainness)),
            shots=self._shots,
            repeats=self._trials.repeats,
            finished=finished,
            by_symptom=by_symptom,
            fatal_stacks=self._found.stacks,
        )

    def _plainness(self, fatal: FatalShot) -> int:
        return sum(pauli.bit_count() for _, pauli in fatal.sets[0])

    def _extended(self, tried: Iterable[tuple[SetRows, NDArray[np.uint8]]]) -> Iterator[SetRows]:
        stretch_of = self._grouped.stretch_of
        step = max(1, _TABLE // (len(stretch_of) + 1))
        for sets, packed in tried:
            for start in range(0, len(sets), step):
                some, reached = sets[start : start + step], np.unpackbits(packed[start : start + step], axis=1)
                is_later = np.arange(len(stretch_of)) > some.max(axis=1, initial=-1)[:, None]
                rows, added = np.nonzero(reached[:, stretch_of] & is_later)
                yield np.column_stack([some[rows], added])

    def _count(self, tried: Iterable[tuple[SetRows, NDArray[np.uint8]]]) -> int:
        """How many sets have one more fault. Raises as soon as they are too many."""
        count = 0
        for sets in self._extended(tried):
            if self._trials.least_cost(count := count + len(sets)) > self._seconds:
                raise too_many_sets(self._search.most, self._sets + count, "A longer `timeout` allows more")
        return count

    def _try(self, sets: SetRows) -> NDArray[np.bool_]:
        """Run these sets, and note the fatal ones. Unless they are the largest, give the stretches that each
        reaches.
        """
        is_last = self._size == self._search.most
        reached = np.zeros((len(sets), 0 if is_last else len(self._grouped.stretches)), np.bool_)
        is_fatal, distributions = np.zeros(len(sets), np.bool_), _Distributions()
        left_out = np.zeros(len(sets))
        for tried in self._trials.shots(sets):
            self._shots += len(tried.sets)
            inside.pulse().count(len(tried.sets))
            is_wrong = np.array(list(map(self._is_wrong, tried.shots)), np.bool_)[tried.kinds]
            wrong = np.flatnonzero(is_wrong & ~is_fatal[tried.sets])
            new, first = np.unique(tried.sets[wrong], return_index=True)
            is_fatal[new] = True
            examples = _examples(tried, wrong[first][: max(0, _HARMS_KEPT - len(self._found.shots))])
            for row in new.tolist():
                self._note(sets[row], examples.get(row))
            if len(new) and self._search.stops_at_first:
                return reached
            left_out[: len(tried.left_out)] += tried.left_out
            if left_out.max() > MOST_LEFT_OUT:
                raise RetriesGoOn
            if self._search.objection and self._size:
                distributions.add(tried)
            if not is_last:
                _or_rows(reached, tried.sets, tried.reached())
        for row, chances in distributions.chances.items():
            if not is_fatal[row] and (objection := self._objection(chances)):
                self._note(sets[row], distributions.examples[row], objection)
        return reached

    def _is_panic(self, shot: Shot) -> bool:
        return shot.ending == PANIC and not self._grouped.experiment.counts_panics

    def _is_wrong(self, shot: Shot) -> bool:
        return self._is_panic(shot) or (not self._search.objection and self._search.is_disallowed(shot))

    def _objection(self, chances: dict[Shot, float]) -> str | None:
        assert self._search.objection is not None
        if (key := tuple(chances.items())) not in self._objections:
            self._objections[key] = self._search.objection(key)
        return self._objections[key]

    def _note(self, indices: NDArray[np.intp], example: _Example | None, objection: str | None = None) -> None:
        """Count one fatal set. A single fault counts for its whole group; larger sets are too many to list in
        that way.
        """
        groups, found = [self._grouped.groups[index] for index in indices], self._found
        sets: list[PlacedSet] = [tuple(group.faults[0] for group in groups)]
        if len(groups) == 1:
            sets = [(fault,) for fault in groups[0].faults]
        found.count += len(sets)
        found.stacks.update(stacks_of(self._grouped.circuit, sets))
        if example and len(found.shots) < _HARMS_KEPT:
            found.shots.append(FatalShot(sets, *example, self._is_panic(example[0]), objection))


def _examples(tried: TriedShots, chosen: NDArray[np.intp]) -> dict[int, _Example]:
    """The chosen shots with their measurement results, by the row of the set that gave each."""
    if not len(chosen):
        return {}
    found = zip(tried.sets[chosen].tolist(), tried.kinds[chosen], tried.results(chosen), strict=True)
    return {row: (tried.shots[kind], results) for row, kind, results in found}


class _Distributions:
    """By the row of each set: the chances of its shots, and one of them."""

    def __init__(self) -> None:
        self.chances = defaultdict[int, defaultdict[Shot, float]](lambda: defaultdict(float))
        self.examples = dict[int, _Example]()

    def add(self, tried: TriedShots) -> None:
        keys, which = np.unique(tried.sets * len(tried.shots) + tried.kinds, return_inverse=True)
        for key, chance in zip(keys.tolist(), np.bincount(which, tried.chances).tolist(), strict=True):
            row, kind = divmod(key, len(tried.shots))
            self.chances[row][tried.shots[kind]] += chance
        rows, first = np.unique(tried.sets, return_index=True)
        self.examples |= _examples(tried, first[[row not in self.examples for row in rows.tolist()]])


def _or_rows(into: NDArray[np.bool_], rows: NDArray[np.intp], flags: NDArray[np.bool_]) -> None:
    """`into[rows] |= flags`, where a row may be named many times."""
    order = np.argsort(rows, kind="stable")
    named, starts = np.unique(rows[order], return_index=True)
    if len(named):
        into[named] |= np.logical_or.reduceat(flags[order], starts)


def _rebatched(parts: Iterable[SetRows], size: int) -> Iterator[SetRows]:
    waiting, count = list[SetRows](), 0
    for part in parts:
        waiting.append(part)
        if (count := count + len(part)) >= size:
            *whole, rest = np.split(np.concatenate(waiting), range(size, count + 1, size))
            yield from whole
            waiting, count = [rest], len(rest)
    if count:
        yield np.concatenate(waiting)
