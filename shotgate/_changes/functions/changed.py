"""Which functions a change touches, directly or through what they need. It only reads files."""

import ast
import functools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shotgate._changes.functions import edits
from shotgate._changes.functions.files import changed_files, edited_effects, may_read
from shotgate._errors import ShotgateError
from shotgate._files import absolute, shown
from shotgate._sources.revision import Revision
from shotgate._sources.scripts import names
from shotgate._sources.scripts.dependencies import Dependencies, DependencyFinder
from shotgate._sources.scripts.files import source_files
from shotgate._sources.scripts.functions import FoundFunction, SourceIndex

type _Identity = tuple[Path, str]
type LinesByFunction = Mapping[FoundFunction, Collection[int]]
type _Alias = tuple[FoundFunction, list[FoundFunction]]
type _OldAndNew = tuple[FoundFunction | None, FoundFunction | None]


@dataclass(frozen=True, kw_only=True)
class ChangedFunction:
    """A function as it was and as it is. One of the two is None if it is new, or was removed."""

    old: FoundFunction | None
    new: FoundFunction | None
    # Where it is or was, in the work tree.
    file: Path
    # The functions that it calls, directly or not, whose own code changed.
    through: Sequence[str] = ()
    # The numbers that it or the changed code compares with, and those of them that the change added or took away.
    thresholds: frozenset[int | float] = frozenset()
    edited_thresholds: frozenset[int | float] = frozenset()
    # In the old and in the new, the lines of the edited statements that run only for some arguments. They
    # are the function's own, and those of the code that it needs and that gets no verdict of its own.
    conditional_lines: tuple[LinesByFunction, LinesByFunction] = ({}, {})
    # Whether the message or the signal of an `exit` was edited. No circuit holds the signal.
    edits_exit: bool = False
    # Why the two can't be compared.
    problem: ShotgateError | None = None

    @property
    def function(self) -> FoundFunction:
        """The new version, or the old one if the function was removed."""
        function = self.new or self.old
        assert function is not None
        return function


def changed_functions(sources: Sequence[Path], revision: Revision) -> tuple[list[ChangedFunction], int]:
    """The functions under `sources` that changed since the revision, and the number that didn't."""
    versions = _Versions(sources, revision)
    found = [versions.change(*pair) for pair in versions.pairs()]
    listed = sorted(filter(None, found), key=lambda change: (change.file, change.function.line))
    return listed, len(found) - len(listed)


class _Versions:
    """The project's source at a revision, and in the work tree."""

    def __init__(self, sources: Sequence[Path], revision: Revision) -> None:
        paths = [absolute(path) for path in sources or [Path.cwd()]]
        if outside := next((path for path in paths if not path.resolve().is_relative_to(revision.root)), None):
            hint = "Compare one repository at a time."
            raise ShotgateError(f"{shown(outside)} is outside the repository.", help=hint)
        self._revision = revision
        # A path may have been deleted, but one that is on neither side is a mistake.
        self._now = SourceIndex(
            [path.resolve() for path in paths if path.exists() or not revision.counterpart(path).exists()],
            may_be_empty=True,
            other_files=source_files([revision.root]),
        )
        self._before = SourceIndex(
            [path for path in map(revision.counterpart, paths) if path.exists()],
            revision.counterpart(Path.cwd()),
            may_be_empty=True,
            other_files=source_files([revision.copy]),
        )
        self._old_needs, self._new_needs = DependencyFinder(self._before), DependencyFinder(self._now)
        self._old = {(self._in_work_tree(function.file), function.name): function for function in _listed(self._before)}
        self._new = {(function.file, function.name): function for function in _listed(self._now)}
        # The old functions that `pairs` found in no other file.
        self._unpaired: list[_Identity] = []
        self._conditional_edits = functools.cache(self._conditional_edits_of)
        self._files = changed_files(revision)
        self._effects = edited_effects(self._old_needs, self._new_needs, self._files, revision)

    def _in_work_tree(self, file: Path) -> Path:
        copy = self._revision.copy
        return self._revision.root / file.relative_to(copy) if file.is_relative_to(copy) else file

    def pairs(self) -> Iterator[_OldAndNew]:
        """Each function with its old self. One that left a file and came to another has moved."""
        yield from ((self._old[key], function) for key, function in self._new.items() if key in self._old)
        gone = {key: function for key, function in self._old.items() if key not in self._new}
        added = {key: function for key, function in self._new.items() if key not in self._old}
        # Of several with one name, those go together whose paths end most alike.
        for depth in reversed(range(max((len(file.parts) for file, _ in gone), default=0))):
            for old_key, new_key in _moves(gone, added, depth):
                yield gone.pop(old_key), added.pop(new_key)
        self._unpaired = list(gone)
        for key, function in gone.items():
            # Its name may now be an import, or another name for some function.
            yield function, self._now.binding(*key)
        aliases = {(self._in_work_tree(alias[0].file), alias[0].name): alias for alias in self._before.aliases()}
        yield from ((aliases.pop(key)[0] if key in aliases else None, function) for key, function in added.items())
        new_aliases = {(alias[0].file, alias[0].name): alias for alias in self._now.aliases()}
        for key, alias in aliases.items():
            is_kept = key in new_aliases and self._stands_for_the_same(alias, new_aliases[key])
            if not is_kept and key not in self._new and (binding := self._now.binding(*key)):
                yield alias[0], binding

    def _stands_for_the_same(self, old: _Alias, new: _Alias) -> bool:
        """Whether two versions of an alias lead to one function, whose own verdict then serves for both names."""
        if [target.name for target in old[1]] != [target.name for target in new[1]]:
            return False
        for before, now in zip(old[1], new[1], strict=True):
            file = self._in_work_tree(before.file)
            # One that has left its file has moved.
            if file != now.file and (file, before.name) in self._new:
                return False
        return len(old[1]) == 1 or _choosing_code(self._old_needs, *old) == _choosing_code(self._new_needs, *new)

    def change(self, old: FoundFunction | None, new: FoundFunction | None) -> ChangedFunction | None:
        """What changed between two versions of a function. None if nothing that it depends on did."""
        if old is None:
            assert new is not None
            problem = self._before.unreadable.get(self._revision.counterpart(new.file)) or self._ambiguous_move(new)
            return ChangedFunction(old=None, new=new, file=new.file, problem=problem)
        if new is None:
            file = self._in_work_tree(old.file)
            return ChangedFunction(old=old, new=None, file=file, problem=self._now.unreadable.get(file))
        if new.kind == "overloaded" and self._old_needs.code_of(old) == self._new_needs.code_of(new):
            # Each variant has a verdict of its own.
            return None
        before, needs = self._old_needs.of(old), self._new_needs.of(new)
        problem = self._effect_left_out(before, needs)
        if needs.digest == before.digest and not (problem or may_read(needs, self._files)):
            return None
        change = ChangedFunction(
            old=old,
            new=new,
            file=new.file,
            through=[callee.name for callee in needs.callees if self._is_edited(callee)],
            problem=_unreachable(old, before) or _unreachable(new, needs) or problem,
        )
        return change if change.problem else self._with_edits(change, before, needs)

    def _is_edited(self, function: FoundFunction) -> bool:
        old = self._old.get((function.file, function.name))
        return old is None or self._old_needs.code_of(old) != self._new_needs.code_of(function)

    def _ambiguous_move(self, function: FoundFunction) -> ShotgateError | None:
        places = " or ".join(shown(file) for file, name in self._unpaired if name == function.name)
        return ShotgateError(f"It may have moved from {places}, but others share its name.") if places else None

    def _effect_left_out(self, *sides: Dependencies) -> ShotgateError | None:
        for effect in self._effects:
            if effect.edited_inputs and all(
                any(text in needs.code for needs in sides) for text in effect.edited_inputs
            ):
                # The function needs that code itself, so comparing it shows the edit.
                continue
            if any(effect.target in needs.names and effect.node not in needs.code.values() for needs in sides):
                place = f"{shown(self._in_work_tree(effect.location.file))}:{effect.location.line}"
                return ShotgateError(
                    f"It reads `{effect.target[1]}`, which an edited statement at {place} may change. "
                    "Only definitions are loaded, so that statement wasn't run."
                )
        return None

    def _with_edits(self, change: ChangedFunction, before: Dependencies, needs: Dependencies) -> ChangedFunction:
        old, new = change.old, change.new
        assert old is not None
        assert new is not None
        compared, everywhere = [], []
        for function, own, other in ((old, before, needs), (new, needs, before)):
            named = edits.named_numbers(own.code.values())
            edited = [node for text, node in own.code.items() if text not in other.code]
            compared.append(edits.thresholds([function.node, *edited], named))
            everywhere.append(edits.thresholds(own.code.values(), named))
        moved = frozenset((everywhere[0] - everywhere[1]) + (everywhere[1] - everywhere[0]))
        changed_names = {*self._changed_names(old, new), *(name.rpartition(".")[2] for name in change.through)}
        old_lines, new_lines = edits.conditional_edits(old.node, new.node, changed_names)
        lines = {old: old_lines}, {new: new_lines}
        for key in sorted(before.helpers.keys() & needs.helpers.keys()):
            pair = before.helpers[key], needs.helpers[key]
            lines[0][pair[0]], lines[1][pair[1]] = self._conditional_edits(*pair)
        return replace(
            change,
            thresholds=moved.union(*compared),
            edited_thresholds=moved,
            edits_exit=edits.exits(before.code.values()) != edits.exits(needs.code.values()),
            conditional_lines=lines,
        )

    def _conditional_edits_of(self, old: FoundFunction, new: FoundFunction) -> tuple[set[int], set[int]]:
        return edits.conditional_edits(old.node, new.node, set(self._changed_names(old, new)))

    def _changed_names(self, old: FoundFunction, new: FoundFunction) -> Iterator[str]:
        """The module-level names that both read, and that now stand for other code."""
        attributes = {node.attr for node in ast.walk(new.node) if isinstance(node, ast.Attribute)}
        for name in names.read([old.node]) & names.read([new.node]):
            before = self._old_needs.of_name(old.file, name, attributes)
            needs = self._new_needs.of_name(new.file, name, attributes)
            # Without their files, so that a move changes none.
            if {text.partition(" ")[2] for text in before.code} != {text.partition(" ")[2] for text in needs.code}:
                yield name


def _choosing_code(finder: DependencyFinder, alias: FoundFunction, targets: Sequence[FoundFunction]) -> set[str]:
    """The code that decides which of several functions an alias stands for."""
    return set(finder.of(alias).code).difference(*(finder.of(target).code for target in targets))


def _unreachable(function: FoundFunction, needs: Dependencies) -> ShotgateError | None:
    """The reason that the function can't be called on its own, or None if it can."""
    if function.kind == "enclosing":
        return ShotgateError(
            "It holds a Guppy function that no name leads to, so that can't be called. "
            "Define it at the top level, or return it from a function that is."
        )
    if function.kind == "overloaded":
        return ShotgateError(
            "It is overloaded, and its variants or their order changed. Read the verdicts of its callers."
        )
    owners = (node for node in needs.code.values() if isinstance(node, ast.ClassDef) and function.node in node.body)
    if any(names.dotted(decorator)[-1:] == ["unitary"] for owner in owners for decorator in owner.decorator_list):
        return ShotgateError("It is part of a `guppy.unitary` class, which is compared only through its callers.")
    return None


def _listed(index: SourceIndex) -> Iterator[FoundFunction]:
    yield from index.functions
    yield from index.overloaded()
    # The programs inside pytest's tests are for pytest to check.
    yield from (function for function in index.enclosing() if not function.name.lower().startswith("test"))


def _moves(gone: Collection[_Identity], added: Collection[_Identity], depth: int) -> list[tuple[_Identity, _Identity]]:
    """The pairs that share their name and the last `depth` parts of their paths with each other, and no third."""
    kinds = defaultdict[Hashable, tuple[list[_Identity], list[_Identity]]](lambda: ([], []))
    for side, keys in enumerate((gone, added)):
        for file, name in keys:
            kinds[file.parts[::-1][:depth], name][side].append((file, name))
    return [(old[0], new[0]) for old, new in kinds.values() if len(old) == len(new) == 1]
