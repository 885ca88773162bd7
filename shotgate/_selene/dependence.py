"""Which parts of a classical value may depend on a measurement result."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

# The key of all of an array's elements. A field of a sum has its variant and its place as its key.
ELEMENTS = (-1, 0)


@dataclass(frozen=True, eq=False)
class Dependence:
    """Stands for one value in one pass over the code, so the same object in two places is the same value.

    With no `parts`, `tainted` is about the whole value. Otherwise it is about which variant the value is, and each
    part says whether it depends on results once that is known.
    """

    tainted: bool = False
    parts: Mapping[tuple[int, int], "Dependence"] | None = None
    # Those that it may be. None if that isn't known.
    variants: frozenset[int] | None = None

    @classmethod
    def of_variant(cls, variant: int, fields: Sequence["Dependence"]) -> "Dependence":
        """A sum or a tuple with these fields."""
        return cls(False, {(variant, place): each for place, each in enumerate(fields)}, frozenset([variant]))

    def part(self, key: tuple[int, int]) -> "Dependence":
        """One field, or the elements."""
        return Dependence(self.tainted) if self.parts is None else self.parts.get(key) or Dependence()

    def fields(self, variant: int, count: int) -> list["Dependence"]:
        """The fields that it has if it is this variant."""
        return [self.part((variant, place)) for place in range(count)]

    @property
    def anywhere(self) -> bool:
        """Whether any of it may depend on a result."""
        return self.tainted or any(each.anywhere for each in (self.parts or {}).values())

    @property
    def shape(self) -> Hashable:
        """Equal for two that say the same."""
        parts = None if self.parts is None else frozenset((key, each.shape) for key, each in self.parts.items())
        return self.tainted, parts, self.variants

    def another(self) -> "Dependence":
        """One that says the same of another value."""
        return either([self])


def either(values: Sequence[Dependence]) -> Dependence:
    """A value that is one of these, where no result chooses which."""
    if any(each.tainted and each.parts is None for each in values):
        return Dependence(True)
    if not (known := [each.parts for each in values if each.parts is not None]):
        return Dependence()
    keys = {key for parts in known for key in parts}
    # A value whose variants aren't known may have any part, of which nothing is known but that no result is in it.
    merged = {
        key: either([each.part(key) for each in values if each.variants is None or key in (each.parts or {})])
        for key in keys
    }
    return Dependence(any(each.tainted for each in values), merged, _variants(values))


def chosen_by_a_result(values: Sequence[Dependence]) -> Dependence:
    """A value that is one of these, where a result may choose which."""
    if all(each is values[0] for each in values):
        return values[0]
    if (variants := _variants(values)) is None:
        return Dependence(True)
    known = [each.parts or {} for each in values]
    keys = {key for parts in known for key in parts}
    return Dependence(
        len(variants) > 1 or any(each.tainted for each in values),
        {key: chosen_by_a_result([parts[key] for parts in known if key in parts]) for key in keys},
        variants,
    )


def _variants(values: Sequence[Dependence]) -> frozenset[int] | None:
    known = [each.variants for each in values if each.variants is not None]
    return frozenset[int]().union(*known) if len(known) == len(values) else None
