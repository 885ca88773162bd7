"""The changed files that a function may depend on in ways that following its names doesn't show."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from shotgate._errors import Location
from shotgate._git import git
from shotgate._sources.revision import Revision
from shotgate._sources.scripts import names
from shotgate._sources.scripts.dependencies import Dependencies, DependencyFinder
from shotgate._sources.scripts.names import dotted

_READERS = re.compile(r"open|read_\w+|load\w*|genfromtxt|from_?file|\w+_from_qasm|r?glob|iterdir|listdir")


def changed_files(revision: Revision) -> list[PurePosixPath]:
    """The files that were edited, added or removed since the revision, relative to the repository."""
    tracked = git(
        revision.root, "--no-optional-locks", "diff", "--name-only", "--no-renames", "-z", revision.commit, "--"
    )
    untracked = git(revision.root, "ls-files", "-z", "--others", "--exclude-standard")
    return [PurePosixPath(path) for path in (tracked + untracked).split("\0") if path]


def may_read(needs: Dependencies, files: list[PurePosixPath]) -> bool:
    """Whether the code may read one of the files, as data or by a name that it computes."""
    if needs.is_dynamic and any(file.suffix == ".py" for file in files):
        return True
    data_files = [file for file in files if file.suffix != ".py"]
    paths = [PurePosixPath(text) for text in needs.strings if text] if data_files else []
    if {path.name for path in paths} & {file.name for file in data_files}:
        return True
    calls = (node.func for code in needs.code.values() for node in ast.walk(code) if isinstance(node, ast.Call))
    called = (getattr(function, "attr", None) or getattr(function, "id", "") for function in calls)
    if not (paths and any(map(_READERS.fullmatch, called))):
        return False
    return any(_is_part_of(path.name, file) for path in paths for file in data_files)


def _is_part_of(text: str, file: PurePosixPath) -> bool:
    """Whether the file's path may be put together from the text, as from `tables`, `_v2.json` or `*.json`."""
    ending = re.split(r"\*|\?|\}|%\w", text)[-1]
    return text in (file.stem, *file.parent.parts) or ("." in ending and file.name.endswith(ending))


class Effect(NamedTuple):
    """A top-level statement that changes a name of another module, as `config.TURN = 0.5` does."""

    # The file, the name in it, and the statement.
    target: tuple[Path, str]
    node: ast.AST
    location: Location
    # The code that the statement needs, as in `Dependencies.code`.
    inputs: frozenset[str]
    # If the statement is in both revisions: the part of that code which is in only one.
    edited_inputs: frozenset[str] = frozenset()


def edited_effects(
    before: DependencyFinder, now: DependencyFinder, files: list[PurePosixPath], revision: Revision
) -> list[Effect]:
    """The effects that only one revision has, or that need edited code. Loading a definition may not run them."""
    changed = {Path(file) for file in files if file.suffix == ".py"}
    others = {file.relative_to(revision.root) for file in now.index.files if file.is_relative_to(revision.root)}
    edited = []
    for file in sorted(changed | others) if changed else ():
        old, new = (
            {(ast.dump(effect.node), effect.target[1]): effect for effect in _effects(finder, top / file)}
            for finder, top in ((before, revision.copy), (now, revision.root))
        )
        edited += [(old | new)[key] for key in sorted(old.keys() ^ new.keys(), key=lambda key: key not in new)]
        for key in sorted(old.keys() & new.keys()):
            if differing := old[key].inputs ^ new[key].inputs:
                edited.append(new[key]._replace(edited_inputs=differing))
    return edited


def _effects(finder: DependencyFinder, file: Path) -> Iterator[Effect]:
    index = finder.index
    if not (file.is_file() and (script := index.script(file))):
        return
    for statement in script.statements:
        nodes = [*names.same_scope(statement.parts)]
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        called += getattr(statement.node, "decorator_list", [])
        targets = {
            (home.file, name)
            for path in filter(None, map(dotted, called))
            for home, function in index.bindings(script, path)
            if home is not script and isinstance(function, ast.FunctionDef) and not home.guppy_decorator(function)
            for name in names.changed_outside(function)
        }
        paths = (dotted(node) for node in [*nodes, *called] if isinstance(node, ast.Attribute | ast.Subscript))
        written = names.changed(statement.parts)
        targets |= {
            (home.file, name)
            for path in paths
            if written.intersection(path[:1])
            for home, definition in index.bindings(script, path)
            if home is not script
            for name in names.bound([definition])
        }
        inputs = frozenset(finder.of_statement(script, statement).code if targets else ())
        location = Location(file, statement.line)
        yield from (Effect(target, statement.node, location, inputs) for target in sorted(targets))
