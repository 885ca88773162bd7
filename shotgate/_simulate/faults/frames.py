"""Sets of faults in a Clifford circuit, with one in each lane of a Pauli frame."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shotgate import _cost_model as cost_model
from shotgate._circuit.circuit import Apply, Circuit
from shotgate._circuit.logic import Bit
from shotgate._reading.rows import BitRows
from shotgate._simulate.faults.coins import LazyCoins, TooManyCoins, flags_of, lanes_of
from shotgate._simulate.faults.symptoms import PlacedFault, Stretch
from shotgate._simulate.frames.program import FrameCollapse, FrameEnd, FrameGate
from shotgate._simulate.frames.references import frame_program
from shotgate._simulate.frames.running import BitAlgebra, FrameRun, in_lanes

# A row for each set, with the indices of its faults.
type SetRows = NDArray[np.intp]

# A run holds a bit in each lane for every node of the logic, and gives a byte for every bit that is read.
_MOST_BITS, _MOST_LANES = 2**30, 2**17


class FaultyShots(NamedTuple):
    """Some shots, each with one set of faults."""

    # For each shot: its row among the sets, its chance given that set, and a column for each bit that is read.
    sets: NDArray[np.intp]
    chances: NDArray[np.float64]
    rows: BitRows
    # A column for each stretch: whether a shot that reads the same can run it.
    reached: Callable[[], NDArray[np.bool_]]
    # For some of the shots, a column for each of the circuit's measurements.
    results: Callable[[NDArray[np.intp]], BitRows]


def _table(columns: Sequence[int], lanes: int) -> BitRows:
    size = -(-lanes // 8)
    packed = np.frombuffer(b"".join(column.to_bytes(size, "little") for column in columns), np.uint8)
    return np.unpackbits(packed.reshape(len(columns), size), axis=1, count=lanes, bitorder="little").T


class FaultyFrames:
    """Runs sets of these faults through a Clifford circuit, and gives the bits in `read`. Raises NoFrameProgram."""

    def __init__(
        self, circuit: Circuit, faults: Sequence[PlacedFault], read: Sequence[Bit], stretches: Sequence[Stretch]
    ) -> None:
        self._program, self._faults, self._read, self._stretches = frame_program(circuit), faults, read, stretches
        bits = len(circuit.logic.nodes) + len(circuit.measurements) + 8 * (len(read) + len(stretches))
        self.lanes_at_once = max(1, min(_MOST_LANES, _MOST_BITS // bits))

    def cost(self, lanes: int) -> float:
        """Modelled seconds to run this many shots, one in each lane."""
        return frames_cost(self._program.circuit, lanes, -(-lanes // self.lanes_at_once))

    def listed(self, sets: SetRows, affords: Callable[[int, int], bool]) -> Iterator[FaultyShots]:
        """Every way that the random results which matter can fall, for each set.

        Before each run `affords` is told its lanes and those still to come. Raises TooManyCoins if it says no.
        """
        none = np.zeros(len(sets), np.int64)
        waiting = deque([np.stack([np.arange(len(sets)), none, none])])
        expected = 0
        while waiting:
            if (queue := waiting.popleft()).shape[1] > self.lanes_at_once:
                waiting.append(queue[:, self.lanes_at_once :])
            rows, sides, given = queue[:, : self.lanes_at_once]
            if not affords(len(rows), max(expected, sum(later.shape[1] for later in waiting))):
                raise TooManyCoins
            shots, coins = self._listed_once(sets, rows, sides)
            yield shots
            lanes, other_sides, other_given = coins.other_ways(given)
            # If the other ways take as many tosses as the first did, all will. That shows early if they are too many.
            is_even = given.any() and coins.tosses.min() == coins.tosses.max()
            expected = int((2.0 ** (coins.tosses - given) - 1).sum()) if is_even else 0
            if len(lanes):
                others = np.stack([rows[lanes], other_sides, other_given])
                is_room = waiting and waiting[-1].shape[1] < self.lanes_at_once
                waiting.append(np.hstack([waiting.pop(), others]) if is_room else others)

    def _listed_once(
        self, sets: SetRows, rows: NDArray[np.intp], sides: NDArray[np.int64]
    ) -> tuple[FaultyShots, LazyCoins]:
        coins = LazyCoins(sides)
        run, running = self._run(sets[rows], coins.algebra)
        table = _table([coins.read(run.value(bit)) for bit in self._read], len(rows))
        shots = FaultyShots(
            rows,
            np.ldexp(1.0, -coins.tosses),
            table,
            lambda: self._reached(run, running, coins.possible),
            lambda chosen: self._results(run, coins.example, chosen),
        )
        return shots, coins

    def repeated(self, sets: SetRows, repeats: int, seed: int) -> Iterator[FaultyShots]:
        """This many shots of each set. The nth has the same coins for every set, and for any number of repeats."""

        def flips(place: int) -> int:
            return lanes_of(np.tile(np.random.default_rng([seed, place]).random(repeats) < 0.5, len(sets)))

        rows = np.repeat(np.arange(len(sets)), repeats)
        run, running = self._run(sets[rows], in_lanes(len(rows), flips))
        yield FaultyShots(
            rows,
            np.full(len(rows), 1 / repeats),
            _table(list(map(run.value, self._read)), len(rows)),
            lambda: self._reached(run, running, int),
            lambda chosen: self._results(run, int, chosen),
        )

    def _run(self, sets: SetRows, bits: BitAlgebra) -> tuple[FrameRun, list[int]]:
        """The finished run, and its `running` before each End and after the last."""
        order = np.argsort(sets, axis=None, kind="stable")
        numbers, starts = np.unique(sets.ravel()[order], return_index=True)
        struck = defaultdict[int, list[tuple[int, NDArray[np.intp]]]](list)
        for number, lanes in zip(numbers.tolist(), np.split(order // max(1, sets.shape[1]), starts[1:]), strict=False):
            struck[self._faults[number].place].append((self._faults[number].pauli, lanes))
        run, running = FrameRun(self._program, bits), [bits.one]
        for step in self._program.steps:
            if isinstance(step, FrameCollapse):
                # Working these out may toss coins in any lane, and a run skips a step that none of its lanes takes.
                # A lane must toss in the same order whichever others run beside it, or `other_ways` would miss some.
                for bit in (step.reference_result, *(guard for guard, _ in step.kickbacks)):
                    run.value(bit)
            if isinstance(step, FrameGate | FrameCollapse) and step.place in struck:
                self._do_with_faults(run, step, struck[step.place])
            else:
                run.do(step)
                if isinstance(step, FrameEnd):
                    running.append(run.running)
        return run, running

    def _do_with_faults(
        self, run: FrameRun, step: FrameGate | FrameCollapse, faults: list[tuple[int, NDArray[np.intp]]]
    ) -> None:
        def where(lanes: NDArray[np.intp]) -> int:
            flags = np.zeros(lanes[-1] - lanes[0] + 1, np.bool_)
            flags[lanes - lanes[0]] = True
            return run.bits.and_(run.value(step.guard), lanes_of(flags) << int(lanes[0]))

        if isinstance(step, FrameGate):
            for pauli, lanes in faults:
                run.flip(step.wires, pauli, where(lanes))
            run.do(step)
        elif isinstance(self._program.circuit.steps[step.place], Apply):
            run.do(step)
            run.flip((step.wire,), 1, where(faults[0][1]))
        else:
            run.do(step, misread=where(faults[0][1]))

    def _reached(self, run: FrameRun, running: Sequence[int], possible: Callable[[int], int]) -> NDArray[np.bool_]:
        running = list(map(possible, running))
        columns = [running[ends] & possible(run.value(guard)) for guard, ends in self._stretches]
        return _table(columns, run.bits.one.bit_length()).view(np.bool_)

    def _results(self, run: FrameRun, example: Callable[[int], int], chosen: NDArray[np.intp]) -> BitRows:
        lanes, measurements = run.bits.one.bit_length(), self._program.circuit.measurements
        columns = [flags_of(example(run.value(step.result)), lanes)[chosen] for step in measurements]
        return np.array(columns, np.uint8).reshape(len(measurements), len(chosen)).T


def frames_cost(circuit: Circuit, lanes: int, runs: int) -> float:
    """Modelled seconds for this many lanes, in this many runs."""
    return len(circuit.steps) * (cost_model.FAULT_FRAME_STEP * runs + cost_model.FAULT_LANE_STEP * lanes)
