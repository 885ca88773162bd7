"""Which of a script's top-level statements a definition needs, found by reading it.

A statement is needed if it binds or changes a name that a needed statement reads. Nothing else is, so a job that is
submitted at the top level is left out. If a definition does need what such a statement gives, it is refused.
"""

import ast
import copy
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shotgate._errors import Location, ShotgateError
from shotgate._notebooks import is_notebook, skipped_commands
from shotgate._sources.scripts import names
from shotgate._sources.scripts.launches import CallGraph
from shotgate._sources.scripts.names import DEFINITIONS, dotted

# Calls that change how everything after them is imported or compiled.
_SET_UP = re.compile(r"sys\.path\b.*|os\.(environ\b.*|chdir)|site\.addsitedir|(.*\.)?(enable|disable)_experimental\w*")
# Names by which code reads a file or an environment variable.
_READS_SURROUNDINGS = re.compile(
    r"open|Path|environ|getenv|getcwd|listdir|i?glob|load\w*|read_\w+|\w*from_?(file|txt|qasm)|import_module",
    re.IGNORECASE,
)
# A pytket circuit's methods change it, and also return it.
_CIRCUIT_METHOD = re.compile(r"[A-Z]\w*|measure_all|measure_register")
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.Call, ast.BinOp)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@dataclass(eq=False)
class TopLevel:
    """A simple statement or a definition, or the first line of an `if`, a loop, a `with` or a `try`."""

    node: ast.AST
    # The node itself, or for a compound statement all of it but its blocks.
    parts: Sequence[ast.AST]
    parent: "TopLevel | None"
    place: int
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)

    @functools.cached_property
    def reads(self) -> set[str]:
        """The module's names that it looks up."""
        return names.read(self.parts)

    @functools.cached_property
    def reads_later(self) -> bool:
        """Whether it holds a definition, which looks its names up when it is used."""
        return any(isinstance(node, (*DEFINITIONS, ast.Lambda, ast.TypeAlias)) for node in ast.walk(self.node))

    @property
    def line(self) -> int:
        """The line that it starts on."""
        return getattr(self.node, "lineno", 1)

    @property
    def is_import(self) -> bool:
        """Whether it is an `import` of either form."""
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_in_loop(self) -> bool:
        """Whether it is a loop, or is inside one."""
        return isinstance(self.node, ast.For | ast.While) or bool(self.parent and self.parent.is_in_loop)


class ScriptFile:
    """A Python file's top-level statements. `file` says where its imports lead. Raises SyntaxError for invalid text."""

    def __init__(self, text: str | bytes, file: Path) -> None:
        self.launches = functools.cache(self._launches)
        self.file, self.tree = file, ast.parse(text, str(file))
        self.statements: list[TopLevel] = []
        is_notebook_text = is_notebook(file) and isinstance(text, str)
        self._skipped = list(skipped_commands(str(text), file.parent)) if is_notebook_text else []
        if is_notebook_text:
            self.tree = _AsMainModule().visit(self.tree)
        self._add(self.tree.body, None)
        self._calls = CallGraph(self.tree, file)
        self._functions = {s.node.name: s.node for s in self.statements if isinstance(s.node, ast.FunctionDef)}
        self._imported = {name for statement in self.statements if statement.is_import for name in statement.binds}
        self._guppy_names = {"guppy"} | {
            alias.asname
            for statement in self.statements
            for alias in (statement.node.names if isinstance(statement.node, ast.ImportFrom) else ())
            if alias.name == "guppy" and alias.asname
        }
        self._compiled = {name for name, function in self._functions.items() if self.guppy_decorator(function)}
        self._containers = {
            name
            for statement in self.statements
            if isinstance(statement.node, ast.Assign | ast.AnnAssign) and isinstance(statement.node.value, _CONTAINERS)
            for name in statement.binds
        }
        self.writers: dict[str, list[TopLevel]] = {}
        # For each name, the others that may hold the same object or a part of it, as after `row = TABLE[0]`.
        sharing: dict[str, set[str]] = {}
        for statement in self.statements:
            changed = self._changed_by(statement)
            statement.changes = changed.union(*(sharing.get(name, ()) for name in changed)) - self._functions.keys()
            if held := names.handed_on(statement.node) & (self._containers | sharing.keys()):
                group = (held | statement.binds).union(*(sharing.get(name, ()) for name in held))
                for name in group:
                    sharing.setdefault(name, set()).update(group)
            for name in statement.binds | statement.changes:
                self.writers.setdefault(name, []).append(statement)
        self.star_imports = self.writers.pop("*", [])
        self._set_up = [statement for statement in self.statements if _sets_up(statement)]

    def _add(self, nodes: Iterable[ast.AST], parent: TopLevel | None) -> None:
        for node in nodes:
            inner = [] if isinstance(node, DEFINITIONS) else [n for key in _BLOCKS for n in getattr(node, key, ())]
            if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
                inner = list(node.orelse)
                parts: list[ast.AST] = [node.test]
            else:
                parts = [child for child in ast.iter_child_nodes(node) if child not in inner] if inner else [node]
            self.statements.append(TopLevel(node, parts, parent, len(self.statements), names.bound(parts)))
            self._add(inner, self.statements[-1])

    def is_guppy(self, node: ast.expr) -> bool:
        """Whether the expression is `guppy`, one of its attributes, or a call of those."""
        return not self._guppy_names.isdisjoint(dotted(node)[:1]) or "guppy" in dotted(node)[1:3]

    def guppy_decorator(self, definition: names.Definition) -> str | None:
        """The last word of its Guppy decorator, such as `guppy`, `comptime` or `struct`, if it has one."""
        return next((dotted(node)[-1] for node in definition.decorator_list if self.is_guppy(node)), None)

    def _running(self, statement: TopLevel) -> Iterator[ast.AST]:
        """The syntax that runs with the statement: its own, and that of the file's plain functions which it calls."""
        waiting = [] if isinstance(statement.node, DEFINITIONS) else [statement.parts]
        seen = set(self._compiled)
        while waiting:
            for node in names.same_scope(waiting.pop()):
                yield node
                called = node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""
                if called in self._functions and called not in seen:
                    seen.add(called)
                    waiting.append(self._functions[called].body)

    def _changed_by(self, statement: TopLevel) -> set[str]:
        node, changed = statement.node, names.changed(statement.parts)
        if isinstance(node, DEFINITIONS):
            # As `@table.register` does.
            decorators = {name for decorator in node.decorator_list for name in dotted(decorator)[:1]} - self._imported
            own = (self._functions[name] for name in decorators if name in self._functions)
            return decorators.union(*map(names.changed_outside, own))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            # A method whose value is thrown away is called for its effect, as `circuit.H(0)` is.
            changed |= set(dotted(node.value)[:1]) - self._imported
            if self._is_from_project("".join(dotted(node.value)[:1])) and statement.reads.isdisjoint(self._compiled):
                # So is `fill(TABLE)`, from another of the user's files.
                changed |= {given.id for given in node.value.args if isinstance(given, ast.Name)} & self._containers
        for call in self._running(statement):
            if (
                isinstance(call, ast.Call)
                and len(path := dotted(call.func)) > 1
                and _CIRCUIT_METHOD.fullmatch(path[-1])
            ):
                changed |= {path[0]} & self._containers
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                function = self._functions.get(call.func.id)
                changed |= (
                    _changed_by_call(call, function) if function and function.name not in self._compiled else set()
                )
        return changed

    def _is_from_project(self, name: str) -> bool:
        """Whether it is imported from a file that lies beside this one, or beside one of its folders."""
        for node in (
            statement.node for statement in self.statements if statement.is_import and name in statement.binds
        ):
            module = (node.module or "") if isinstance(node, ast.ImportFrom) else name
            if isinstance(node, ast.Import):
                module = next(alias.name for alias in node.names if name in names.bound([alias]))
            top = module.partition(".")[0]
            nearby = (folder / file for folder in self.file.parents for file in (f"{top}.py", f"{top}/__init__.py"))
            return bool(getattr(node, "level", 0)) or any(file.is_file() for file in nearby)
        return False

    def _launches(self, statement: TopLevel) -> bool:
        """Whether it looks as if it runs an emulator or submits a job, itself or in a block that holds it."""
        return self._calls.launches(statement.parts) or bool(statement.parent and self.launches(statement.parent))

    def _reuses_name(self, statement: TopLevel, earlier: Sequence[TopLevel]) -> bool:
        """Whether the statement stores what it got from a program under a name that the `earlier` ones had bound.

        `package = main.compile()` does, and so does `result = count(main)` after Guppy's own `result` was imported. But
        `oracle = other` and `oracle = repeated(flip)` choose which function is called.
        """
        node = statement.node
        if isinstance(node, DEFINITIONS) or statement.reads.isdisjoint(self._compiled):
            return False
        attributes = (inner for part in statement.parts for inner in ast.walk(part) if isinstance(inner, ast.Attribute))
        if any(isinstance(inner.value, ast.Name) and inner.value.id in self._compiled for inner in attributes):
            return True
        return not isinstance(getattr(node, "value", None), ast.Name) and all(map(self._imports_library, earlier))

    def _imports_library(self, statement: TopLevel) -> bool:
        return statement.is_import and not any(map(self._is_from_project, statement.binds))

    def sources_of(self, name: str, reader: TopLevel | None = None) -> list[TopLevel]:
        """The statements that give the name the value which `reader` sees, or else its last value."""
        writers = [s for s in self.writers.get(name, ()) if name in s.binds or not self.launches(s)]
        if reader is None:
            return [s for s in writers if not self.launches(s)] or writers
        earlier = [statement for statement in writers if statement.place < reader.place]
        later = [statement for statement in writers if statement.place > reader.place]
        if reader.is_in_loop:
            return earlier + [statement for statement in later if not self.launches(statement)]
        if not reader.reads_later:
            return earlier
        # A function looks its names up when it is compiled, so later values count. But scripts go on to reuse names,
        # as in `result = main.emulator(2).run()`.
        if earlier or self.star_imports:
            later = [
                statement
                for statement in later
                if not self.launches(statement)
                and not (earlier and name in statement.binds and self._reuses_name(statement, earlier))
            ]
        return earlier + later

    def required_by(self, statement: TopLevel) -> list[TopLevel]:
        """The statements that this one needs directly."""
        required = [source for name in statement.reads for source in self.sources_of(name, statement)]
        required += [statement.parent] if statement.parent else []
        if isinstance(statement.node, ast.For | ast.While):
            inside = set(ast.walk(statement.node))
            required += [
                s for s in self.statements if isinstance(s.node, ast.Break | ast.Continue) and s.node in inside
            ]
        return required

    def set_up(self) -> list[TopLevel]:
        """What any definition needs: `__future__` imports, changes to `sys.path`, and the like."""
        return [statement for statement in self._set_up if not self.launches(statement)]

    def needed_for(self, wanted: Iterable[str]) -> list[TopLevel]:
        """The statements that define these names, in the file's order. Raises if one would run a program, or might
        depend on a notebook's command that is skipped.
        """
        waiting = [*self.set_up(), *(source for name in wanted for source in self.sources_of(name))]
        needed: set[TopLevel] = set()
        while waiting:
            if (statement := waiting.pop()) not in needed:
                needed.add(statement)
                waiting += self.required_by(statement)
        ordered = sorted(needed, key=lambda statement: statement.place)
        if launching := next(filter(self.launches, ordered), None):
            raise needs_a_run(Location(self.file, launching.line))
        self._require_nothing_skipped(ordered)
        return ordered

    def _require_nothing_skipped(self, needed: Sequence[TopLevel]) -> None:
        """Raise if a skipped command could have replaced a needed value, or changed what is read from outside."""
        for command in self._skipped:
            own = [statement for statement in needed if not self._imports_library(statement)]
            # A name that is assigned again after the command would be safe, but it is refused too.
            earlier = {name for statement in own if statement.line < command.line for name in statement.binds}
            if replaced := sorted(earlier if command.names is None else earlier & command.names):
                effect, hint = (
                    f"could change `{replaced[0]}`",
                    "Import what it gives, or move it above the definitions.",
                )
            elif command.changes_surroundings and any(map(self._reads_surroundings, [*own, *self.star_imports])):
                effect = "could change a file or a variable that the definition reads"
                hint = "Remove it, and give paths from the notebook's folder. For `%%writefile`, run that cell again."
            else:
                continue
            message = f"Shotgate doesn't run `{command.text}`, which {effect}."
            raise ShotgateError(message, help=hint, location=Location(self.file, command.line))

    def _reads_surroundings(self, statement: TopLevel) -> bool:
        """Whether it imports one of the user's files, or looks as if it reads a file or an environment variable."""
        if statement.is_import:
            return not self._imports_library(statement)
        nodes = (node for part in statement.parts for node in ast.walk(part) if isinstance(node, ast.expr))
        return statement not in self._set_up and any(
            _READS_SURROUNDINGS.fullmatch(name) for node in nodes for name in dotted(node)
        )

    def module_of(self, statements: Collection[TopLevel]) -> ast.Module:
        """The file with only these statements, at their own line numbers."""
        kept = {statement.node for statement in statements}
        return ast.Module(_pruned(self.tree.body, kept), [])


class _AsMainModule(ast.NodeTransformer):
    """Gives `__name__` the value that it has in a notebook, where `if __name__ == "__main__":` always runs."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_read = node.id == "__name__" and isinstance(node.ctx, ast.Load)
        return ast.copy_location(ast.Constant("__main__"), node) if is_read else node


@functools.lru_cache(maxsize=512)
def read_script(text: str | bytes, file: Path) -> ScriptFile:
    """Parse a file into a `ScriptFile`. The result is cached, as a file is loaded again for each build."""
    return ScriptFile(text, file)


def needs_a_run(location: Location | None = None) -> ShotgateError:
    """The error for a definition that can't be had without running a program."""
    return ShotgateError(
        "The definition needs the result of a statement that runs a program or uses the network, so it wasn't loaded.",
        help="Make that value a parameter of the function, or write it in the file.",
        location=location,
    )


def _sets_up(statement: TopLevel) -> bool:
    node = statement.node
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__"
    if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign):
        target = (
            node.value
            if isinstance(node, ast.Expr)
            else node.targets[0]
            if isinstance(node, ast.Assign)
            else node.target
        )
        return bool(_SET_UP.fullmatch(".".join(dotted(target))))
    return False


def _changed_by_call(call: ast.Call, function: ast.FunctionDef) -> set[str]:
    """The caller's names whose objects a function of the same file changes, and the globals that it assigns."""
    changed, parameters = names.changed(function.body), names.parameters(function)
    given = [*zip(parameters, call.args, strict=False), *((keyword.arg, keyword.value) for keyword in call.keywords)]
    arguments = {name for parameter, value in given if parameter in changed for name in dotted(value)[:1]}
    return arguments | (changed - {*parameters, *names.bound(function.body)}) | names.declared_global(function)


def _pruned[Node: ast.AST](nodes: Sequence[Node], kept: Collection[ast.AST]) -> list[Node]:
    pruned = []
    for original in nodes:
        # Without its handlers a `try` would raise, and without its cases a `match` would choose another.
        if original not in kept and not isinstance(original, ast.ExceptHandler | ast.match_case):
            continue
        pruned.append(node := copy.copy(original))
        for key in () if isinstance(node, DEFINITIONS) else _BLOCKS:
            if block := getattr(node, key, None):
                setattr(node, key, _pruned(block, kept) or [ast.copy_location(ast.Pass(), block[0])])
    return pruned
