"""Whether a top-level statement looks as if it runs an emulator or submits a job, found by reading."""

import ast
import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from shotgate._errors import ShotgateError
from shotgate._files import python_source
from shotgate._sources.scripts import names
from shotgate._sources.scripts.names import dotted

_LAUNCHING_METHOD = re.compile(r"run|run_shots|run_circuits?|process_circuits?|execute|submit\w*|start_\w+_job|login")
_LAUNCHING_FUNCTION = re.compile(r"execute|submit\w*|start_\w+_job")


class CallGraph:
    """Follows calls into one file's plain Python functions and methods, and on into the user's other files."""

    def __init__(self, tree: ast.Module, file: Path) -> None:
        self._file = file
        self._modules = functools.cache(self._nearby_modules)
        self._functions = defaultdict[str, list[ast.FunctionDef]](list)
        self._methods = defaultdict[str, list[ast.FunctionDef]](list)
        # For each imported name: the number of its import's leading dots, and its full dotted name.
        self._imports: dict[str, tuple[int, list[str]]] = {}
        for node in names.same_scope(tree.body):
            if isinstance(node, ast.ClassDef):
                for method in _plain_functions(node.body):
                    self._methods[method.name].append(method)
                    self._functions[node.name] += [method] * (method.name in ("__init__", "__post_init__"))
            elif isinstance(node, ast.FunctionDef):
                self._functions[node.name] += _plain_functions([node])
            elif isinstance(node, ast.ImportFrom):
                module = node.module.split(".") if node.module else []
                self._imports |= {
                    alias.asname or alias.name: (node.level, [*module, alias.name]) for alias in node.names
                }
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    parts = alias.name.split(".")
                    self._imports[alias.asname or parts[0]] = 0, parts if alias.asname else parts[:1]

    def launches(self, nodes: Iterable[ast.AST]) -> bool:
        """Whether running this syntax of the file looks as if it launches anything, itself or through a call."""
        waiting, seen = [(self, list(nodes))], set[ast.FunctionDef]()
        while waiting:
            graph, code = waiting.pop()
            for callee in _callees(code):
                if isinstance(callee, ast.Attribute):
                    if _LAUNCHING_METHOD.fullmatch(callee.attr):
                        return True
                elif _LAUNCHING_FUNCTION.fullmatch("".join(dotted(callee))):
                    return True
                for home, function in graph._definitions(dotted(callee), frozenset()):
                    if function not in seen:
                        seen.add(function)
                        waiting.append((home, list(function.body)))
        return False

    def _definitions(
        self, path: Sequence[str], importers: frozenset[Path]
    ) -> Iterator[tuple["CallGraph", ast.FunctionDef]]:
        """The functions that a call of this dotted name may run. `importers` are the files that led to this one."""
        if not path or self._file in importers:
            return
        own = self._functions[path[0]] if len(path) == 1 else self._methods[path[-1]]
        yield from ((self, function) for function in own)
        if path[0] in self._imports:
            level, imported = self._imports[path[0]]
            whole = (*imported, *path[1:])
            for length in range(len(whole)):
                for module in self._modules(level, whole[:length]):
                    yield from module._definitions(whole[length:], importers | {self._file})

    def _nearby_modules(self, level: int, module: tuple[str, ...]) -> list["CallGraph"]:
        """The module's file, if it lies beside this one or beside one of its folders."""
        folders = self._file.parents[level - 1 : level] if level else self._file.parents if module else ()
        for path in (folder.joinpath(*module) for folder in folders):
            for file in (path / "__init__.py", path.parent / f"{path.name}.py"):
                if file.is_file():
                    # A file that can't be read can't be imported either.
                    with contextlib.suppress(ShotgateError, SyntaxError, ValueError, OSError):
                        return [_call_graph(python_source(file), file)]
        return []


@functools.lru_cache(maxsize=512)
def _call_graph(text: str | bytes, file: Path) -> CallGraph:
    return CallGraph(ast.parse(text), file)


def _plain_functions(nodes: Iterable[ast.AST]) -> list[ast.FunctionDef]:
    """The functions among the nodes whose bodies Python runs, which a Guppy function's it doesn't."""
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return [node for node in functions if not any("guppy" in dotted(part) for part in node.decorator_list)]


def _callees(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """What this syntax calls when it runs. Defining something runs its decorators, its defaults and a class's body."""
    for node in names.same_scope(nodes):
        if isinstance(node, ast.Call):
            yield node.func
        elif isinstance(node, ast.ClassDef):
            yield from _callees([*node.decorator_list, *node.body])
        elif isinstance(node, ast.FunctionDef):
            yield from _callees([*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)])
