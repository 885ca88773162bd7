"""Choosing arguments for a function from its signature, where no suite gives any. Call it only in a worker."""

import contextlib
import itertools
import json
import random
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shotgate._circuit.logic import TRUE
from shotgate._engine.programs import Build, ProgramKey
from shotgate._errors import CutShort, DoesNotCompile, Location, ProgramPanicked, ShotgateError
from shotgate._files import shown
from shotgate._lifting.programs import lifted_or_none
from shotgate._model.basis import Basis
from shotgate._model.outcomes import PANIC
from shotgate._model.program import Program
from shotgate._sources.base import Alteration
from shotgate._sources.guppy.open_parameters import OpenParameters, open_parameters
from shotgate._sources.guppy.shapes import Parameter, Shape
from shotgate._sources.revision import Revision
from shotgate._suite.model import ProgramRef, SuiteTest
from shotgate._suite.settings import Range, Settings, with_fields

COMPARED = ProgramKey(Basis(), form="compared")
WIDTHS = (1, 2, 3, 4, 7)
# Tried in turn, if fewer than `_ENOUGH_WIDTHS` of those work.
_SPARE_WIDTHS, _ENOUGH_WIDTHS = (5, 6, 8), 3
# With several widths, as many of their combinations are tried at each size, until one works.
_MOST_COMBINATIONS = 7
# Angles are in half-turns. They have both signs, and pass each turn at which one might wrongly be wrapped.
_REALS = (0.3, -0.7, 1.3, 0.0, 2.6, -3.4, 1.0, 0.5)
_SAMPLES: Mapping[str, Sequence[Any]] = {
    "float": _REALS,
    "angle": _REALS,
    "int": (1, 0, 2, 3, 5, -1, 6, 12),
    "nat": (1, 0, 2, 3, 5, 4, 6, 12),
}
_RANGES = {"float": Range(min=-4, max=4), "angle": Range(min=-4, max=4)}
_RANGES |= {"int": Range(min=-1, max=12), "nat": Range(min=0, max=12)}
_MOST_SAMPLES = 16
_WIDEST = 32


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A function at one set of widths, with the arguments to try there and its build."""

    # The widths, and the whole numbers that are compiled in, which often are widths too.
    sizes: Mapping[str, int]
    # Complete `args`, each with other values of its angles, numbers and bools. It doesn't panic on the first.
    samples: Sequence[Mapping[str, Any]] = ()
    # The samples that came before those, on which it panics.
    panicking: Sequence[Mapping[str, Any]] = ()
    # For the numbers that it reads at run time. It may panic on part of a range.
    ranges: Mapping[str, Range] = field(default_factory=dict)
    # For the first sample, with its Program compiled. Give it to `build_at` for the others.
    build: Build | None = None
    # If there is no build: why these widths are left out.
    problem: ShotgateError | None = None


def flattened(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with each field of a struct under a name like `self.turn`."""
    flat: dict[str, Any] = {}
    for name, value in arguments.items():
        is_struct = isinstance(value, Mapping)
        flat |= flattened({f"{name}.{key}": part for key, part in value.items()}) if is_struct else {name: value}
    return flat


def arguments_text(values: Mapping[str, Any]) -> str:
    """Arguments as reports give them, like `n=3, self.turn=0.3`."""
    return ", ".join(f"{name}={value}" for name, value in flattened(values).items())


def build_for(
    ref: ProgramRef,
    arguments: Mapping[str, Any],
    ranges: Mapping[str, Range],
    revision: Revision | None,
    alteration: Alteration | None = None,
) -> Build:
    """The build of a test that has no assertions, with nothing compiled."""
    settings = Settings().model_copy(update={"args": dict(arguments), "for_all": dict(ranges)})
    test = SuiteTest(ref.name, ref, settings, (), (), Location(ref.file or ref.folder))
    return Build(test=test, revision=revision, alteration=alteration or Alteration())


def build_at(build: Build, arguments: Mapping[str, Any], key: ProgramKey = COMPARED) -> Build:
    """Return the build with these `args`, and with its Program for `key`.

    The Program is compiled again only if an argument that is compiled in has changed.
    """
    settings = build.test.settings
    test = replace(build.test, settings=settings.model_copy(update={"args": dict(arguments)}))
    program = build.programs.get(key)
    changed = {name: value for name, value in arguments.items() if settings.args.get(name) != value}
    if (
        isinstance(program, Program)
        and changed.keys() <= program.free_arguments
        and settings.args.keys() <= {*arguments}
    ):
        return replace(build, test=test, programs={key: program.given(changed)})
    return replace(build, test=test, programs={}).including([key])


def certain_panic(program: Program) -> ProgramPanicked | None:
    """Return the error if the program is proved to panic in every shot, and otherwise None."""
    circuit = lifted_or_none(program)
    end = circuit.endings[0] if circuit and circuit.endings else None
    if end and end.guard == TRUE and end.ending == PANIC and not program.binary.traits.reads_shot_number:
        return ProgramPanicked(f"It panics: {end.message.rstrip('.')}.")
    return None


def commonest_problem(trials: Sequence[Trial]) -> ShotgateError:
    """Take trials that have no build, and return the error that most of them share, with the widths at which they do.

    The first error alone may mislead, as a width of 1 often fails for a reason of its own.
    """
    failures = [(trial.sizes, trial.problem) for trial in trials if trial.problem]
    message = Counter(problem.message for _, problem in failures).most_common(1)[0][0]
    alike = [(sizes, problem) for sizes, problem in failures if problem.message == message]
    error = alike[0][1]
    if alike[0][0] and isinstance(error, DoesNotCompile | ProgramPanicked):
        error.message = f"With {'; '.join(arguments_text(sizes) for sizes, _ in alike)}: {message}"
        error.help = "Shotgate chose those arguments. If the function should work with them, correct it."
    return error


class Trials:
    """The arguments to try a function with, from the smallest widths up. Each is compiled only when it is reached.

    `given` are arguments that the user chose. `constants` are numbers that the code compares with: those, and the
    next ones up, are tried too, as values and as small widths. `more_sizes` are tried as widths, however large.
    It raises, with a command to fill in, if some parameter can't be given a value.
    """

    def __init__(
        self,
        ref: ProgramRef,
        given: Mapping[str, Any] | None = None,
        *,
        revision: Revision | None = None,
        key: ProgramKey = COMPARED,
        alteration: Alteration | None = None,
        constants: Collection[int | float] = (),
        more_sizes: Collection[int] = (),
    ) -> None:
        self._ref, self._given, self._revision, self._key = ref, with_fields(given or {}), revision, key
        self._alteration, self._constants, self._more_sizes = alteration, sorted(constants), more_sizes
        # The combination of widths that last worked, which is likeliest to work at the next size too.
        self._working: dict[int, tuple[int, ...]] = {}

    def __iter__(self) -> Iterator[Trial]:
        top = self._open(self._given)
        if not (names := _size_names(top, self._given)) and not top.is_factory:
            yield self._trial(top, self._given, {}, size=WIDTHS[2])
            return
        near = {int(number) + step for number in self._constants for step in (0, 1) if 1 <= number < _WIDEST}
        sizes, seen, working = sorted({*WIDTHS, *near, *self._more_sizes}), list[object](), 0
        for size in [*sizes, *(spare for spare in _SPARE_WIDTHS if spare not in sizes)]:
            if size not in sizes and working >= _ENOUGH_WIDTHS:
                break
            trials = [self._first_working(top, self._given, {}, size)]
            if size == WIDTHS[1] and len(names) > 1 and not top.is_factory:
                # Equal widths would hide a mix-up of two.
                unequal = [{**dict.fromkeys(names, size), name: size + 1} for name in names[:3]]
                trials += [self._trial(top, self._given, widths, size) for widths in unequal]
            for trial in trials:
                if (identity := (trial.sizes, trial.samples)) not in seen:
                    seen.append(identity)
                    working += trial.build is not None
                    yield trial

    def arguments_at(self, found: OpenParameters, size: int) -> dict[str, Any]:
        """The first `args` that would be tried with every width at this size."""
        return self._sample(found, self._given, dict.fromkeys(_size_names(found, self._given), size), size, number=0)

    def _open(self, given: Mapping[str, Any]) -> OpenParameters:
        with self._revision.entered() if self._revision else contextlib.nullcontext():
            found = open_parameters(self._ref, given)
        missing = [
            blank
            for parameter in found.parameters
            for blank in _blanks(parameter.shape, parameter.name, given.get(parameter.name))
        ]
        if missing:
            raise _needs_values(self._ref, found, self._given, missing)
        return found

    def _first_working(
        self, found: OpenParameters, given: Mapping[str, Any], outer: Mapping[str, int], size: int
    ) -> Trial:
        """Return the trial of the first combination of widths near `size` that builds, or else the first failure."""
        names, failures = _size_names(found, given), []
        choices = (size, size + 1, size - 1, 2**size, 2 * size)
        combinations = sorted(itertools.product(range(len(choices)), repeat=min(len(names), 4)), key=sum)
        if len(names) + len(outer) == 1:
            # Each other choice is another size.
            combinations = combinations[:1]
        remembered = [self._working[len(names)]] if len(names) in self._working else []
        for combination in list(dict.fromkeys([*remembered, *combinations]))[:_MOST_COMBINATIONS]:
            sizes = {name: choices[place] for name, place in zip(names, itertools.cycle(combination), strict=False)}
            if not all(0 < width <= max(_WIDEST, size) for width in sizes.values()):
                continue
            if found.is_factory:
                trial = self._made(found, given, sizes, size)
            else:
                trial = self._trial(found, given, {**outer, **sizes}, size)
            if trial.build:
                self._working[len(names)] = combination
                return trial
            failures.append(trial)
        return failures[0]

    def _made(self, factory: OpenParameters, given: Mapping[str, Any], sizes: Mapping[str, int], size: int) -> Trial:
        """Return the trial of the function that a factory makes at these sizes. The factory's other arguments change
        along with the size.
        """
        arguments = self._sample(factory, given, sizes, size, number=size - 1)
        try:
            made = self._open(arguments)
        except ShotgateError as error:
            if isinstance(error, CutShort | NeedsValues):
                raise
            return Trial(sizes=sizes, problem=error)
        return self._first_working(made, arguments, sizes, size)

    def _sample(
        self, found: OpenParameters, given: Mapping[str, Any], sizes: Mapping[str, int], size: int, number: int
    ) -> dict[str, Any]:
        """Complete `args`. Each `number` gives the parameters other values."""
        arguments, sampler = {**given, **sizes}, _ArgumentValues(number, size, self._constants)
        whole = {name: value for name, value in arguments.items() if type(value) is int}
        for name, shape, *_ in found.parameters:
            if name not in sizes and (value := sampler.value(shape.sized(whole), given.get(name))) is not None:
                arguments[name] = value
        return arguments

    def _trial(self, found: OpenParameters, given: Mapping[str, Any], sizes: Mapping[str, int], size: int) -> Trial:
        ranges = {
            name: _RANGES[shape.text]
            for name, shape, _, comptime in found.parameters
            if shape.text in _RANGES and not comptime and name not in given
        }
        samples: list[dict[str, Any]] = []
        for number in range(_MOST_SAMPLES + 2 * len(self._constants)):
            if (sample := self._sample(found, given, sizes, size, number)) not in samples:
                samples.append(sample)
        build = build_for(self._ref, samples[0], ranges, self._revision, self._alteration).including([self._key])
        problem = None
        for index, sample in enumerate(samples):
            build = build_at(build, sample, self._key) if index else build
            if isinstance(program := build.programs[self._key], ShotgateError):
                return Trial(sizes=sizes, problem=program)
            if not (panic := certain_panic(program)):
                return Trial(
                    sizes=sizes, samples=samples[index:], panicking=samples[:index], ranges=ranges, build=build
                )
            problem = problem or panic
        return Trial(sizes=sizes, problem=problem)


class NeedsValues(ShotgateError):
    """A function has a parameter that only the user can give a value."""


def _is_size(parameter: Parameter) -> bool:
    return parameter.comptime and parameter.shape.text in ("int", "nat")


def _size_names(found: OpenParameters, given: Mapping[str, Any]) -> list[str]:
    compiled = (parameter.name for parameter in found.parameters if _is_size(parameter))
    return [name for name in dict.fromkeys([*found.widths, *compiled]) if name not in given]


class _ArgumentValues:
    """Gives the values of one sample. The first few samples go through each type's list, and the rest are drawn."""

    def __init__(self, number: int, size: int, constants: Sequence[int | float]) -> None:
        self._number, self._size, self._constants = number, size, constants
        self._random = random.Random(number)
        self._counts: Counter[str] = Counter()

    def value(self, shape: Shape, given: Any) -> Any:
        """Return a value of this type, keeping any part that is `given`. It is None for a type that holds
        only qubits.
        """
        if not shape.has_classical_value or (given is not None and not isinstance(given, Mapping)):
            return given
        if shape.text == "bool" or shape.text in _SAMPLES:
            return self._scalar(shape.text)
        if shape.kind == "classical option" or (shape.kind == "array" and shape.has_qubits):
            return self.value(shape.element, given)
        if shape.kind == "array":
            length = shape.length if isinstance(shape.length, int) else self._size
            return [self.value(shape.element, None) for _ in range(length)]
        parts = {name: self.value(part, (given or {}).get(name)) for name, part in shape.parts}
        return {name: value for name, value in parts.items() if value is not None} | dict(given or {})

    def _scalar(self, kind: str) -> Any:
        place, number = self._counts[kind], self._number
        self._counts[kind] += 1
        if kind == "bool":
            # Up to four bools take every combination.
            return not (number >> place) & 1 if place < 4 else self._random.random() < 0.5
        listed = _SAMPLES[kind]
        if number < len(listed):
            return listed[(number + place) % len(listed)]
        if number < _MOST_SAMPLES:
            return self._random.choice(listed) if place or self._counts.total() > 1 else listed[number % len(listed)]
        constant, step = divmod(number - _MOST_SAMPLES, 2)
        value = self._constants[constant % len(self._constants)] + step
        return float(value) if kind in ("float", "angle") else abs(int(value)) if kind == "nat" else int(value)


def _blanks(shape: Shape, path: str, given: Any) -> Iterator[tuple[str, Shape]]:
    """Yield the path and the type of each part of a parameter that only the user can give a value, and that
    has none.
    """
    if not shape.has_classical_value or shape.text in ("bool", *_SAMPLES):
        return
    if given is not None and not (isinstance(given, Mapping) and shape.kind in ("struct", "tuple")):
        return
    if shape.kind in ("struct", "tuple"):
        for name, part in shape.parts:
            yield from _blanks(part, f"{path}.{name}", (given or {}).get(name))
    elif shape.kind not in ("array", "classical option") or any(_blanks(shape.element, path, None)):
        yield path, shape


def _needs_values(
    ref: ProgramRef, found: OpenParameters, given: Mapping[str, Any], missing: Sequence[tuple[str, Shape]]
) -> NeedsValues:
    def blank(shape: Shape) -> str:
        return (
            f"[{blank(shape.element)}]" if shape.kind == "array" else "TEXT" if shape.text == "str" else "FILE.py:NAME"
        )

    options = [
        *(f"{name}={json.dumps(value, default=str)}" for name, value in given.items()),
        *(f"{path}={blank(shape)}" for path, shape in missing),
    ]
    program = f"{shown(ref.file) if ref.file else ref.module}:{ref.name}"
    command = shlex.join(["shotgate", "init", program, *(word for option in options for word in ("--arg", option))])
    wanted = " and ".join(f"`{path}` (a `{shape.text}`)" for path, shape in missing)
    return NeedsValues(
        f"It needs a value for {wanted}.",
        help=f"Its signature is `{found.signature}`. Fill in the capitals, and run: {command}",
        field=("args",),
    )
