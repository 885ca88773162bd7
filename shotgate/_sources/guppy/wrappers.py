"""Refusing a function that no harness fits, with a wrapper that one would."""

import re

from shotgate._errors import ShotgateError
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.harness import Call
from shotgate._sources.guppy.shapes import Shape


class NeedsWrapper(ShotgateError):
    """No harness fits the function, whatever its arguments. The help ends with the code of a wrapper."""


def refusal(message: str, call: Call) -> ShotgateError:
    """The error, with the text of a function to name in its place."""
    return NeedsWrapper(
        message, help=f"Test a wrapper in its place, such as this:\n\n{_wrapper(call)}", field=("program",)
    )


def _wrapper(call: Call) -> str:
    """It makes the qubits, passes the other parameters on, and returns whatever there is to check."""
    name = upstream.definition_name(call.function)
    quantum = [parameter for parameter in call.parameters if parameter.shape.has_qubits]
    lengths = {
        str(generic): length
        for parameter, sized in zip(upstream.signature(call.function).parameters, call.parameters, strict=True)
        for (_, array), (_, known) in zip(parameter.shape.arrays(""), sized.shape.arrays(""), strict=False)
        if isinstance(generic := array.length, str) and isinstance(length := known.length, int)
    }

    def typed(shape: Shape) -> str:
        text = f"tuple[{', '.join(typed(part) for _, part in shape.parts)}]" if shape.kind == "tuple" else shape.text
        return re.sub(r"\w+", lambda word: str(lengths.get(word[0], word[0])), text)

    kept = {parameter.name: typed(parameter.shape) for parameter in quantum if not parameter.owned}
    invocation = f"{name}({', '.join(parameter.name for parameter in call.parameters)})"
    lines = [f"{parameter.name} = {_made(parameter.shape)}" for parameter in quantum]
    lines += ["# Prepare the input here."] * bool(quantum)
    if call.output.text == "None":
        lines.append(invocation)
    else:
        lines.append(f"returned = {invocation}")
        kept["returned"] = typed(call.output)
    if not _can_be_read(call.output):
        kept["returned"] = "..."
        lines.append("returned = ...  # Take out its qubits or its numbers, and give their type above.")
    for parameter in quantum:
        if not parameter.owned and parameter.shape.kind == "option":
            kept[parameter.name] = typed(parameter.shape.element)
            lines.append(f"{parameter.name} = {parameter.name}.unwrap()")
    lines += [f"return {', '.join(kept)}"] * bool(kept)
    returned = f"tuple[{', '.join(kept.values())}]" if len(kept) > 1 else next(iter(kept.values()), "None")
    others = (parameter for parameter in call.parameters if not parameter.shape.has_qubits)
    parameters = ", ".join(
        f"{parameter.name}: {typed(parameter.shape)}{' @ comptime' * parameter.comptime}" for parameter in others
    )
    return "\n    ".join([f"@guppy\ndef {name}_wrapper({parameters}) -> {returned}:", *lines])


def _can_be_read(shape: Shape, *, outermost: bool = True) -> bool:
    if shape.kind == "option" and not outermost:
        return False
    plain = shape.text in ("None", "qubit", "bool", "int", "nat", "float", "Measurement")
    return all(_can_be_read(part, outermost=False) for _, part in shape.parts) if shape.parts else plain


def _made(shape: Shape) -> str:
    """An expression for fresh qubits of this type, with `...` where the user must say."""
    if shape.kind == "struct" and shape.has_option:
        # Its other fields say which of its Options hold a qubit, as the length of a Stack does.
        return f"...  # Make a {shape.text.partition('[')[0]} and fill it, as the function's callers do."
    parts = ", ".join(_made(part).partition("  #")[0] for _, part in shape.parts)
    made = {
        "qubit": "qubit()",
        "array": f"array({parts} for _ in range({shape.length}))",
        "tuple": f"({parts},)",
        "struct": f"{shape.text.partition('[')[0]}({parts})",
        "option": f"some({parts})",
    }
    return made.get(shape.kind, "...")
