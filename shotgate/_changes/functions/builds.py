"""One version of a function, built for each set of arguments that it is compared at. Use it only in a worker."""

from collections.abc import Mapping, Sequence
from typing import Any

from shotgate._changes.functions.changed import LinesByFunction
from shotgate._engine.arguments import COMPARED, build_at
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.reached_lines import ReachedLines, noting_python
from shotgate._engine.statement_coverage import statements_reached
from shotgate._errors import ShotgateError
from shotgate._lifting.lines import lines_run
from shotgate._lifting.values import CannotLift
from shotgate._model.program import Program
from shotgate._sources.scripts.functions import FoundFunction

type Arguments = Mapping[str, Any]

WITH_LINES = COMPARED._replace(with_lines=True)


class Builds:
    """Compiles the function again only for arguments that no earlier build can be given at run time.

    `names` has its own name for each argument that the old version calls otherwise. `watched` are the lines, of
    the function or of its helpers, that must be seen to run.
    """

    def __init__(self, names: Mapping[str, str], watched: LinesByFunction) -> None:
        self._names, self._watched = names, {function: lines for function, lines in watched.items() if lines}
        self._built: list[Build] = []
        self._lines = ReachedLines()

    def renamed[Value](self, arguments: Mapping[str, Value]) -> dict[str, Value]:
        """The old version's arguments, by the names that this one gives them."""
        return {self._names.get(name, name): value for name, value in arguments.items()}

    def add(self, build: Build) -> None:
        """Later builds are made like this one, which need have nothing compiled."""
        self._built.append(build)

    def reusable(self, arguments: Arguments, key: ProgramKey = COMPARED) -> Build | None:
        """A build whose Program serves for these arguments."""
        wanted = self.renamed(arguments)
        for build in self._built:
            program, own = build.programs.get(key), build.test.settings.args
            free = program.free_arguments if isinstance(program, Program) else frozenset()
            if program and own.keys() == wanted.keys() and all(n in free or own[n] == wanted[n] for n in wanted):
                return build
        return None

    def at(self, arguments: Arguments, key: ProgramKey = COMPARED) -> Build:
        """The build for these arguments, with that Program or the reason that it couldn't be compiled."""
        if build := self.reusable(arguments, key):
            is_broken = isinstance(build.programs[key], ShotgateError)
            return build if is_broken else build_at(build, self.renamed(arguments), key)
        with noting_python({function.file.resolve() for function in self._watched}, self._lines.interpreted):
            self.add(build := build_at(self._built[-1], self.renamed(arguments), key))
        return build

    def first_line_never_run(self, tried: Sequence[Arguments]) -> tuple[FoundFunction, int] | None:
        """Of the watched lines, the first that none of the arguments leads to, whatever the results."""
        for arguments in tried:
            if not self._missed():
                break
            program = self.at(arguments, WITH_LINES).programs[WITH_LINES]
            if isinstance(program, ShotgateError) or program.without_lines:
                continue
            try:
                compiled, endings = lines_run(program, tuple, any_results=True)
            except CannotLift:
                continue
            self._lines.compiled |= {(place.file.resolve(), place.line) for place in compiled}
            self._lines.endings |= {(place.file.resolve(), place.line) for place in endings}
        return next(iter(self._missed()), None)

    def _missed(self) -> list[tuple[FoundFunction, int]]:
        missed = []
        for function, lines in self._watched.items():
            reached = statements_reached(function, self._lines, is_called=True)
            missed += [(function, line) for line in sorted(lines) if not reached.get(line, True)]
        return missed
