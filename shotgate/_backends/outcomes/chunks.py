"""Shots that are drawn in bulk. The chunks are the same whatever checks ask for, so they can be cached."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from shotgate import _cost_model as cost_model
from shotgate._model.evidence import Draw, drawing_without_replacement
from shotgate._model.outcomes import Shot

_FIRST_CHUNK = 256


def chunk_sizes(shot_cost: float) -> Iterator[int]:
    """Each is four times the last while that is too quick to notice, and then a sixteenth of all so far."""
    size, drawn = _FIRST_CHUNK // 4, 0
    while True:
        size = max(1, min(4 * size, max(int(cost_model.SHOTS_AHEAD / shot_cost), drawn // 16)))
        drawn += size
        yield size


def dealing(chunks: Iterator[Mapping[Shot, int]], generator: np.random.Generator) -> Draw:
    """A Draw that deals out each chunk in a random order."""
    deal = drawing_without_replacement(Counter[Shot](), generator)

    def draw(size: int) -> Counter[Shot]:
        nonlocal deal
        shots = Counter(deal(size))
        while missing := size - shots.total():
            deal = drawing_without_replacement(next(chunks), generator)
            shots.update(deal(missing))
        return shots

    return draw


def distinct_rows(rows: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The position of one of each distinct row of bits, and for each row which of those it is."""
    packed = np.packbits(rows, axis=1)
    padded = np.zeros((len(rows), max(8, packed.shape[1])), np.uint8)
    padded[:, : packed.shape[1]] = packed
    # Numbers sort several times faster than bytes.
    keys = padded.view(np.uint64 if padded.shape[1] == 8 else f"V{padded.shape[1]}").ravel()
    values, kinds = np.unique(keys, return_inverse=True)
    examples = np.empty(len(values), np.intp)
    examples[kinds] = np.arange(len(rows))
    return examples, kinds
