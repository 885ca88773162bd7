"""Turning shots into one check's outcomes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from shotgate._errors import ShotgateError
from shotgate._model.evidence import Outcomes
from shotgate._model.outcomes import (
    EXIT,
    MISSING,
    NUMBER,
    PANIC,
    UNREPORTED,
    Field,
    Shot,
    is_bit_string,
    natural_order,
    parse_key,
    spell,
)

if TYPE_CHECKING:
    from shotgate._checks.outcome_check import OutcomeCheck

# The kinds of an outcome's values, tag by tag.
type Shape = tuple[str, ...]

# A tag that fewer shots report is left out of the outcome, unless the check's keys need it.
_COMMON = 0.1


def _has_gap(key: str) -> bool:
    return MISSING in key.split() or (MISSING in key and not key.strip("01- "))


def fields_of(shot: Shot, tags: Sequence[str]) -> list[Field]:
    """What the shot reported under each of these tags."""
    reported = dict(shot.fields)
    return [reported.get(tag, UNREPORTED) for tag in tags] or [UNREPORTED]


def shapes_of(shots: Iterable[Shot], tags: Sequence[str]) -> set[Shape]:
    """The shapes of the outcomes of those shots that completed."""
    return {tuple(field.kinds for field in fields_of(shot, tags)) for shot in shots if not shot.ending}


def _tags_of(shots: Iterable[Shot]) -> set[str]:
    return {tag for shot in shots if not shot.ending for tag, _ in shot.fields}


def _candidates(evidence: Outcomes) -> Iterator[tuple[set[str], list[Shot]]]:
    """Sets of tags that might make up the outcome, likeliest first, each with shots that show their shapes."""
    typical = {shot: weight for shot, weight in evidence.typical().items() if not shot.ending}
    shares: dict[str, float] = {}
    for shot, weight in typical.items():
        shares |= {tag: shares.get(tag, 0) + weight for tag, _ in shot.fields}
    least = _COMMON * sum(typical.values())
    yield set(shares), list(typical)
    yield {tag for tag, share in shares.items() if share >= least}, list(typical)
    conceivable = [*typical, *(evidence.repertoire.conceivable or list)()]
    yield _tags_of(conceivable), conceivable
    yield _tags_of(conceivable).union(evidence.repertoire.declared_tags or ()), conceivable


def choose_tags(check: "OutcomeCheck", evidence: Outcomes) -> tuple[str, ...]:
    """The tags that make up the check's outcomes: its `outputs`, or else those that its keys are written for.

    The choice never depends on the shots that are judged, or one rare shot would change the meaning of the rest.
    """
    declared = evidence.repertoire.declared_tags
    if check.outputs:
        return check.outputs
    if declared and (len(declared) == 1 or declared == evidence.repertoire.certain_tags):
        return tuple(sorted(declared, key=natural_order))
    keys = [key for key in check.named_outcomes() if key not in (EXIT, PANIC)]
    fallbacks: list[tuple[bool, tuple[str, ...]]] = []
    for found, shots in _candidates(evidence):
        tags = tuple(sorted(found, key=natural_order))
        shapes = shapes_of(shots, tags)
        fits = [any(parse_key(key, shape, gaps=True) for shape in shapes) for key in keys]
        if tags and all(fits):
            return tags
        fallbacks += [(any(fits), tags)] if tags else []
    return max(fallbacks, key=lambda fallback: fallback[0], default=(False, ()))[1]


class Reader:
    """Gives each shot its outcome, spelt as the check spells it, or None if `given` leaves it out."""

    def __init__(self, check: "OutcomeCheck", tags: Sequence[str], *, backwards: bool = False) -> None:
        self.check = check
        self.tags = tuple(tags)
        self._tag_set, self._backwards = frozenset(tags), backwards
        self.keys = [key for key in check.named_outcomes() if key not in (EXIT, PANIC)]
        self._keys_by_shape: dict[Shape, dict[tuple[str, ...], str]] = {}
        self._outcomes: dict[Shot, str | None] = {}

    def __call__(self, shot: Shot) -> str | None:
        try:
            return self._outcomes[shot]
        except KeyError:
            outcome = self._outcomes[shot] = self._read(shot) if self.counts(shot) else None
            return outcome

    def weigh[Weight: (int, float)](self, weights: Mapping[Shot, Weight]) -> dict[str, Weight]:
        """The total weight of each outcome that counts."""
        totals: dict[str, Weight] = {}
        for shot, weight in weights.items():
            if (outcome := self(shot)) is not None:
                totals[outcome] = totals.get(outcome, 0) + weight
        return totals

    def counts(self, shot: Shot) -> bool:
        """Whether the shot meets `given`."""
        if (given := self.check.given) is None:
            return True
        fields = fields_of(shot, list(given)) if given else []
        met = (parse_key(key, [f.kinds]) == f.atoms for key, f in zip(given.values(), fields, strict=True))
        return all(met) if given else not shot.ending

    def _read(self, shot: Shot) -> str:
        if shot.ending:
            return self._unusual(shot.ending, named=shot.ending in self.check.named_outcomes())
        fields = fields_of(shot, self.tags)
        if self._backwards:
            fields = [Field(field.kinds[::-1], field.atoms[::-1], field.text) for field in reversed(fields)]
        shape = tuple(field.kinds for field in fields)
        atoms = tuple(atom for field in fields for atom in field.atoms)
        outcome = self.named(shape).get(atoms) or spell(fields)
        if shape == (NUMBER,) and fields[0].numbers and self.check.reads_every_digit:
            outcome = repr(fields[0].numbers[0])
        if self.check.whole_outcomes and not self.check.outputs:
            outcome += "".join(sorted(f" +{tag}" for tag, _ in shot.fields if tag not in self._tag_set))
        if MISSING in "".join(shape):
            return self._unusual(outcome, named=any(map(_has_gap, self.keys)))
        self.check.accept("".join(shape), outcome)
        return outcome

    def _unusual(self, outcome: str, *, named: bool) -> str:
        if self.check.whole_outcomes or named:
            return outcome
        ended = outcome in (EXIT, PANIC)
        raise ShotgateError(
            f"A shot {'ended in' if ended else 'left a tag unreported, giving'} `{outcome}`, "
            f"which {self.check.type} can't use.",
            help="Add `given: completed` to count only the other shots."
            if ended
            else "Name in `outputs` only tags that every shot reports, or narrow the shots with `given`.",
        )

    def named(self, shape: Shape) -> dict[tuple[str, ...], str]:
        """The check's keys that fit this shape, by the values that they name."""
        if shape not in self._keys_by_shape:
            named = self._keys_by_shape[shape] = {}
            for key in self.keys:
                if (atoms := parse_key(key, shape)) and named.setdefault(atoms, key) != key:
                    raise ShotgateError(
                        f"`{named[atoms]}` and `{key}` are the same outcome.",
                        help="Remove one.",
                        field=(self.check.keys_field, key),
                    )
        return self._keys_by_shape[shape]


def expects_numbers(check: "OutcomeCheck") -> bool:
    """For outcomes that come without types: whether `10` is more likely ten than two bits."""
    keys = (key for key in check.named_outcomes() if key not in (EXIT, PANIC))
    return check.reads_numbers or not all(map(is_bit_string, keys))
