"""The Guppy functions in a project's files, and where its imports lead, found by reading."""

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, cast

from shotgate._errors import Location, ShotgateError
from shotgate._files import python_source, shown
from shotgate._sources.guppy.ownership import search_path
from shotgate._sources.scripts import names
from shotgate._sources.scripts.files import source_files
from shotgate._sources.scripts.names import dotted
from shotgate._sources.scripts.statements import ScriptFile, TopLevel, read_script
from shotgate._suite.model import ProgramRef

# A `factory` is a plain function that makes a Guppy function. A `value` is a name that is assigned one.
# An `enclosing` definition holds a Guppy function that no name leads to. An `overloaded` one chooses among variants.
type FunctionKind = Literal["function", "method", "factory", "value", "enclosing", "overloaded"]

# Decorators of things that have no body of their own to run.
_BODILESS = ("declare", "overload", "protocol", "require", "custom", "hugr_op")
_MAKERS = ("load_pytket", "pytket", "guppy", "comptime")


@dataclass(frozen=True, kw_only=True)
class FoundFunction:
    """A Guppy function that a test could name as `file:name`."""

    # With its struct's, for a method.
    name: str
    file: Path
    # The line of its `def`.
    line: int
    # With its decorators.
    lines: range
    kind: FunctionKind
    node: ast.stmt = field(compare=False, repr=False)

    @property
    def is_public(self) -> bool:
        """Whether no part of its name starts with an underscore."""
        return not any(part.startswith("_") for part in self.name.split("."))

    @property
    def optional_parameters(self) -> dict[str, ast.expr]:
        """A factory's parameters that have a default, each with that default."""
        if not (self.kind == "factory" and isinstance(self.node, ast.FunctionDef)):
            return {}
        given = self.node.args
        positional = [*given.posonlyargs, *given.args]
        last = positional[len(positional) - len(given.defaults) :]
        pairs = zip([*last, *given.kwonlyargs], [*given.defaults, *given.kw_defaults], strict=True)
        return {parameter.arg: default for parameter, default in pairs if default}

    @property
    def ref(self) -> ProgramRef:
        """A reference that loads the function with only the statements that it needs."""
        return ProgramRef(self.file.parent, self.name, self.file, definitions_only=True)


class SourceIndex:
    """The functions in the files under some paths. Imports are followed wherever a program could import from."""

    def __init__(
        self,
        paths: Sequence[Path],
        folder: Path | None = None,
        *,
        may_be_empty: bool = False,
        other_files: Sequence[Path] = (),
    ) -> None:
        """No `paths` means the working directory, unless they `may_be_empty`. `folder` stands for that directory.

        An import that isn't found in the usual folders is looked for among `other_files`. No code is run."""
        self.folder = folder or Path.cwd()
        self._other_modules: dict[str, list[Path]] = {}
        for file in other_files:
            path = file.parent if file.name == "__init__.py" else file.with_suffix("")
            for root in (root for root in path.parents if not (root / "__init__.py").exists()):
                self._other_modules.setdefault(".".join(path.relative_to(root).parts), []).append(file)
        self._scripts: dict[Path, ScriptFile | None] = {}
        self._search_path = functools.cache(self._search_path_of)
        self.module = functools.cache(self._module_files)
        # Why each file that isn't valid Python couldn't be read.
        self.unreadable: dict[Path, ShotgateError] = {}
        self.files = [] if may_be_empty and not paths else source_files(paths)
        scripts = filter(None, map(self.script, self.files))
        # The last definition of a name is the one that counts.
        found = {(function.file, function.name): function for script in scripts for function in self._found_in(script)}
        self.functions = list(found.values())
        self.by_node: dict[ast.AST, FoundFunction] = {function.node: function for function in self.functions}

    def script(self, file: Path) -> ScriptFile | None:
        """The file's statements. None if it can't be read, and then `unreadable` says why."""
        if file not in self._scripts:
            try:
                self._scripts[file] = read_script(python_source(file), file)
            except ShotgateError as error:
                self._scripts[file], self.unreadable[file] = None, error
            except (SyntaxError, ValueError, OSError, RecursionError) as error:
                location = Location(file, getattr(error, "lineno", None) or 1)
                message = f"{shown(file)} can't be read as Python: {getattr(error, 'msg', error)}."
                self._scripts[file], self.unreadable[file] = None, ShotgateError(message, location=location)
        return self._scripts[file]

    def _found_in(self, script: ScriptFile) -> Iterator[FoundFunction]:
        found = functools.partial(found_at, script)
        for statement in script.statements:
            node = statement.node
            if isinstance(node, ast.FunctionDef) and (self._has_body(script, node)):
                yield found(node.name, node, "function")
            elif isinstance(node, ast.FunctionDef) and self._is_factory(script, node):
                yield found(node.name, node, "factory")
            elif isinstance(node, ast.ClassDef) and script.guppy_decorator(node) not in _BODILESS:
                methods = (n for n in node.body if isinstance(n, ast.FunctionDef) and self._has_body(script, n))
                yield from (found(f"{node.name}.{method.name}", method, "method") for method in methods)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and self._makes_function(script, node.value):
                names_one = len(statement.binds) == 1 and not statement.is_in_loop
                yield from [found(min(statement.binds), node, "value")] if names_one else []

    def enclosing(self) -> Iterator[FoundFunction]:
        """The definitions that hold a Guppy function which isn't among `functions`, as a Python class's method may."""
        for script in filter(None, map(self.script, self.files)):
            for statement in script.statements:
                node = statement.node
                if isinstance(node, ast.If):
                    # The body of `if __name__ == "__main__":` isn't among the statements.
                    is_listed = any(inner.node is node.body[0] for inner in script.statements)
                    parts = [] if is_listed else list(names.same_scope(node.body))
                else:
                    parts = list(node.body) if isinstance(node, ast.ClassDef) else [node]
                for part in parts:
                    if isinstance(part, ast.FunctionDef | ast.ClassDef) and part not in self.by_node:
                        inner = (child for child in ast.walk(part) if isinstance(child, ast.FunctionDef))
                        name = f"{node.name}.{part.name}" if isinstance(node, ast.ClassDef) else part.name
                        if any(self._has_body(script, function) for function in inner):
                            yield found_at(script, name, part, "enclosing")

    def overloaded(self) -> Iterator[FoundFunction]:
        """The functions and methods that are declared with `guppy.overload`."""
        for script in filter(None, map(self.script, self.files)):
            for node in (statement.node for statement in script.statements):
                prefix, parts = (f"{node.name}.", [*node.body]) if isinstance(node, ast.ClassDef) else ("", [node])
                for part in parts:
                    if isinstance(part, ast.FunctionDef) and script.guppy_decorator(part) == "overload":
                        yield found_at(script, prefix + part.name, part, "overloaded")

    def aliases(self) -> Iterator[tuple[FoundFunction, list[FoundFunction]]]:
        """Each other name for a function, with the functions that it may stand for.

        `oracle = flip` makes one, and so does an import in a package's `__init__.py`.
        """
        for script in filter(None, map(self.script, self.files)):
            kinds = (ast.Assign, ast.AnnAssign, *[ast.ImportFrom] * (script.file.name == "__init__.py"))
            for name in script.writers:
                alias = self.binding(script.file, name)
                if alias and isinstance(alias.node, kinds) and alias.node not in self.by_node:
                    nodes = (node for _, node in self._named(script, ast.Name(name), set()))
                    if targets := [self.by_node[node] for node in nodes if node in self.by_node]:
                        yield alias, targets

    def binding(self, file: Path, name: str) -> FoundFunction | None:
        """Whatever the file last binds this name to, such as an import, whether or not it is a Guppy function."""
        script = self.script(file) if file.is_file() else None
        writers = [statement for statement in script.writers.get(name, ()) if name in statement.binds] if script else []
        return found_at(script, name, cast(ast.stmt, writers[-1].node), "value") if script and writers else None

    def _named(self, script: ScriptFile, value: ast.expr, seen: set[ast.AST]) -> Iterator[tuple[ScriptFile, ast.AST]]:
        """The statements that may define `name` or `module.name`, through any assignments of one name to another."""
        if not isinstance(value, ast.Name | ast.Attribute) or ast.unparse(value) != ".".join(path := dotted(value)):
            return
        imports = (found for s in script.writers.get(path[0], ()) for found in self.imported(script, s, path[0]))
        modules = [module for module, original in imports if original is None] if path[1:] else [script]
        for home, node in (found for module in modules for found in self._bindings(module, path[-1], set())):
            if node not in seen:
                seen.add(node)
                yield home, node
                for other in _alternatives(node.value) if isinstance(node, ast.Assign | ast.AnnAssign) else ():
                    yield from self._named(home, other, seen)

    def _has_body(self, script: ScriptFile, function: ast.FunctionDef) -> bool:
        """Whether it is a Guppy function with code to run, by `guppy` or by a decorator of the project's."""
        if word := script.guppy_decorator(function):
            return word not in _BODILESS
        for decorator in function.decorator_list:
            for home, node in self._named(
                script, decorator.func if isinstance(decorator, ast.Call) else decorator, set()
            ):
                uses = (call.func for call in ast.walk(node) if isinstance(call, ast.Call))
                if any(map(home.is_guppy, [node.value] if isinstance(node, ast.Assign) else uses)):
                    return True
        return False

    def _is_factory(self, script: ScriptFile, function: ast.FunctionDef, seen: tuple[ast.AST, ...] = ()) -> bool:
        """Whether it returns a Guppy function: one that it defines or chooses, or that another factory makes."""
        if function in seen or script.guppy_decorator(function):
            return False
        if function.returns and dotted(function.returns)[-1:] == ["GuppyFunctionDefinition"]:
            return True
        scope, seen = list(names.same_scope(function.body)), (*seen, function)
        made = {node.name for node in scope if isinstance(node, ast.FunctionDef) and self._has_body(script, node)}
        assignments = (node for node in scope if isinstance(node, ast.Assign))
        made |= names.bound(node for node in assignments if self._makes_function(script, node.value, seen))
        local = {*names.parameters(function), *names.bound(function.body)}

        def is_function(value: ast.expr) -> bool:
            if self._makes_function(script, value, seen):
                return True
            if not local.isdisjoint(dotted(value)[:1]):
                return isinstance(value, ast.Name) and value.id in made
            chosen = self._named(script, value, set())
            return any(isinstance(node, ast.FunctionDef) and self._has_body(home, node) for home, node in chosen)

        returned = (value for node in scope if isinstance(node, ast.Return) for value in _alternatives(node.value))
        return any(map(is_function, returned))

    def _makes_function(self, script: ScriptFile, value: ast.expr | None, seen: tuple[ast.AST, ...] = ()) -> bool:
        if not isinstance(value, ast.Call):
            return False
        if script.is_guppy(value.func):
            return dotted(value.func)[-1] in _MAKERS
        callees = self._named(script, value.func, set())
        return any(self._is_factory(home, node, seen) for home, node in callees if isinstance(node, ast.FunctionDef))

    def bindings(self, script: ScriptFile, path: Sequence[str]) -> Iterator[tuple[ScriptFile, ast.AST]]:
        """The statements that may define a dotted name, such as `config.TURN`, each with its file."""
        yield from self._bindings(script, path[0], set())
        for statement in script.writers.get(path[0], ()):
            for module, original in self.imported(script, statement, path[0]):
                for name in path[1:] if original is None else ():
                    yield from self._bindings(module, name, set())

    def _bindings(self, script: ScriptFile, name: str, seen: set[object]) -> Iterator[tuple[ScriptFile, ast.AST]]:
        for statement in script.writers.get(name, script.star_imports):
            if name in statement.binds and not statement.is_import:
                yield script, statement.node
            for home, original in self.imported(script, statement, name):
                if original and (home, original) not in seen:
                    seen.add((home, original))
                    yield from self._bindings(home, original, seen)

    def _search_path_of(self, folder: Path) -> list[Path]:
        return search_path(folder / "_.py", folder, self.folder)

    def _module_files(self, script: ScriptFile, module: str, level: int) -> list[ScriptFile]:
        """The project's file for a module, if it has one."""
        for folder in script.file.parents[level - 1 : level] if level else self._search_path(script.file.parent):
            path = folder.joinpath(*module.split("."))
            for file in (path / "__init__.py", path.parent / f"{path.name}.py"):
                if file.is_file():
                    return list(filter(None, [self.script(file)]))
        # It may be installed from elsewhere in the repository, or its folder may be added to `sys.path`.
        return [] if level else list(filter(None, map(self.script, self._other_modules.get(module, ()))))

    def imported(self, script: ScriptFile, statement: TopLevel, name: str) -> Iterator[tuple[ScriptFile, str | None]]:
        """Where an import gets the name from: a file, and the name there, or None for the module itself."""
        node = statement.node
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if alias.name != "*" and name not in names.bound([alias]):
                continue
            if isinstance(node, ast.ImportFrom):
                original = name if alias.name == "*" else alias.name
                yield from ((home, original) for home in self.module(script, node.module or "", node.level))
                modules, level = [f"{node.module or ''}.{original}"], node.level
            else:
                parts = alias.name.split(".")
                modules, level = [".".join(parts[: count + 1]) for count in range(len(parts))], 0
            yield from ((home, None) for module in modules for home in self.module(script, module, level))


def found_at(script: ScriptFile, name: str, node: ast.stmt, kind: FunctionKind) -> FoundFunction:
    """The function that this statement of the file defines."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    lines = range(first, (node.end_lineno or node.lineno) + 1)
    return FoundFunction(name=name, file=script.file, line=node.lineno, lines=lines, kind=kind, node=node)


def _alternatives(value: ast.expr | None) -> list[ast.expr]:
    """The expressions that the value may be: both sides of an `if` expression, or else itself."""
    if isinstance(value, ast.IfExp):
        return [*_alternatives(value.body), *_alternatives(value.orelse)]
    return [value] if value else []
