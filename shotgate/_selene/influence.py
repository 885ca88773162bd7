"""What each measurement affects, found by replaying a path with one result changed at a time."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

from shotgate._model.circuit import Circuit, Kind
from shotgate._model.fixed_circuit import Slot
from shotgate._model.outcomes import Shot
from shotgate._selene.replaying import Replayer, Script, Trace

# Up to this many measurements, every record is replayed.
_EXHAUSTIVE_BITS = 8
# Beyond it, a survey makes about this many replays for the paths that it starts from, and as many for others.
_SURVEY_REPLAYS = 2000
# The share of 1s in each made-up record. Extremes find conditions such as "all" and "any".
_BIASES = (0.0, 1.0, 0.5, 0.5, 0.25, 0.75, 0.5, 0.1, 0.9, 0.5, 0.25, 0.75, 0.5, 0.5, 0.4, 0.6)
# A branch may make this many more measurements than the path that it leaves, and still be compared with it.
_SPARE = 16


@dataclass(kw_only=True)
class Influence:
    """What one measurement has been seen to affect."""

    # A path that makes it, and which of that path's measurements it is.
    trace: Trace
    index: int
    # It decides later operations, whether the shot ends early or which values are reported; or its qubit lives on.
    steers: bool = False
    # The values that change with it.
    slots: set[Slot] = field(default_factory=set)
    # Tags whose presence or length it decides, with no change to the operations.
    guards: set[str] = field(default_factory=set)


def _measured_wires(circuit: Circuit) -> list[tuple[int, ...]]:
    return [circuit.operations[position].wires for position in circuit.measurements]


def changed_slots(first: Shot, second: Shot) -> set[Slot]:
    """The values that differ, among tags that both shots report alike."""
    others = dict(second.fields)
    return {
        (tag, place)
        for tag, ours in first.fields
        if (theirs := others.get(tag)) and ours != theirs and ours.kinds == theirs.kinds
        for place, (one, other) in enumerate(zip(ours.atoms, theirs.atoms, strict=True))
        if one != other
    }


def with_results(trace: Trace, results: Iterable[tuple[int, int]]) -> Script:
    """The trace's script, with the measurements at these indices given these results."""
    record = bytearray(trace.record)
    for index, result in results:
        record[index] = result
    return Script(bytes(record), trace.shot_number)


def _lives_on(circuit: Circuit) -> set[int]:
    """The measurements whose qubit is used again without a reset."""
    last_measured: dict[int, int] = {}
    found, count = set[int](), 0
    for kind, wires, _ in circuit.operations:
        earlier = [last_measured.pop(wire) for wire in wires if wire in last_measured]
        found.update(earlier if kind is not Kind.RESET else ())
        if kind is Kind.MEASURE:
            last_measured[wires[0]], count = count, count + 1
    return found


class Influences:
    """The Influence of each measurement of a program that has been looked at, by its measurement_id."""

    def __init__(self, replayer: Replayer, matters: Callable[[str], bool]) -> None:
        """Whether a tag that doesn't `matter` is reported, or how often, is no part of a shot's course."""
        self._replayer, self._matters = replayer, matters
        self.by_checkpoint: dict[int, Influence] = {}
        # Whether every record of the program has been replayed, so that nothing can be missing.
        self.exhaustive = False
        self._steering_places: set[tuple[int, int, int]] = set()
        self._circuits: set[int] = set()

    def _shape(self, shot: Shot) -> dict[str, str]:
        return {tag: reported.kinds for tag, reported in shot.fields if self._matters(tag)}

    def same_course(self, first: Trace, second: Trace) -> bool:
        """Whether two replays asked for the same operations, ended alike and reported the same kinds of value."""
        return (
            first.circuit.digest == second.circuit.digest
            and first.shot.ending == second.shot.ending
            and self._shape(first.shot) == self._shape(second.shot)
        )

    def survey(self, real_scripts: Iterable[Script]) -> list[Trace]:
        """Study a fixed set of paths, and return them. `real_scripts` is read only if there are too many for all."""
        [first] = self._replayer.run([Script(b"")])
        length = len(first.record) if first.followed else _EXHAUSTIVE_BITS + 1
        while length <= _EXHAUSTIVE_BITS and not self._replayer.program.binary.traits.irreproducible:
            traces = list(dict.fromkeys(self._replayer.replay(map(bytes, product((0, 1), repeat=length)))))
            longest = max(len(trace.record) for trace in traces)
            if longest <= length:
                self.exhaustive = all(trace.followed for trace in traces)
                self.study(traces)
                return traces
            length = longest
        generator, count = random.Random(0), max(2, _SURVEY_REPLAYS // max(length, 1))
        made_up = [
            Script(bytes(generator.random() < bias for _ in range(length)), number)
            for number, bias in enumerate(_BIASES[:count])
        ]
        traces = list(dict.fromkeys(self._replayer.run([*real_scripts, *made_up])))
        branches = {each.circuit.digest: each for each in self.study(traces)}
        others = [each for digest, each in branches.items() if digest not in self._circuits][: 2 * count]
        self.study(others)
        return traces + others

    def study(self, traces: Sequence[Trace], *, only_new: bool = False) -> list[Trace]:
        """Flip each result of each trace in turn and note what changes. Returns the flipped traces."""
        flips, new = [], set()
        for trace in traces:
            for index, measurement_id in enumerate(trace.circuit.measurement_ids):
                if measurement_id not in self.by_checkpoint:
                    self.by_checkpoint[measurement_id] = Influence(trace=trace, index=index)
                    new.add(measurement_id)
                if measurement_id in new or not only_new:
                    flips.append((trace, index))
        flipped = self._replayer.run([with_results(trace, [(i, not trace.record[i])]) for trace, i in flips])
        pairs = zip(flips, flipped, strict=True)
        self._compare_on_constant_results([flip for flip, other in pairs if not self._compare(*flip, other)])
        for circuit in {trace.circuit.digest: trace.circuit for trace, _ in flips}.values():
            self._circuits.add(circuit.digest)
            for index in _lives_on(circuit):
                self.by_checkpoint[circuit.measurement_ids[index]].steers = True
        if not self.exhaustive:
            self._generalise([self.by_checkpoint[trace.circuit.measurement_ids[index]] for trace, index in flips])
        return flipped

    def _compare(self, trace: Trace, index: int, flipped: Trace) -> bool:
        """Note what the flip changed. False if later results went to other qubits, so that they prove nothing."""
        influence = self.by_checkpoint[trace.circuit.measurement_ids[index]]
        influence.steers |= not self.same_course(trace, flipped)
        if trace.shot.ending != flipped.shot.ending or not flipped.followed:
            return True
        if flipped.circuit.digest == trace.circuit.digest:
            influence.guards |= {tag for tag, _ in self._shape(trace.shot).items() ^ self._shape(flipped.shot).items()}
        elif _measured_wires(flipped.circuit) != _measured_wires(trace.circuit):
            return False
        influence.slots |= changed_slots(trace.shot, flipped.shot)
        return True

    def _compare_on_constant_results(self, flips: Sequence[tuple[Trace, int]]) -> None:
        """If every later result is the same, it doesn't matter which qubit gets which."""
        tries = [(trace, index, later) for trace, index in flips for later in (0, 1)]
        scripts = [
            Script(trace.record[:index] + bytes([bit] + [later] * (len(trace.record) + _SPARE)), trace.shot_number)
            for trace, index, later in tries
            for bit in (0, 1)
        ]
        traces = self._replayer.run(scripts)
        for (trace, index, _), script, zero, one in zip(tries, scripts[::2], traces[::2], traces[1::2], strict=True):
            within = all(each.followed and len(each.record) <= len(script.record) for each in (zero, one))
            if within and zero.shot.ending == one.shot.ending:
                self.by_checkpoint[trace.circuit.measurement_ids[index]].slots |= changed_slots(zero.shot, one.shot)

    def _generalise(self, influences: Sequence[Influence]) -> None:
        """A measurement that steers on one path is taken to steer at the same place on paths of the same length.

        After many branches a path is seen only once, and one flip can miss a condition such as `a and b`.
        """

        def place(influence: Influence) -> tuple[int, int, int]:
            circuit = influence.trace.circuit
            [wire] = circuit.operations[circuit.measurements[influence.index]].wires
            return len(circuit.measurement_ids), influence.index, wire

        self._steering_places |= {place(influence) for influence in influences if influence.steers}
        for influence in influences:
            influence.steers |= place(influence) in self._steering_places
