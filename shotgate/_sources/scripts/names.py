"""The module-level names that a piece of syntax reads, binds and changes."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator

type Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Methods that change their object even where their value is used: those of containers and of random generators.
_CHANGING_METHOD = re.compile(
    r"append\w*|extend|insert|pop\w*|remove|clear|sort|reverse|update|add|add_\w+|discard|setdefault|fill|"
    r"seed|shuffle|random|rand|randn|randint|randrange|uniform|normal|gauss|integers|choices?|sample|permutation"
)
# Library functions that change their first argument.
_CHANGING_FUNCTION = re.compile(r"shuffle|setattr|next|fill_diagonal|copyto|put|heap\w+|insort\w*|apply")
# Guppy's functions that take a name and then the text of a type.
_TAKES_QUOTED_TYPE = ("type_alias", "const_var", "constant")
# Calls whose result gives access to the very objects that they were given.
_VIEWING_CALL = re.compile(r"enumerate|zip|reversed|get|setdefault|values|items|reshape|ravel|view|asarray")


def dotted(node: ast.expr) -> list[str]:
    """The parts of `a.b.c`, looking through calls and subscripts. Empty unless it starts with a name."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute):
        return [*owner, node.attr] if (owner := dotted(node.value)) else []
    if isinstance(node, ast.Call):
        return dotted(node.func)
    return dotted(node.value) if isinstance(node, ast.Subscript | ast.Starred) else []


def same_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it doesn't enter functions or classes."""
    for node in nodes:
        yield node
        if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            yield from same_scope(ast.iter_child_nodes(node))


def bound(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that these assign, define or import in their own scope."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            names |= bound(ast.iter_child_nodes(node))
    return names


def parameters(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[str]:
    """Its parameters' names, with the positional ones first."""
    given = function.args
    return [arg.arg for arg in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg) if arg]


def declared_global(function: ast.AST) -> set[str]:
    """The names in its `global` statements."""
    return {name for node in ast.walk(function) if isinstance(node, ast.Global) for name in node.names}


def read(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that these look up outside themselves, in annotations and inner functions too."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.update([node.id] if isinstance(node.ctx, ast.Load) else [])
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            body = node.body if isinstance(node.body, list) else [node.body]
            local = {*parameters(node), *bound(body)} - declared_global(node)
            outside = read(child for child in ast.iter_child_nodes(node) if child not in body)
            generic = {parameter.name for parameter in getattr(node, "type_params", ())}
            names |= (outside | (read(body) - local)) - generic
        elif isinstance(node, _COMPREHENSIONS):
            targets = bound(generator.target for generator in node.generators)
            names |= (read(ast.iter_child_nodes(node)) - targets) | read([node.generators[0].iter])
        else:
            names |= read(ast.iter_child_nodes(node))
        if isinstance(node, ast.AugAssign):
            names.update(dotted(node.target)[:1])
        for annotation in filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None))):
            names |= _quoted(annotation)
        if isinstance(node, ast.Call) and "".join(dotted(node.func)[-1:]) in _TAKES_QUOTED_TYPE:
            for given in (*node.args[1:], *(keyword.value for keyword in node.keywords if keyword.arg == "ty")):
                names |= _quoted(given)
    return names


def _quoted(annotation: ast.expr) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(annotation):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            with contextlib.suppress(SyntaxError, ValueError):
                names |= read([ast.parse(node.value.strip(), mode="eval")])
    return names


def handed_on(statement: ast.AST) -> set[str]:
    """The names whose objects, or parts of them, an assignment or a `for` loop binds to other names without a copy."""

    def held(node: ast.expr | None) -> set[str]:
        if isinstance(node, ast.Tuple | ast.List | ast.Dict):
            return set[str]().union(*map(held, node.values if isinstance(node, ast.Dict) else node.elts))
        if isinstance(node, ast.Call):
            if not _VIEWING_CALL.fullmatch("".join(dotted(node.func)[-1:])):
                return set()
            owner = node.func.value if isinstance(node.func, ast.Attribute) else None
            return held(owner).union(*map(held, node.args))
        return set(dotted(node)[:1]) if node else set()

    if isinstance(statement, ast.For):
        return held(statement.iter)
    return held(statement.value) if isinstance(statement, ast.Assign | ast.AnnAssign) else set()


def changed_outside(function: ast.FunctionDef) -> set[str]:
    """The module's names that the function, or one inside it, assigns or plainly changes."""
    bodies = (node.body for node in ast.walk(function) if isinstance(node, ast.FunctionDef))
    return (set[str]().union(*map(changed, bodies)) & read([function])) | declared_global(function)


def changed(nodes: Iterable[ast.AST]) -> set[str]:
    """The names whose objects these plainly change, as `table[0] = 1` and `table.append(1)` do."""
    names: set[str] = set()
    for node in same_scope(nodes):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            names.update(dotted(node)[:1])
        elif isinstance(node, ast.Call) and (callee := dotted(node.func)):
            if len(callee) > 1 and _CHANGING_METHOD.fullmatch(callee[-1]):
                names.add(callee[0])
            if node.args and _CHANGING_FUNCTION.fullmatch(callee[-1]):
                names.update(dotted(node.args[0])[:1])
            names.update(name for given in node.keywords if given.arg == "out" for name in dotted(given.value)[:1])
    return names
