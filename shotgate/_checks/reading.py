"""Turning shots into one check's outcomes, and refusing whatever would make the check vacuous."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from shotgate._checks.base import Check, Finding
from shotgate._checks.outcomes import (
    BIT,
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
from shotgate._checks.sources import Source
from shotgate._checks.values import suggestion
from shotgate._errors import ShotgateError

type Shape = tuple[str, ...]


def _has_gap(key: str) -> bool:
    return MISSING in key.split() or (MISSING in key and not key.strip("01- "))


def _fields(shot: Shot, tags: Sequence[str]) -> list[Field]:
    reported = dict(shot.fields)
    return [reported.get(tag, UNREPORTED) for tag in tags] or [UNREPORTED]


def _shapes(shots: Iterable[Shot], tags: Sequence[str]) -> set[Shape]:
    return {tuple(field.kinds for field in _fields(shot, tags)) for shot in shots if not shot.ending}


def choose_tags(check: Check, source: Source) -> tuple[str, ...]:
    if check.outputs:
        return check.outputs
    tags = sorted(source.tags, key=natural_order)
    gapped = [key for key in check.named_outcomes() if _has_gap(key)]
    if gapped and source.declared_tags:
        # A `-` that the tags seen so far don't explain stands for a rare tag that is yet to be reported.
        shapes = _shapes(source.seen, tags)
        if not any(parse_key(key, shape, gaps=True) for key in gapped for shape in shapes):
            tags = sorted(source.declared_tags | set(tags), key=natural_order)
    return tuple(tags)


class Reader:
    """Gives each shot its outcome, spelt as the check spells it, or None if `given` leaves it out."""

    def __init__(self, check: Check, tags: Sequence[str], *, backwards: bool = False) -> None:
        self.check = check
        self.tags = tuple(tags)
        self._backwards = backwards
        self._keys = [key for key in check.named_outcomes() if key not in (EXIT, PANIC)]
        self._keys_by_shape: dict[Shape, dict[tuple[str, ...], str]] = {}
        self._outcomes: dict[Shot, str | None] = {}

    def __call__(self, shot: Shot) -> str | None:
        try:
            return self._outcomes[shot]
        except KeyError:
            outcome = self._outcomes[shot] = self._read(shot) if self._counts(shot) else None
            return outcome

    def weigh(self, weights: Mapping[Shot, float]) -> dict[str, float]:
        totals: defaultdict[str, float] = defaultdict(float)
        for shot, weight in weights.items():
            if (outcome := self(shot)) is not None:
                totals[outcome] += weight
        return dict(totals)

    def _counts(self, shot: Shot) -> bool:
        if (given := self.check.given) is None:
            return True
        fields = _fields(shot, list(given)) if given else []
        met = (parse_key(key, [f.kinds]) == f.atoms for key, f in zip(given.values(), fields, strict=True))
        return all(met) if given else not shot.ending

    def _read(self, shot: Shot) -> str:
        if shot.ending:
            return self._unusual(shot.ending, named=shot.ending in self.check.named_outcomes())
        fields = _fields(shot, self.tags)
        if self._backwards:
            fields = [Field(field.kinds[::-1], field.atoms[::-1], field.text) for field in reversed(fields)]
        shape = tuple(field.kinds for field in fields)
        atoms = tuple(atom for field in fields for atom in field.atoms)
        outcome = self._named(shape).get(atoms) or spell(fields)
        if MISSING in "".join(shape):
            return self._unusual(outcome, named=any(map(_has_gap, self._keys)))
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

    def _named(self, shape: Shape) -> dict[tuple[str, ...], str]:
        if shape not in self._keys_by_shape:
            named = self._keys_by_shape[shape] = {}
            for key in self._keys:
                if (atoms := parse_key(key, shape)) and named.setdefault(atoms, key) != key:
                    raise ShotgateError(
                        f"`{named[atoms]}` and `{key}` are the same outcome.",
                        help="Remove one.",
                        field=(self.check.keys_field, key),
                    )
        return self._keys_by_shape[shape]

    def unreported_tags(self, source: Source) -> list[str]:
        wanted = {*(self.check.outputs or ()), *(self.check.given or ())}
        reported = {tag for shot in source.seen for tag, _ in shot.fields} if wanted else set()
        return sorted(wanted - reported)

    def require_meaning(self, source: Source, finding: Finding) -> None:
        """Raise if the verdict says nothing about the program."""
        require_reports(source)
        self.require_tags(source)
        if not finding.weights and source.seen:
            raise ShotgateError(
                "No shot met `given`, so nothing was checked.",
                help="Check its values against what the program reports.",
                field=("given",),
            )
        shapes = _shapes(source.seen, self.tags)
        self._require_keys_fit(source, shapes)
        free_bits = self._unpinned_bits(*shapes) if len(shapes) == 1 else None
        if free_bits is not None and source.conceivable:
            try:
                self.check.require_falsifiable(free_bits, finding)
            except ShotgateError:
                shots = [*source.seen, *source.conceivable()]
                endings = {shot.ending for shot in shots if shot.ending and self._counts(shot)}
                if _shapes(shots, self.tags) == shapes and endings <= set(self.check.named_outcomes()):
                    raise

    def _unpinned_bits(self, shape: Shape) -> int | None:
        """How many of an outcome's values `given` leaves free, if all are bits. Raises if a key defies it."""
        given = self.check.given or {}
        pinned: dict[int, str] = {}
        for index, (tag, kinds) in enumerate(zip(self.tags, shape, strict=False)):
            if tag in given:
                pinned |= dict(enumerate(parse_key(given[tag], [kinds]) or (), len("".join(shape[:index]))))
        for atoms, key in self._named(shape).items():
            expected = self.check.expected_shares().get(key, 1.0) > 0 or not self.check.whole_outcomes
            if expected and any(atoms[position] != value for position, value in pinned.items()):
                raise ShotgateError(
                    f"No shot that meets `given` can match `{key}`.",
                    help=f"Outcomes are made of the tags {', '.join(self.tags)}. Correct it, or set `outputs`.",
                    field=(self.check.keys_field, key),
                )
        return len("".join(shape)) - len(pinned) if set("".join(shape)) == {BIT} else None

    def require_tags(self, source: Source) -> None:
        for tag in self.unreported_tags(source):
            in_outputs = tag in (self.check.outputs or ())
            raise ShotgateError(
                f"No shot reports the tag `{tag}`.",
                help=suggestion(tag, source.tags, "tags reported") if source.tags else "No shot completed.",
                field=("outputs",) if in_outputs else ("given", tag),
            )

    def _require_keys_fit(self, source: Source, shapes: set[Shape]) -> None:
        def misfits(keys: Iterable[str], shapes: set[Shape]) -> list[str]:
            return [key for key in keys if not any(parse_key(key, shape, gaps=True) for shape in shapes)]

        if not shapes or not (keys := misfits(self._keys, shapes)):
            return
        possible = shapes | _shapes(source.conceivable() if source.conceivable else (), self.tags)
        by_tag = [set(column) - {MISSING} for column in zip(*possible, strict=True)]
        if all(len(kinds) == 1 for kinds in by_tag):
            keys = misfits(keys, {tuple(min(kinds) for kinds in by_tag)})
        else:
            # Some tag's length varies, or has never been seen, so only the characters can be wrong.
            numeric = not all(by_tag) or any(NUMBER in kinds for shape in possible for kinds in shape)
            keys = [key for key in keys if key.strip("0123456789.eE+- " if numeric else "01- ")]
        for key in keys:
            example = next(spell(_fields(shot, self.tags)) for shot in source.seen if not shot.ending)
            tags = f", from the tags {', '.join(self.tags)}" if any(self.tags) else ""
            raise ShotgateError(
                f"No shot can match `{key}`: its width or its values don't fit.",
                help=f"Outcomes look like `{example}`{tags}. Correct it, or choose other tags with `outputs`.",
                field=(self.check.keys_field, key),
            )


def expects_numbers(check: Check) -> bool:
    """For outcomes that come without types: whether `10` is more likely ten than two bits."""
    keys = (key for key in check.named_outcomes() if key not in (EXIT, PANIC))
    return check.type == "mean" or not all(map(is_bit_string, keys))


def require_untagged(check: Check) -> None:
    if check.outputs or check.given:
        raise ShotgateError(
            "This check selects tags, and these outcomes have none.",
            help="Supply each shot's tagged results, or remove `outputs` and `given`.",
            field=("outputs" if check.outputs else "given",),
        )


def require_reports(source: Source) -> None:
    if source.seen and not any(shot.fields or shot.ending for shot in source.seen):
        raise ShotgateError(
            "The program reports nothing.",
            help='Report its results with `output("tag", value)`, or return its qubits.',
            field=("program",),
        )
