"""Keeping evidence between runs. What is recalled is just what would be found again, so no report can tell."""

import pickle
from collections.abc import Callable, Generator
from typing import Any

from shotgate._selene import cache
from shotgate._selene.evidence_keys import key_of
from shotgate._workers.freshness import wants_fresh

# One entry may not push out most of the others.
_LARGEST_ENTRY = cache.MAX_BYTES // 4


def recall(key: str | None) -> tuple[Any] | None:
    """What was kept under the key, if anything was."""
    if key is None or wants_fresh() or (stored := cache.fetch(key, "evidence")) is None:
        return None
    return (pickle.loads(stored),)


def keep(key: str | None, value: object) -> None:
    """Keep the value, unless it has no key, is too large, or holds a function and so isn't finished."""
    if key is None:
        return
    try:
        stored = pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return
    if len(stored) <= _LARGEST_ENTRY:
        cache.store(key, stored, "evidence")


def remembered[Value](compute: Callable[[], Value], *ingredients: object) -> Value:
    """What `compute` gives, which must depend on the ingredients alone. The first says what kind of thing it is."""
    found: tuple[Value] | None = recall(key := key_of(*ingredients))
    if found is None:
        keep(key, (found := (compute(),))[0])
    return found[0]


def remembered_stream[Item](
    continuing: Callable[[int], Generator[Item, None, None]], *ingredients: object
) -> Generator[Item, None, None]:
    """The items that were kept, and then those from `continuing`, which is told how many to leave out.

    All that have been read are kept when it is closed.
    """
    [items] = recall(key := key_of(*ingredients)) or [[]]
    yield from items
    before, rest = len(items), continuing(len(items))
    try:
        for item in rest:
            items += [item] if key else []
            yield item
    finally:
        rest.close()
        if len(items) > before:
            keep(key, items)
