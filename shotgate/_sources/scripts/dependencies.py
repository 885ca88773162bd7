"""All the code of a project that a function depends on, found by reading."""

import ast
import copy
import functools
import hashlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, cast

from shotgate._sources.scripts import names
from shotgate._sources.scripts.functions import FoundFunction, SourceIndex, found_at
from shotgate._sources.scripts.names import DEFINITIONS
from shotgate._sources.scripts.statements import ScriptFile, TopLevel

_IMPORTS = (ast.Import, ast.ImportFrom)
_LOADERS = ("import_module", "__import__", "run_path", "run_module", "spec_from_file_location")
# Libraries that call no method of a user's struct, other than those like `__iter__`.
_KNOWN_LIBRARIES = {"guppylang", "guppylang_internals", "numpy", "scipy", "pytket", *sys.stdlib_module_names}


class Dependencies(NamedTuple):
    """All that a function's behaviour depends on in the project."""

    # Changes whenever that code does, but not with comments, docstrings, layout or line numbers.
    digest: str
    # The Guppy functions among it, called directly or not.
    callees: list[FoundFunction]
    # Its other functions and methods, such as Python's, by their files and names.
    helpers: Mapping[tuple[str, str], FoundFunction]
    # Its string constants, any of which may name a data file.
    strings: frozenset[str]
    # Each statement and method, by its file and its text.
    code: Mapping[str, ast.AST]
    # Each module-level name that is read, with its file.
    names: frozenset[tuple[Path, str]]
    # Whether it may reach more of the project's code by a name that it computes, as with `import_module`.
    is_dynamic: bool


class DependencyFinder:
    """Follows names through the files of one index. It remembers what each statement uses, so keep one for an index."""

    def __init__(self, index: SourceIndex) -> None:
        self.index = index
        self.direct_needs = functools.cache(self._direct_needs)
        # A file's path, as it is in any copy of the project.
        self.place = functools.cache(self._place_of)

    def _script(self, file: Path) -> ScriptFile:
        script = self.index.script(file)
        assert script is not None
        return script

    def _direct_needs(self, script: ScriptFile, node: ast.AST) -> "_Needs":
        """The names, strings and imports that one statement or method uses. A struct's methods are left out."""
        node = _without_docstrings(node, script)
        inner = list(ast.walk(node))
        imports = [TopLevel(n, [n], None, 0, names.bound([n])) for n in inner if isinstance(n, _IMPORTS)]
        return _Needs(
            text=ast.dump(node),
            reads=names.read([node]),
            attributes={n.attr for n in inner if isinstance(n, ast.Attribute)},
            strings={n.value for n in inner if isinstance(n, ast.Constant) and isinstance(n.value, str)},
            imported=[found for s in imports for name in s.binds for found in self.index.imported(script, s, name)],
        )

    def _place_of(self, script: ScriptFile) -> str:
        return os.path.relpath(script.file, self.index.folder)

    def code_of(self, function: FoundFunction) -> str:
        """The function's own code, in a form that no comment, docstring or layout changes."""
        return self.direct_needs(self._script(function.file), function.node).text

    def of(self, function: FoundFunction) -> Dependencies:
        """What the function needs, through calls, constants, structs and imports."""
        script = self._script(function.file)
        walk = _DependencyWalk(self)
        owner, _, method = function.name.partition(".")
        walk.attributes.add(method)
        if owner not in script.writers:
            walk.visit_node(script, function.node, None)
        walk.add_name(script, owner)
        return self._followed(walk, function)

    def of_name(self, file: Path, name: str, attributes: Collection[str]) -> Dependencies:
        """What a module-level name needs, for code that may take these attributes from it."""
        script = self._script(file)
        walk = _DependencyWalk(self)
        walk.attributes.update(attributes)
        walk.add_name(script, name)
        return self._followed(walk, None)

    def of_statement(self, script: ScriptFile, statement: TopLevel) -> Dependencies:
        """What a top-level statement needs."""
        walk = _DependencyWalk(self)
        walk.visit(script, statement)
        return self._followed(walk, None)

    def _followed(self, walk: "_DependencyWalk", function: FoundFunction | None) -> Dependencies:
        walk.follow()
        callees = [found for node in walk.nodes if (found := self.index.by_node.get(node)) and found != function]
        return Dependencies(
            digest=hashlib.sha256("\n".join(sorted({*walk.texts, *walk.code})).encode()).hexdigest(),
            callees=sorted(callees, key=lambda callee: (callee.file, callee.line)),
            helpers=walk.helpers,
            strings=frozenset(walk.strings),
            code=walk.code,
            names=frozenset(walk.names),
            is_dynamic=walk.is_dynamic,
        )


class _Needs(NamedTuple):
    text: str
    reads: set[str]
    attributes: set[str]
    strings: set[str]
    # By imports inside it.
    imported: list[tuple[ScriptFile, str | None]]


class _DependencyWalk:
    """Collects what a name depends on. A method, or a module's member, counts once any of that code names it."""

    def __init__(self, finder: DependencyFinder) -> None:
        self._finder, self._index = finder, finder.index
        self.nodes: set[ast.AST] = set()
        self.code: dict[str, ast.AST] = {}
        self.helpers: dict[tuple[str, str], FoundFunction] = {}
        # Imports, and the order of statements.
        self.texts: set[str] = set()
        self.names: set[tuple[Path, str]] = set()
        self.strings: set[str] = set()
        self.attributes: set[str] = set()
        self._seen: set[tuple[ScriptFile, str | None, TopLevel | None]] = set()
        self._waiting: list[tuple[ScriptFile, str | None, TopLevel | None]] = []
        self._entered: set[ScriptFile] = set()
        self._modules: set[ScriptFile] = set()
        self._methods: list[tuple[ScriptFile, TopLevel | None, ast.FunctionDef]] = []
        # A library's generic function may call any method of a struct that it is given.
        self._uses_unknown_library = False

    @property
    def is_dynamic(self) -> bool:
        read = {name for _, name in self.names}
        takes_any_member = bool(self._modules or self._methods) and not read.isdisjoint(("getattr", "vars"))
        loads = not (read.isdisjoint((*_LOADERS, "globals", "eval", "exec")) and self.attributes.isdisjoint(_LOADERS))
        return takes_any_member or loads

    def add_name(self, script: ScriptFile, name: str) -> None:
        self._waiting.append((script, name, None))

    def follow(self) -> None:
        while self._waiting:
            while self._waiting:
                if (wanted := self._waiting.pop()) not in self._seen:
                    self._seen.add(wanted)
                    self._visit_name(*wanted)
            for home, struct, method in self._methods:
                if self._uses_unknown_library or method.name in self.attributes or method.name.startswith("__"):
                    self.visit_node(home, method, struct)
            members = ((module, name, None) for module in self._modules for name in self.attributes)
            self._waiting += [member for member in members if member not in self._seen]

    def _visit_name(self, script: ScriptFile, name: str | None, reader: TopLevel | None) -> None:
        if name is None:
            self._modules.add(script)
            return
        if script not in self._entered:
            self._entered.add(script)
            for statement in script.set_up():
                self.visit(script, statement)
        self.names.add((script.file, name))
        sources = script.sources_of(name, reader)
        for statement in [*script.star_imports, *sources]:
            if isinstance(node := statement.node, _IMPORTS):
                # Only this name's part of an import matters.
                aliases = [alias.name for alias in node.names if alias.name == "*" or name in names.bound([alias])]
                module = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
                self.texts.add(f"{self._finder.place(script)} {name} from {module} {aliases}")
                homes = list(self._index.imported(script, statement, name))
                self._waiting += [(*found, None) for found in homes]
                if libraries := {(module or alias).partition(".")[0] for alias in aliases if not homes}:
                    self._uses_unknown_library |= not libraries <= _KNOWN_LIBRARIES
            self.visit(script, statement)
        if len(sources) + len(script.star_imports) > 1:
            # Their order matters, and so does the reader's place among them.
            ordered = {*sources, *script.star_imports, *filter(None, [reader])}
            in_order = sorted(ordered, key=lambda statement: statement.place)
            self.texts.add(" ".join(self._text(script, statement) for statement in in_order))
        if script.file.name == "__init__.py":
            self._modules.update(self._index.module(script, name, 1))

    def _text(self, script: ScriptFile, statement: TopLevel) -> str:
        if isinstance(statement.node, _IMPORTS):
            return f"import {getattr(statement.node, 'module', '')}"
        return self._finder.direct_needs(script, statement.node).text

    def visit(self, script: ScriptFile, statement: TopLevel) -> None:
        while statement.parent:
            # A block counts as a whole.
            self.visit_node(script, statement.node, statement)
            statement = statement.parent
        if not statement.is_import:
            self.visit_node(script, statement.node, statement)

    def visit_node(self, script: ScriptFile, node: ast.AST, statement: TopLevel | None) -> None:
        if node in self.nodes:
            return
        self.nodes.add(node)
        needs = self._finder.direct_needs(script, node)
        # Two files may each have a constant of one name.
        owner = min(statement.binds, default="") if statement else ""
        self.code[f"{self._finder.place(script)} {owner} {needs.text}"] = node
        for name, function in _functions_in(node, script, owner):
            if function not in self._index.by_node:
                self.helpers[self._finder.place(script), name] = found_at(script, name, function, "function")
        self.attributes |= needs.attributes
        self.strings |= needs.strings
        self._waiting += [(script, name, statement) for name in needs.reads]
        self._waiting += [(*found, None) for found in needs.imported]
        self._methods += [(script, statement, method) for method in _struct_methods(node, script)]


def _functions_in(node: ast.AST, script: ScriptFile, owner: str) -> Iterator[tuple[str, ast.FunctionDef]]:
    """With its name, the function that the node is, or each method of a Python class. `owner` is what it binds."""
    if isinstance(node, ast.FunctionDef):
        yield (node.name if owner in ("", node.name) else f"{owner}.{node.name}"), node
    elif isinstance(node, ast.ClassDef) and not script.guppy_decorator(node):
        yield from ((f"{node.name}.{part.name}", part) for part in node.body if isinstance(part, ast.FunctionDef))


def _struct_methods(node: ast.AST, script: ScriptFile) -> list[ast.FunctionDef]:
    is_struct = isinstance(node, ast.ClassDef) and script.guppy_decorator(node) == "struct"
    return [child for child in ast.iter_child_nodes(node) if is_struct and isinstance(child, ast.FunctionDef)]


def _without_docstrings(node: ast.AST, script: ScriptFile) -> ast.AST:
    """A copy with no docstrings, and for a struct no methods."""
    if not isinstance(node, DEFINITIONS):
        return node
    methods, body = _struct_methods(node, script), node.body[ast.get_docstring(node, clean=False) is not None :]
    node = copy.copy(node)
    node.body = [cast(ast.stmt, _without_docstrings(inner, script)) for inner in body if inner not in methods]
    return node
