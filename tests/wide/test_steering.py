"""The proof that no result steers a program, on compiled code alone."""

import importlib.util

import pytest
from guppylang.optimizer import OptimizerInstance
from hugr.package import Package

from shotgate._selene.steering import steering_in

HEAD = """
from guppylang.std.builtins import Option, some, nothing
from guppylang.std.mem import mem_swap
from guppylang.std.qsystem.random import RNG

@guppy.struct
class Pair:
    first: bool
    second: int

@guppy
def choose(m: bool, a: int, b: int) -> int:
    return a if m else b

@guppy
def made() -> array[tuple[Option[int], int], 2]:
    return array((some(1), 1), (some(2), 2))

@guppy
def main() -> None:
    qs = array(qubit() for _ in range(3))
    a, b = qubit(), qubit()
    h(a)
    m, n = measure(a).read(), measure(b).read()
"""
TAIL = '    output("c", collect_measurements(measure_array(qs)))\n'
PARITIES = [
    "pass",
    'output("p", m ^ n); output("q", not m); output("r", m == n)',
    "bits = array(m, n, True)\nfor i in range(3):\n    output('b', bits[i])\n    h(qs[i])",
    "pair = Pair(m, 2)\nh(qs[pair.second])\noutput('p', pair.first)",
]
UNSTEERED = [
    'output("i", int(m) + 2 * int(n))',
    "t = 0\nfor i in range(3):\n    if m and not n:\n        t += i\n    h(qs[i])\noutput('t', t)",
    'output("i", choose(m, 1, 2)); h(qs[choose(True, 1, 2)])',
]
STEERED = [
    "if m: x(qs[0])",
    "h(qs[int(m)])",
    "rz(qs[0], angle(0.5 * int(m)))",
    "h(qs[choose(m, 1, 2)])",
    'if m: panic("no")',
    'if m and n: exit("no", 1)',
    'if m: output("only", 1)',
    'output("d", 1 // int(m))',
    "c, d = qubit(), qubit()\nif m: c, d = d, c\nx(c)\ndiscard(c); discard(d)",
    "c, d = qubit(), qubit()\nif m: mem_swap(c, d)\nx(c)\ndiscard(c); discard(d)",
    "bits = array(False, m)\nif bits[1]: x(qs[0])",
    "xs = array(0, 1)\ny, z0 = xs[0], xs[1]\nh(qs[y if m else z0])",
    "last = False\nfor i in range(3):\n    if last: x(qs[i])\n    last = m",
    "u, w = 0, 0\nfor i in range(3):\n    h(qs[u if m else w])\n    w = 1",
    "while m: pass",
    "for i in range(3):\n    if m: break\n    h(qs[i])",
    "o: Option[int] = nothing()\nif m: o = some(1)\noutput('o', o.unwrap())",
    "k = made()\ne: Option[int] = nothing()\nk[0] = (e, 0)\no, _ = k[1]\nif m: o = e\nif o.is_some(): x(qs[0])",
    "pair = Pair(m, 0) if n else Pair(m, 1)\nh(qs[pair.second])",
    "rng = RNG(int(m))\nh(qs[rng.random_int_bounded(2)])\nrng.discard()",
    "project_z(qs[0]).read()",
]


@pytest.mark.parametrize("body", [*PARITIES, *UNSTEERED, *STEERED])
def test_what_is_proved(project, body):
    file = project.program(HEAD + "".join(f"    {line}\n" for line in body.split("\n")) + TAIL)
    spec = importlib.util.spec_from_file_location("steering_subject", file)
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(importlib.sys.modules, spec.name, module)
        spec.loader.exec_module(module)
        package = OptimizerInstance(module.main, []).compile()
    # HUGR's reader gives blocks other types than the compiler does.
    for each in (package, Package.from_bytes(package.to_bytes())):
        found = steering_in(each)
        assert (found.reason is None, found.reports_parities) == (body not in STEERED, body in PARITIES), found
