"""Shots that are drawn in bulk. The chunks are the same whatever checks ask for, so they can be cached."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from shotgate import _cost_model as cost_model
from shotgate._circuit.circuit import Circuit
from shotgate._errors import ShotgateError
from shotgate._lifting.programs import require_no_panic
from shotgate._model.evidence import Draw, drawing_without_replacement
from shotgate._model.experiment import Experiment, Simulator
from shotgate._model.outcomes import Shot
from shotgate._reading.rows import RowReader

_FIRST_CHUNK = 256
# Up to this many bits give few enough outcomes that making a Shot of each costs nothing to speak of.
_FEW_BITS = 14


def reader_for(experiment: Experiment, circuit: Circuit) -> RowReader:
    """Reads rows as the experiment's shots, decoded. It raises for a panic that the experiment doesn't count."""
    return RowReader(circuit, experiment.decoder, experiment.tags_read, functools.partial(require_no_panic, experiment))


def row_cost(experiment: Experiment, reader: RowReader) -> float:
    """Modelled seconds to read one row."""
    bit = cost_model.DECODED_BIT if experiment.decoder else cost_model.BULK_BIT
    return cost_model.BULK_ROW + bit * len(reader.bits) + cost_model.SHOT_OBJECT * (reader.kept_bits > _FEW_BITS)


def chunk_sizes(shot_cost: float) -> Iterator[int]:
    """The number of shots in each chunk, without end.

    Each is four times the last while that is too quick to notice, and then a sixteenth of all the shots so far.
    """
    size, drawn = _FIRST_CHUNK // 4, 0
    while True:
        size = max(1, min(4 * size, max(int(cost_model.SHOTS_AHEAD / shot_cost), drawn // 16)))
        drawn += size
        yield size


def unfinished_shot(reason: str, simulator: Simulator) -> ShotgateError:
    """The error for a shot that a sampler has begun and can't finish. `simulator` is the one of Selene's to suggest.

    Handing over to another sampler by then would leave out the very shot that was hard, and so bias the sample.
    """
    return ShotgateError(
        f"A rare shot can't be finished, because {reason}.",
        help=f"Look for an endless loop, or set `simulator: {simulator}` to have Selene draw every shot.",
        field=("simulator",),
    )


def dealing(chunks: Iterator[Mapping[Shot, int]], generator: np.random.Generator) -> Draw:
    """A function that gives any number of shots from these chunks, taking each chunk's in a random order."""
    deal = drawing_without_replacement(Counter[Shot](), generator)

    def draw(size: int) -> Counter[Shot]:
        nonlocal deal
        shots = Counter(deal(size))
        while missing := size - shots.total():
            deal = drawing_without_replacement(next(chunks), generator)
            shots.update(deal(missing))
        return shots

    return draw
