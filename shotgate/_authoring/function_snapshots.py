"""Writing snapshot tests of a function, at arguments that Shotgate chooses. Call `pin_function` only in a worker."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from shotgate._authoring.behaviour import Pins
from shotgate._authoring.further_tests import MOST_OBSERVED_QUBITS, MakeTest, by_outcomes, checked, with_further_tests
from shotgate._authoring.program_snapshots import generic_inputs
from shotgate._authoring.proposals import Fields, size_of
from shotgate._authoring.snapshot_files import MOST_BYTES
from shotgate._authoring.subroutine_snapshots import MOST_TABLE_QUBITS, pin_subroutine
from shotgate._authoring.wide_snapshots import pin_wide
from shotgate._engine.arguments import (
    NeedsValues,
    Trial,
    Trials,
    arguments_text,
    build_at,
    certain_panic,
    commonest_problem,
)
from shotgate._engine.programs import Build, ProgramKey
from shotgate._errors import CannotFollow, CutShort, ProgramPanicked, ShotgateError
from shotgate._files import shown
from shotgate._model.basis import Basis
from shotgate._model.coverage import Shown
from shotgate._model.program import Program
from shotgate._model.registers import RESULT
from shotgate._sources.guppy.open_parameters import open_parameters
from shotgate._sources.guppy.shapes import Shape
from shotgate._sources.guppy.wrappers import NeedsWrapper
from shotgate._suite.model import ProgramRef

# How many sets of widths a function gets, besides those at its thresholds.
_MOST_SIZES = 6
# One set of widths gets the first few values of the other arguments, and later ones that add a value, up to a limit.
_FIRST_SAMPLES, _MOST_SAMPLES = 8, 20
_MARKED, _CONTROLLED = (ProgramKey(Basis(), form=form) for form in ("marked", "controlled"))

type _Keep = Callable[[list[Pins]], None]


def pin_function(
    ref: ProgramRef,
    test_of: MakeTest,
    stem: str,
    keep: _Keep,
    *,
    takes_qubits: bool = False,
    thresholds: Collection[float] = (),
) -> list[Pins]:
    """Return snapshot tests of a function at several register widths. Raises, with the reason, if none can be written.

    Together they take at most `MOST_BYTES`. Each test's `name` is only the suffix that tells it from the others, and
    the names of any files begin with `stem`. `takes_qubits` is a guess, which spares a build if it is right.
    `thresholds` are numbers that the function's code compares with, at which it is tested too. After each set of
    widths, `keep` is given the tests so far, to be used if the next set takes too long.
    """
    try:
        return _Pinning(test_of, keep, _MARKED if takes_qubits else ProgramKey(Basis())).at_each_size(
            ref, stem, thresholds
        )
    except ShotgateError as error:
        if not isinstance(error, NeedsValues | NeedsWrapper | CutShort):
            error.help = " ".join(filter(None, [error.help, _command_to_fill_in(ref)]))
        raise


class _Pinning:
    """Writes one function's tests. Builds are most of the cost, so a kind of test that fails isn't tried again."""

    def __init__(self, test_of: MakeTest, keep: _Keep, key: ProgramKey) -> None:
        self._test_of, self._keep, self._key = test_of, keep, key
        self._tests: list[Pins] = []
        # The bytes that are still free, and the arguments that it runs with but that no test has.
        self._room, self._left_out = MOST_BYTES, list[str]()
        self._tries_result = True
        # Why Guppy can't control it, once that is known.
        self._known: dict[ProgramKey, Program | ShotgateError] = {}

    def at_each_size(self, ref: ProgramRef, stem: str, thresholds: Collection[float]) -> list[Pins]:
        problem, unbuilt, count, has_varied = None, list[Trial](), 0, False
        for trial in Trials(ref, key=self._key, constants=thresholds):
            if not trial.build:
                unbuilt.append(trial)
                continue
            # At a width of 1, many functions do too little for their other arguments to matter.
            varies = not has_varied and max(trial.sizes.values(), default=2) > 1
            samples = _varied_samples(trial.samples) if varies else trial.samples[:1]
            try:
                tests = self._at_samples(trial, samples, stem + _size_label(trial.sizes, count, "_"))
            except CutShort:
                raise
            except ShotgateError as error:
                problem = error
                if self._tests:
                    self._left_out.append(f"{arguments_text(trial.sizes) or 'the next size'} and beyond")
                    break
                continue
            for suffix, pins in tests.items():
                name = _size_label(trial.sizes, count, "-") + suffix
                self._tests.append(replace(pins, entry={"name": name} | pins.entry))
            count, has_varied = count + 1, has_varied or varies
            if count >= _MOST_SIZES and max(trial.sizes.values(), default=0) > max(thresholds, default=0):
                break
            larger = f"the sizes beyond {arguments_text(trial.sizes) or 'these'}"
            self._keep(self._with_remark([*self._left_out, larger]))
        if not self._tests:
            raise problem or commonest_problem(unbuilt)
        return self._with_remark(self._left_out)

    def _with_remark(self, left_out: Sequence[str]) -> list[Pins]:
        """Return the tests so far, with a warning that names these arguments."""
        first, *others = self._tests
        remark = f"The suite leaves out {'; '.join(left_out)}, where a snapshot is too long or can't be computed."
        return [replace(first, cautions=[*first.cautions, *[remark] * bool(left_out)]), *others]

    def _at_samples(self, trial: Trial, samples: Sequence[Mapping[str, Any]], stem: str) -> dict[str, Pins]:
        """Return the tests for one set of widths, by their names' suffixes. Each usable sample is a `matrix` row."""
        assert trial.build is not None
        varying = [name for name, value in samples[0].items() if any(sample[name] != value for sample in samples)]
        fixed = {name: value for name, value in samples[0].items() if name not in varying}
        kept, problems, left_out = defaultdict[str, list[tuple[Fields, Pins]]](list), list[ShotgateError](), []
        for number, sample in enumerate(samples, 1):
            row = {name: sample[name] for name in varying}
            entry = ({"args": fixed} if fixed else {}) | ({"matrix": [row]} if row else {})
            # The rest of the room is for the larger widths.
            if kept and trial.sizes and self._room < MOST_BYTES / 3:
                left_out.append(row)
                continue
            # The trial's Program reads its numbers at run time, so it serves for all their values.
            programs = build_at(trial.build, sample, self._key).programs
            if isinstance(program := programs[self._key], ShotgateError) or certain_panic(program):
                continue
            build = Build(test=self._test_of(entry), programs={**self._known, **programs})
            try:
                tests = self._at_one_sample(entry, build, f"{stem}_{number}" if row else stem)
            except CutShort:
                raise
            except ShotgateError as error:
                problems.append(error)
                left_out += [] if isinstance(error, ProgramPanicked) else [row]
                continue
            for suffix, pins in tests.items():
                # A row may need other settings than the first, such as `inputs`, and then starts a test of its own.
                while kept[suffix] and _settings(kept[suffix][0][1]) != _settings(pins):
                    suffix += "-more"
                kept[suffix].append((row, pins))
                self._room -= size_of(pins.pinned)
        if not kept:
            raise problems[0]
        self._left_out += (arguments_text({**trial.sizes, **row}) for row in left_out)
        return {suffix: _as_matrix(rows) if varying else rows[0][1] for suffix, rows in kept.items()}

    def _at_one_sample(self, entry: Fields, build: Build, stem: str) -> dict[str, Pins]:
        main, program = self._main_test(entry, build, stem)
        return with_further_tests(main, program, self._test_of, stem, self._room)

    def _main_test(self, entry: Fields, build: Build, stem: str) -> tuple[Pins, Program]:
        """Return the strongest test that fits in the room that is left, and the Program that it is about."""
        program = build.program(self._key)
        width = sum(register.width for register in program.registers if register.borrowed)
        if not 0 < width <= MOST_TABLE_QUBITS and (wide := pin_wide(build, stem)) and wide[0]:
            return checked(Pins(entry, *wide), self._test_of, build, self._room), program
        if width and Shown.RETURN_VALUE in program.unreported and (found := self._with_result(entry, stem)):
            return found
        inputs = generic_inputs(program)
        try:
            if 0 < width <= MOST_TABLE_QUBITS:
                build = build.including([_MARKED, _CONTROLLED])
                if isinstance(refusal := build.programs[_CONTROLLED], ShotgateError):
                    self._known[_CONTROLLED] = refusal
            if pinned := pin_subroutine(build, stem, self._room):
                return Pins(entry, pinned), program
        except (ProgramPanicked, CannotFollow):
            # It may still run on its starting input.
            inputs = {}
        unprepared = [
            register
            for register in program.registers
            if register.borrowed and register.start is None and register.name not in inputs
        ]
        if self._tests and (unprepared or width > MOST_OBSERVED_QUBITS):
            raise ShotgateError("One more input at a larger width would add little to the tests that it has.")
        if inputs:
            return by_outcomes(entry | {"inputs": inputs}, self._test_of, stem, self._room), program
        return by_outcomes(entry, self._test_of, stem, self._room, build), program

    def _with_result(self, entry: Fields, stem: str) -> tuple[Pins, Program] | None:
        """Return a test that treats the bools which a subroutine returns as one more register. None if that fails."""
        if not self._tries_result:
            return None
        build = Build(test=self._test_of(entry | {"registers": {RESULT: 1}})).including([_MARKED])
        registers = build.own.registers if build.own else ()
        widths = {
            register.name: register.width for register in registers if (register.name, register.start) == (RESULT, 0)
        }
        try:
            if widths and (pinned := pin_subroutine(build, stem, self._room)):
                return Pins(entry | {"registers": widths}, pinned), build.program(_MARKED)
        except CutShort:
            raise
        except ShotgateError:
            pass
        self._tries_result = False
        return None


def _varied_samples(samples: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Return the first few samples, and each later one that gives some argument, field or item a new value."""

    def values(name: str, value: Any) -> Iterator[str]:
        if isinstance(value, Mapping | list):
            for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from values(f"{name}.{key}", part)
        else:
            yield f"{name}={value}"

    chosen, seen = list[Mapping[str, Any]](), set[str]()
    for sample in samples:
        if len(chosen) < _FIRST_SAMPLES or not seen.issuperset(values("", sample)):
            chosen.append(sample)
            seen.update(values("", sample))
    return chosen[:_MOST_SAMPLES]


def _size_label(sizes: Mapping[str, int], number: int, separator: str) -> str:
    """Return the suffix that tells a test from its function's others, like `-n3`. `number` counts those before it."""
    labels = [f"{name}{size}" for name, size in sizes.items()] or [str(number + 1)] * bool(number)
    return "".join(separator + label for label in labels)


def _settings(pins: Pins) -> Fields:
    return {key: value for key, value in pins.entry.items() if key != "matrix"}


def _as_matrix(rows: Sequence[tuple[Fields, Pins]]) -> Pins:
    """Merge tests that differ only in their arguments into one with a `matrix`. Each assertion keeps to its row."""
    return Pins(
        rows[0][1].entry | {"matrix": [row for row, _ in rows]},
        [replace(pinned, fields=pinned.fields | {"when": dict(row)}) for row, pins in rows for pinned in pins.pinned],
        list(dict.fromkeys(caution for _, pins in rows for caution in pins.cautions)),
    )


def _value_paths(path: str, shape: Shape) -> Iterator[str]:
    """Yield the name that `--arg` takes for each classical part of a parameter, such as `self.turn`."""
    if shape.kind in ("struct", "tuple"):
        for name, part in shape.parts:
            yield from _value_paths(f"{path}.{name}", part)
    elif shape.has_classical_value:
        yield path


def _command_to_fill_in(ref: ProgramRef) -> str:
    """Return help that gives the `shotgate init` command for this function alone. Call it only in a worker."""
    program = f"{shown(ref.file) if ref.file else ref.module}:{ref.name}"
    try:
        found = open_parameters(ref, {})
    except ShotgateError:
        return f"Once it loads, run: {shlex.join(['shotgate', 'init', program])}"
    blanks = dict.fromkeys(found.widths, "WIDTH")
    blanks |= {
        path: "VALUE" for parameter in found.parameters for path in _value_paths(parameter.name, parameter.shape)
    }
    options = (word for name, blank in blanks.items() for word in ("--arg", f"{name}={blank}"))
    command = shlex.join(["shotgate", "init", program, *options])
    if not blanks:
        return f"Then run: {command}"
    return f"Its signature is `{found.signature}`. For other arguments, fill in the capitals, and run: {command}"
