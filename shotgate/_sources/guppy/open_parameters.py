"""The parameters that a function or a factory still needs values for. Call it only in a worker."""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from guppylang.defs import GuppyDefinition, GuppyFunctionDefinition
from guppylang.optimizer import OptimizerInstance

from shotgate._errors import ShotgateError
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.loading import call_factory, loaded
from shotgate._sources.guppy.shapes import RNG, Parameter, Shape, Signature
from shotgate._suite.model import ProgramRef


class OpenParameters(NamedTuple):
    """What a call still needs."""

    # As it would be written, like `qft(qs: array[qubit, n]) -> None`.
    signature: str
    # The names of the generic widths.
    widths: list[str]
    # Those that hold a classical value, whether or not part of it is given.
    parameters: list[Parameter]
    # If so, the function that it makes may need more.
    is_factory: bool = False
    # Which of `control` and `dagger` it may be called under.
    modifiers: frozenset[str] = frozenset()


def open_parameters(ref: ProgramRef, given: Mapping[str, Any]) -> OpenParameters:
    """The widths and classical parameters that a call needs, given these arguments.

    They are the factory's, if that still lacks an argument, and otherwise those of the Guppy function.
    """
    with loaded(ref) as (program, _):
        taken: set[str] = set()
        if callable(program) and not isinstance(program, GuppyDefinition):
            python = inspect.signature(program)
            if missing := list(_required(python, given)):
                return OpenParameters(_factory_text(ref.name, python), [], missing, True)
            program, taken = call_factory(program, given, ref.folder)[0], set(python.parameters)
        if isinstance(program, OptimizerInstance):
            program = program.definition
        if not isinstance(program, GuppyFunctionDefinition):
            return OpenParameters(ref.name, [], [])
        if upstream.overloads(program):
            raise ShotgateError(f"`{ref.name}` is overloaded.", help="Name one of its variants.", field=("program",))
        signature, modifiers = upstream.signature(program), upstream.modifiers(program)
    widths = [name for parameter in signature.parameters for name in parameter.shape.open_lengths()]
    parameters = [
        parameter
        for parameter in signature.parameters
        if parameter.shape.has_classical_value and parameter.shape.text != RNG and parameter.name not in taken
    ]
    widths = [name for name in dict.fromkeys(widths) if name not in given]
    return OpenParameters(signature_text(ref.name, signature), widths, parameters, modifiers=modifiers)


def signature_text(name: str, signature: Signature) -> str:
    """The signature as Guppy source has it."""
    parameters = (
        f"{parameter.name}: {parameter.shape.text}{' @ owned' * parameter.owned}{' @ comptime' * parameter.comptime}"
        for parameter in signature.parameters
    )
    return f"{name}({', '.join(parameters)}) -> {signature.output.text}"


def _factory_text(name: str, signature: inspect.Signature) -> str:
    """A factory's signature. A default that is an object is left out, as a Guppy definition prints all its insides."""

    def text(parameter: inspect.Parameter) -> str:
        written = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        written += "" if parameter.annotation is parameter.empty else f": {_annotated(parameter).text}"
        if parameter.default is parameter.empty:
            return written
        is_plain = isinstance(parameter.default, int | float | str | None)
        return f"{written} = {repr(parameter.default) if is_plain else '...'}"

    return f"{name}({', '.join(map(text, signature.parameters.values()))})"


def _required(signature: inspect.Signature, given: Mapping[str, Any]) -> Iterator[Parameter]:
    for name, parameter in signature.parameters.items():
        is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_named and parameter.default is parameter.empty and name not in given:
            yield Parameter(name, _annotated(parameter), comptime=True)


def _annotated(parameter: inspect.Parameter) -> Shape:
    annotation = parameter.annotation
    if annotation is parameter.empty:
        return Shape(kind="other", text="value with no annotation")
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    if "(wrapped=" in text:
        # A Guppy type prints all its insides.
        text = re.sub(r"\[.*|\(.*", "", text)
    if items := re.fullmatch(r"(?:[\w.]*\.)?(?:list|Sequence)\[(bool|int|float)\]", text):
        return Shape(kind="array", text=text, parts=(("", Shape(kind="other", text=items[1])),), length="")
    return Shape(kind="other", text=text)
