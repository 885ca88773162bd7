"""Generated entrypoints: each calls the user's function, and then measures its qubits or marks where they are."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from guppylang import guppy
from guppylang.defs import GuppyFunctionDefinition
from guppylang.std import builtins, quantum
from guppylang.std.debug import state_output

from shotgate._errors import ShotgateError
from shotgate._model.basis import Basis
from shotgate._model.lines import GENERATED_FILE
from shotgate._model.outcomes import READOUT_TAG
from shotgate._model.registers import ENTERING, LEAVING, Form, Register
from shotgate._quantum.bit_order import starting_bits
from shotgate._sources.guppy.helpers import rotate_as_chosen
from shotgate._sources.guppy.importing import register_source
from shotgate._sources.guppy.literals import Literals
from shotgate._sources.guppy.shapes import Parameter, Shape, Signature

type GuppyFunction = GuppyFunctionDefinition[..., Any]

_ROTATIONS = {"Z": (), "X": ("h",), "Y": ("sdg", "h")}
# Single qubits compile faster than the generic functions for arrays, until there are many.
_LONGEST_UNPACKED = 6
_GATES = ("h", "sdg", "x", "qubit", "measure", "measure_array", "collect_measurements", "discard", "discard_array")
_NAMES = {
    **{f"_{name}": getattr(quantum, name) for name in _GATES},
    # Guppy knows these by their names.
    **{name: getattr(builtins, name) for name in ("array", "comptime", "control", "nat")},
    **{"__name__": "shotgate_read_out", "_guppy": guppy, "_output": builtins.output, "_state_output": state_output},
    "_rotate_as_chosen": rotate_as_chosen,
}
_serial = itertools.count()


class _Part(NamedTuple):
    """A variable that holds one qubit, or an array of them if it has a length."""

    name: str
    length: int | None

    @property
    def suffix(self) -> str:
        return "" if self.length is None else "_array"

    @property
    def result(self) -> str:
        return f"{self.name}_result.read()" if self.length is None else f"_collect_measurements({self.name}_result)"


class _Body:
    """The lines of an entrypoint."""

    def __init__(self, literals: Literals) -> None:
        self.lines: list[str] = []
        self.literals = literals
        self._variables = (f"_part{index}" for index in itertools.count())

    def assign(self, expression: str) -> str:
        self.lines.append(f"{(name := next(self._variables))} = {expression}")
        return name

    def allocate(self, shape: Shape, value: Any, path: tuple[str, ...], parts: list[_Part]) -> str:
        """An expression for a value of this type, made of fresh qubits, which `parts` gains. `value` is the rest."""
        if shape.kind == "qubit":
            parts.append(_Part(self.assign("_qubit()"), None))
        elif shape.kind == "array" and shape.element.kind == "qubit":
            parts.append(_Part(self.assign(f"array(_qubit() for _ in range({shape.length}))"), int(shape.length)))
        elif shape.kind == "array" and shape.has_qubits:
            rows = [self.allocate(shape.element, value, path, parts) for _ in range(int(shape.length))]
            return f"array({', '.join(rows)})"
        elif shape.has_qubits and shape.parts:
            values = self.literals.fields(shape, value, path)
            fields = [self.allocate(part, values.get(name), (*path, name), parts) for name, part in shape.parts]
            return self.literals.constructed(shape, fields)
        elif shape.has_qubits:
            raise _unreachable(shape)
        else:
            return self.literals.written(shape, value, path)
        return parts[-1].name

    def take_apart(self, variable: str, shape: Shape, *, longest_unpacked: int = 0) -> list[_Part]:
        """The qubits of a variable, in order."""
        if shape.kind == "qubit":
            return [_Part(variable, None)]
        if shape.kind == "array" and shape.element.kind == "qubit" and not 0 < int(shape.length) <= longest_unpacked:
            return [_Part(variable, int(shape.length))]
        if not shape.has_qubits:
            return []
        if not shape.parts:
            raise _unreachable(shape)
        if shape.kind == "struct":
            pieces = [(self.assign(f"{variable}.{name}"), part) for name, part in shape.parts if part.has_qubits]
        else:
            items = [shape.element] * int(shape.length) if shape.kind == "array" else [part for _, part in shape.parts]
            pieces = [(next(self._variables), item) for item in items]
            self.lines.append(f"({', '.join(name for name, _ in pieces)},) = {variable}")
        return [part for each in pieces for part in self.take_apart(*each, longest_unpacked=longest_unpacked)]

    def apply(self, parts: Sequence[_Part], gates: Sequence[Sequence[str]]) -> None:
        """Give each qubit its gates."""
        remaining = iter(gates)
        for name, length in parts:
            ours = list(itertools.islice(remaining, 1 if length is None else length))
            if length is None:
                self.lines += [f"_{gate}({name})" for gate in ours[0]]
            elif len(set(ours)) == 1:
                self.lines += [f"for _i in range({length}): _{gate}({name}[_i])" for gate in ours[0]]
            else:
                self.lines += [f"_{gate}({name}[{index}])" for index, its in enumerate(ours) for gate in its]

    def rotate_as_chosen(self, parts: Sequence[_Part]) -> None:
        """Turn each qubit to the letter that it is given at run time."""
        first = 0
        for name, length in parts:
            one = f"_rotate_as_chosen({name}, {first})"
            self.lines.append(
                one if length is None else f"for _i in range({length}): _rotate_as_chosen({name}[_i], {first} + _i)"
            )
            first += 1 if length is None else length

    def mark(self, tag: str, parts: Sequence[_Part]) -> None:
        """Nothing else says which wire holds which qubit: swaps only rename wires, and the compiler reorders gates."""
        self.lines += [f"_state_output({tag!r}, {part.name})" for part in parts if part.length != 0]

    def leave(self, parts: Sequence[_Part]) -> None:
        self.mark(LEAVING, parts)
        self.lines += [f"_discard{part.suffix}({part.name})" for part in parts]

    def report(self, tagged: Sequence[tuple[str, _Part]]) -> None:
        self.lines += [f"{part.name}_result = _measure{part.suffix}({part.name})" for _, part in tagged]
        self.lines += [f"_output({tag!r}, {part.result})" for tag, part in tagged]

    def entrypoint(self, function: GuppyFunction, parameters: str = "") -> GuppyFunction:
        text = f"@_guppy\ndef read_out({parameters}) -> None:\n" + "".join(f"    {line}\n" for line in self.lines)
        register_source(filename := f"{GENERATED_FILE} read-out {next(_serial)}>", text)
        names: dict[str, Any] = {**_NAMES, **self.literals.names, "_program": function}
        exec(compile(text, filename, "exec"), names)
        entrypoint: GuppyFunction = names["read_out"]
        return entrypoint


def _unreachable(shape: Shape) -> ShotgateError:
    return ShotgateError(
        f"Shotgate can't reach the qubits in a `{shape.text}`.",
        help="Name a function whose qubits are in arrays, tuples and structs.",
        field=("program",),
    )


def returned_width(signature: Signature) -> int:
    """How many qubits the function returns. Raises unless they can be measured."""
    output = signature.output
    if not output.has_qubits or output.open_lengths():
        raise ShotgateError(
            f"The program returns `{output.text}`, which Shotgate can't measure.",
            help="Return a qubit, or a tuple, array or struct of qubits; or return None and report with `output`.",
        )
    return output.width


def reading_out(function: GuppyFunction, signature: Signature, basis: Basis | None, form: Form) -> GuppyFunction:
    """An entrypoint that calls the function, and measures the qubits that it returns in this basis, or marks them.

    With no basis, a run-time argument gives it.
    """
    output = signature.output
    body = _Body(Literals())
    returned = body.assign(f"_program({', '.join(each.name for each in signature.parameters)})")
    parts = body.take_apart(returned, output, longest_unpacked=_LONGEST_UNPACKED)
    if form == "outcomes":
        if basis is None:
            body.rotate_as_chosen(parts)
        else:
            body.apply(parts, [_ROTATIONS[letter] for letter in basis.for_returned(output.width)])
        body.report([(READOUT_TAG, part) for part in parts])
    else:
        body.leave(parts)
    return body.entrypoint(function, ", ".join(f"{each.name}: {each.shape.text}" for each in signature.parameters))


class Call(NamedTuple):
    """How a subroutine is to be called."""

    # With no width left open.
    parameters: Sequence[Parameter]
    output: Shape
    registers: Sequence[Register]
    literals: Literals
    endian: str


def calling(function: GuppyFunction, call: Call, form: Form) -> GuppyFunction:
    """An entrypoint that lends a subroutine fresh registers, and measures them afterwards or marks them both times."""
    body, entering = _Body(call.literals), list[_Part]()
    control = [_Part(body.assign("_qubit()"), None)] if form == "controlled" else []
    values = {}
    for name, shape, _, comptime in call.parameters:
        value = call.literals.arguments.get(name)
        if comptime:
            values[name] = call.literals.written(shape, value, (name,), comptime=True)
        else:
            values[name] = body.allocate(shape, value, (name,), entering)
    if form == "outcomes":
        bits = starting_bits(call.registers, call.endian)
        body.apply(entering, [("x",) * int(bit) for bit in bits])
    else:
        body.mark(ENTERING, [*control, *entering])
    # A comptime argument must be written in the call. Under `control`, nothing else may be made there.
    values |= {each.name: body.assign(values[each.name]) for each in call.parameters if not each.comptime}
    invocation = f"_program({', '.join(values.values())})"
    if owned := _handed_back(call):
        invocation = f"{', '.join(values[name] for name in owned)} = {invocation}"
    body.lines += [f"with control({control[0].name}):", f"    {invocation}"] if control else [invocation]
    leaving = list(_tagged_parts(body, call.parameters, values))
    if form == "outcomes":
        body.report(leaving)
    else:
        body.leave([*control, *(part for _, part in leaving)])
    return body.entrypoint(function)


def _tagged_parts(body: _Body, parameters: Sequence[Parameter], values: dict[str, str]) -> Iterator[tuple[str, _Part]]:
    for name, shape, *_ in parameters:
        yield from ((name, part) for part in body.take_apart(values[name], shape))


def _handed_back(call: Call) -> list[str]:
    """The registers that the subroutine takes as `@owned`. It must return just those, in order, as a gate would."""
    owned = [each for each in call.parameters if each.owned and each.shape.has_qubits]
    several = len(owned) > 1 and call.output.kind == "tuple"
    returned = [part for _, part in call.output.parts] if several else [call.output] * call.output.has_qubits
    if [each.shape.text for each in owned] != [shape.text for shape in returned]:
        raise ShotgateError(
            "The program takes qubits, and doesn't give back the same ones.",
            help="A subroutine may return only the qubits that it takes as @owned, and must return those. For one that "
            "makes or uses up qubits, such as an encoder, test a function that prepares its input and calls it.",
            field=("program",),
        )
    return [each.name for each in owned]
