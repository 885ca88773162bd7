"""Settling a function's generic types by the functions that `args` gives it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from guppylang.defs import GuppyFunctionDefinition

from shotgate._errors import ShotgateError
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.literals import Literals
from shotgate._sources.guppy.shapes import Shape, Signature


def settled(signature: Signature, literals: Literals) -> Signature:
    """The signature, with each type parameter that a given function takes qubits for replaced by their type.

    Guppy still checks the call, so a wrong inference can only be refused.
    """
    types: dict[str, Shape] = {}
    for name, shape, *_ in signature.parameters:
        for wanted, given in _functions(shape, literals.arguments.get(name), literals):
            for variable, found in _matches(wanted.takes, [each.shape for each in given.parameters]):
                if found.has_qubits and not _is_open(found):
                    types.setdefault(variable, found)
    parameters = tuple(each._replace(shape=each.shape.sized({}, types)) for each in signature.parameters)
    return Signature(parameters, signature.output.sized({}, types))


def _functions(shape: Shape, value: Any, literals: Literals) -> Iterator[tuple[Shape, Signature]]:
    """Each function type in the shape, with the signature of the function that is given for it."""
    # A value that doesn't fit is reported when it is written out, with its path.
    with contextlib.suppress(ShotgateError):
        if shape.kind == "function" and any(map(_is_open, shape.takes)):
            function = literals.function(value)
            if isinstance(function, GuppyFunctionDefinition) and not upstream.overloads(function):
                yield shape, upstream.signature(function)
        elif shape.kind == "array" and isinstance(value, list | tuple) and value:
            yield from _functions(shape.element, value[0], literals)
        elif shape.kind in ("struct", "tuple"):
            values = literals.fields(shape, value, ())
            for name, part in shape.parts:
                yield from _functions(part, values.get(name), literals)


def _matches(wanted: Sequence[Shape], given: Sequence[Shape]) -> Iterator[tuple[str, Shape]]:
    """Each type parameter in `wanted`, and what stands in its place in `given`."""
    for ours, theirs in zip(wanted, given, strict=False):
        if ours.kind == "variable":
            yield ours.text, theirs
        elif ours.kind == theirs.kind:
            yield from _matches(*([part for _, part in each.parts] for each in (ours, theirs)))


def _is_open(shape: Shape) -> bool:
    return shape.kind == "variable" or isinstance(shape.length, str) or any(_is_open(part) for _, part in shape.parts)
