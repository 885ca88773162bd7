"""What each of HUGR's extension operations does with values that depend on measurement results.

An operation that isn't listed here might do anything, so a program that has one is not proved unsteered.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hugr import ops, tys

from shotgate._model.program import GUARDS_A_GATE
from shotgate._selene.dependence import ELEMENTS, Dependence, either

_MEASURING = re.compile(r"tket\.(quantum|qsystem(\.helios|\.sol)?)\.(Lazy)?Measure\w*")
_QUANTUM = re.compile(r"tket\.(quantum|qsystem(\.helios|\.sol)?)\.\w+")
# These give the parity of their arguments, or its opposite.
_LINEAR = re.compile(
    r"logic\.(Not|Xor|Eq)|tket\.(futures\.\w+|measurement\.Read|guppy\.drop|qsystem[.\w]*\.FutureToMeasurement)"
)
# These always end, and have no effect. Dividing, and changing the sign of an integer's type, may panic.
_PURE = re.compile(
    r"(logic|arithmetic\.float|arithmetic\.conversions)\.\w+|arithmetic\.int\.(?!idiv|imod|is_to_u|iu_to_s)\w+"
)
_ARRAY = re.compile(
    r"collections\.(array|borrow_arr)\.(new_array|unpack|get|set|swap|pop_left|pop_right|clone|discard|discard_empty"
    r"|borrow|return|is_borrowed|new_all_borrowed|discard_all_borrowed|to_array|from_array)"
)
# If no argument of one of these depends on a result, then neither does what it does, nor what it gives.
_HARMLESS = re.compile(
    r"(prelude|arithmetic\.\w+|collections\.(static_array|list))\.\w+"
    r"|tket\.(quantum|qsystem(\.helios|\.sol|\.random|\.utils)?|rotation|debug|argument|global_phase|result)\.\w+"
)
# These call or wrap a function that they are given.
_HIGHER_ORDER = re.compile(r"collections\.(array|borrow_arr)\.(scan|repeat)|tket\.modifier\.\w+")


class Steered(Exception):
    """A result may steer the program. The one argument says how, to follow "because"."""


class Extension(NamedTuple):
    """One use of an extension operation."""

    name: str
    signature: tys.FunctionType
    arguments: Sequence[tys.TypeArg]

    @classmethod
    def of(cls, op: ops.Op) -> "Extension | None":
        """None for an operation of HUGR's own."""
        if isinstance(op, ops.AsExtOp):
            definition = op.op_def()
            return cls(f"{definition.get_extension().name}.{definition.name}", op.outer_signature(), op.type_args())
        if isinstance(op, ops.Custom):
            return cls(f"{op.extension}.{op.op_name}", op.signature, op.args)
        return None

    @property
    def takes_a_function(self) -> bool:
        """Whether it calls or wraps one."""
        return _HIGHER_ORDER.fullmatch(self.name) is not None

    @property
    def may_bring_results(self) -> bool:
        """Whether a result may come out of it when none goes in."""
        known = (_LINEAR, _PURE, _ARRAY, _HARMLESS, _HIGHER_ORDER)
        return bool(_MEASURING.fullmatch(self.name)) or not any(each.fullmatch(self.name) for each in known)

    def keeps_parities(self, inputs: Sequence[Dependence]) -> bool:
        """Whether what it gives is made of parities of results, if what it is given is."""
        if self.name.endswith("MeasureLeaked"):
            return False
        return bool(_LINEAR.fullmatch(self.name) or not _PURE.fullmatch(self.name)) or not _any(inputs)

    def outputs(self, inputs: Sequence[Dependence], *, guarded: bool) -> list[Dependence]:
        """What it gives. Raises Steered unless its effect is the same for all results.

        It is `guarded` if results may decide whether it runs at all.
        """
        name, types = self.name, self.signature.output
        if name == "prelude.MakeTuple":
            return [Dependence.of_variant(0, inputs)]
        if name == "prelude.UnpackTuple":
            return inputs[0].fields(0, len(types))
        if name == "prelude.Noop":
            return list(inputs)
        if _LINEAR.fullmatch(name) or _PURE.fullmatch(name):
            return [Dependence(_any(inputs)) for _ in types]
        if guarded and _QUANTUM.fullmatch(name):
            raise Steered(f"{GUARDS_A_GATE} `{name.rpartition('.')[2]}`")
        if guarded and name.endswith(".borrow") and tys.Qubit in types:
            raise Steered(f"{GUARDS_A_GATE} a gate to a qubit of an array")
        if guarded:
            raise Steered(f"a result decides whether it reaches `{name.rpartition('.')[2]}`")
        if _ARRAY.fullmatch(name):
            return self._on_array(inputs)
        measures = _MEASURING.fullmatch(name) is not None
        if self.may_bring_results and not measures:
            raise Steered(f"it uses the operation `{name}`, which may do anything")
        # A shot that ends only drops the values after the first.
        used = inputs[:1] if name in ("prelude.panic", "prelude.exit") else inputs
        if _any(used) and not name.startswith("tket.result."):
            raise Steered(f"a result reaches `{name.rpartition('.')[2]}`")
        return [Dependence(measures and each != tys.Qubit) for each in types]

    def _on_array(self, inputs: Sequence[Dependence]) -> list[Dependence]:
        """It only moves elements about, so long as its indices, and which array it is given, are free of results."""
        [element] = [each.ty for each in self.arguments if isinstance(each, tys.TypeTypeArg)]
        if element == tys.USize():
            raise Steered("it has an array that can't be told from its indices")

        def elements_in(kind: tys.Type, value: Dependence) -> Iterator[Dependence]:
            if kind == element:
                yield value
            elif value.tainted or (value.anywhere and not _is_array(kind)):
                raise Steered("a result chooses an array or an index")
            elif _is_array(kind):
                yield value.part(ELEMENTS)

        pairs = zip(self.signature.input, inputs, strict=True)
        held = either([each for kind, value in pairs for each in elements_in(kind, value)])

        def holding(kind: tys.Type) -> Dependence:
            if kind == element:
                return held.another()
            if _is_array(kind):
                return Dependence(False, {ELEMENTS: held.another()})
            if isinstance(kind, tys.Sum):
                rows = enumerate(kind.variant_rows)
                return either([Dependence.of_variant(variant, list(map(holding, row))) for variant, row in rows])
            raise Steered(f"it uses the operation `{self.name}` in a way that isn't known")

        return list(map(holding, self.signature.output))


def _any(values: Sequence[Dependence]) -> bool:
    return any(each.anywhere for each in values)


def _is_array(kind: tys.Type) -> bool:
    if isinstance(kind, tys.ExtType):
        return kind.type_def.name in ("array", "borrow_array")
    return isinstance(kind, tys.Opaque) and kind.id in ("array", "borrow_array")
