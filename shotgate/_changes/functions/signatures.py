"""Matching a function's parameters with those of its old self."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from shotgate._errors import ShotgateError
from shotgate._sources.guppy.open_parameters import OpenParameters
from shotgate._sources.scripts.functions import FoundFunction


def renamed(old: OpenParameters, new: OpenParameters) -> dict[str, str]:
    """The new name of each width and parameter, as Guppy passes arguments by position.

    Raises if a call of the old one may not fit the new one.
    """
    changed = ShotgateError(f"Its signature changed from `{old.signature}` to `{new.signature}`.")
    if old.is_factory != new.is_factory or not (old.is_factory or _types(old) == _types(new)):
        raise changed
    if lost := sorted(old.modifiers - new.modifiers):
        raise ShotgateError(f"It can no longer be called under `{'` or `'.join(lost)}`.")
    names = [[*side.widths, *(parameter.name for parameter in side.parameters)] for side in (old, new)]
    # Python's callers may pass a factory's arguments by name, too.
    is_reordered = old.is_factory and names[0] != names[1] and set(names[0]) == set(names[1])
    if is_reordered or len(names[0]) != len(names[1]):
        raise changed
    return dict(zip(*names, strict=True))


def _types(found: OpenParameters) -> str:
    """The types of its parameters and of what it returns, with each width named by its place."""
    types = re.sub(r"\w+: ", "", found.signature.partition("(")[2])
    places = {name: f"#{place}" for place, name in enumerate(found.widths)}
    return re.sub(r"\w+", lambda word: places.get(word[0], word[0]), types)


def other_options(old: FoundFunction, new: FoundFunction) -> Iterator[dict[str, Any]]:
    """For each bool or number that a factory has a default for, in both versions: arguments with another value."""
    kept = _defaults(new)
    for name, default in _defaults(old).items():
        if name in kept and isinstance(default, bool):
            yield {name: not default}
        elif name in kept and isinstance(default, int | float):
            yield {name: default + (1 if isinstance(default, int) else 0.3)}


def _defaults(function: FoundFunction) -> dict[str, object]:
    return {name: node.value for name, node in function.optional_parameters.items() if isinstance(node, ast.Constant)}
