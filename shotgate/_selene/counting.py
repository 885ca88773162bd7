"""Counting a shot's qubits and operations, from Selene's own trace: only that shows where a qubit is allocated."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from selene_sim.event_hooks import CircuitExtractor

from shotgate._model.circuit import Kind, Record
from shotgate._model.costs import Costs, ShotCost, billed_units
from shotgate._model.program import Program
from shotgate._quantum.gates import turn_count
from shotgate._selene import upstream
from shotgate._selene.launching import launch
from shotgate._selene.replaying import Replayer
from shotgate._selene.sampling import Sampler

_GATES = {"Rxy": Kind.RXY, "Rz": Kind.RZ, "Rzz": Kind.RZZ, "Rpp": Kind.RPP}


def costs_of_records(replayer: Replayer, chances: Mapping[Record, float]) -> Costs:
    """The costs of the paths that these records take, each of which has the given probability."""
    records, done = list(chances), 0
    weights: defaultdict[ShotCost, float] = defaultdict(float)
    # A panic ends the emulator, so the records after it need another launch.
    while done < len(records):
        with replayer.options(records[done:]) as (options, _):
            for ran in launch(replayer.program, event_hook=CircuitExtractor(), **options):
                if ran.failure and ran.failure.crash:
                    raise ran.failure.abandoning(replayer.program)
                weights[_cost(ran.trace_files, replayer.program)] += chances[records[done]]
                done += 1
    return Costs(weights=dict(weights))


def costs_of_shots(sampler: Sampler, shots: int) -> Costs:
    """The costs of this many shots."""
    with contextlib.closing(sampler.stream(shots, event_hook=CircuitExtractor())) as stream:
        return Costs(
            weights=Counter(_cost(ran.trace_files, sampler.program) for ran in islice(stream, shots)), shots=shots
        )


def _cost(trace_files: Iterable[Path], program: Program) -> ShotCost:
    live = peak = deepest = 0
    seen: Counter[object] = Counter()
    depth: defaultdict[int, int] = defaultdict(int)
    for name, wires, angles in (operation for file in trace_files for operation in upstream.traced_operations(file)):
        seen[name] += 1
        if name == "QAlloc":
            live, depth[wires[0]] = live + 1, 0
            peak = max(peak, live)
        elif name == "QFree":
            live -= 1
        elif name in _GATES or name == "Measurement":
            seen[name in _GATES and turn_count(_GATES[name], angles)] += 1
            level = 1 + max(depth[wire] for wire in wires)
            depth.update(dict.fromkeys(wires, level))
            deepest = max(deepest, level)
    pairs, measurements = seen["Rzz"] + seen["Rpp"], seen["Measurement"]
    return ShotCost(
        qubits=peak,
        one_qubit_gates=seen["Rxy"] + seen["Rz"],
        two_qubit_gates=pairs,
        depth=deepest,
        measurements=measurements,
        billed_units=program.billed_units
        or billed_units(turns=seen["Rxy"], two_qubit_gates=pairs, resets=seen["Reset"], measurements=measurements),
        t_gates=seen["t_gates"],
        rotations=seen["rotations"],
    )
