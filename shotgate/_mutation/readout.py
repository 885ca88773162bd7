"""Rotating the final read-out of a program that measures for itself."""

import ast
import copy
from collections.abc import Collection, Sequence

from shotgate._checks.outcomes import natural_order
from shotgate._errors import Location, NoBasis
from shotgate._mutation.flow import Site, trace_measurements
from shotgate._mutation.source import HELPER, Position, Role, UserFunction, expression, position, prepend

_LETTERS = f"{HELPER}letters"
LETTER_CODES = {"Z": 0, "X": 1, "Y": 2}


def _refusal(reason: str, location: Location, *, avoidable: bool = False) -> NoBasis:
    other_way = " Or leave this measurement's tag out of `outputs`." if avoidable else ""
    return NoBasis(
        f"Can't change the basis, because the final read-out isn't certain: {reason}.",
        help=f"Name a function that returns the qubits instead, and Shotgate will measure them.{other_way}",
        location=location,
    )


def _doubt(site: Site) -> str | None:
    """Why a reported site is neither surely the read-out nor surely not."""
    if site.steers_gates:
        whole_array = site.role is Role.MEASURE_ARRAY
        return "this array is reported, and some of it steers later gates" if whole_array else None
    if site.role is Role.OPAQUE:
        return "a reported value comes from this call, which may measure"
    if site.role is Role.PEEK:
        return "this measurement is reported, but its qubit lives on"
    if site.stops_shot:
        return "this measurement is reported, and also decides whether the shot ends early"
    if site.touches_qubits:
        return "this measurement is reported, and may also steer a later operation"
    if site.precedes_entangling:
        return "this measurement is reported, but more of the circuit follows it"
    return None


def find_readout(entry: UserFunction, functions: Sequence[UserFunction], tags: Collection[str] | None) -> list[Site]:
    """The measurements to rotate. Doubt is fatal only for those that reach `tags` (None for any tag)."""
    sites = trace_measurements(entry, functions)
    readout = []
    for site in sites:
        wanted = site.tags and (tags is None or any(tag is None or tag in tags for tag in site.tags))
        if (doubt := _doubt(site)) and wanted:
            raise _refusal(doubt, site.function.location(site.node), avoidable=None not in site.tags)
        if site.tags and not doubt and not site.steers_gates:
            readout.append(site)
    rotated = {site.node for site in readout}
    for site in sites:
        matters = site.tags or site.steers_gates or site.stops_shot or site.touches_qubits
        if matters and site.node in rotated and site not in readout:
            reason = "this measurement serves both as the read-out and in the middle of the circuit"
            raise _refusal(reason, site.function.location(site.node))
    if not any(tags is None or None in site.tags or not site.tags.isdisjoint(tags) for site in readout):
        raise _refusal("no measurement is simply reported at the end", entry.location())
    return readout


def rotate_readout(
    entry: UserFunction, functions: Sequence[UserFunction], basis: str, tags: Collection[str] | None
) -> dict[UserFunction, ast.FunctionDef]:
    """New trees for the functions that must change."""
    sites = find_readout(entry, functions, tags)
    mixed = len(set(basis)) > 1
    if mixed:
        _require_plain_order(entry, sites)
    trees = {}
    for function in dict.fromkeys(site.function for site in sites):
        roles = {position(site.node): site.role for site in sites if site.function is function}
        trees[function] = _Rotator(roles, None if mixed else basis[0]).visit(copy.deepcopy(function.tree))
    if mixed:
        # The first item counts the qubits read out so far.
        prepend(trees[entry], f"{_LETTERS} = {HELPER}array(0, {', '.join(str(LETTER_CODES[c]) for c in basis)})")
        trees[entry].body += ast.parse(f"{HELPER}require_all_used({_LETTERS})").body
    return trees


def _require_plain_order(entry: UserFunction, sites: Sequence[Site]) -> None:
    """Letters are dealt out as qubits are measured, so that order must be evident."""
    nested = [n for n in ast.walk(entry.tree) if isinstance(n, ast.FunctionDef) and n is not entry.tree]
    hidden = {node for function in nested for node in ast.walk(function)}
    previous = natural_order("")
    for site in sites:
        location = site.function.location(site.node)
        if site.function is not entry or site.node in hidden:
            raise _refusal("a letter for each qubit needs the entrypoint itself to measure them", location)
        first = min((natural_order(tag) for tag in site.tags if tag is not None), default=previous)
        if first < previous:
            raise _refusal("qubits are measured in a different order from their tags", location)
        previous = first
    for node in ast.walk(entry.tree):
        if isinstance(node, ast.Return) and node not in hidden:
            raise _refusal("a letter for each qubit needs an entrypoint with no `return`", entry.location(node))


class _Rotator(ast.NodeTransformer):
    def __init__(self, roles: dict[Position, Role], letter: str | None) -> None:
        self._roles, self._letter = roles, letter

    def visit_Call(self, node: ast.Call) -> ast.Call:
        role = self._roles.get(position(node))
        self.generic_visit(node)
        if role is None:
            return node

        def turned(qubits: ast.expr) -> ast.expr:
            helper = f"{HELPER}turn{'_all' if role is Role.MEASURE_ARRAY else ''}_{(self._letter or 'next').lower()}"
            return expression(f"{helper}({ast.unparse(qubits)}{'' if self._letter else f', {_LETTERS}'})")

        if node.args:
            node.args[0] = turned(node.args[0])
        elif isinstance(node.func, ast.Attribute):
            node.func.value = turned(node.func.value)
        return node
