"""How often `mutate --repair` offers the true fix: bugs planted by a seeded rule, in programs that `init` pinned.

Run it as `python -m benchmarks.repairs [SEED]`. A bug that the pinned suite doesn't notice is drawn again.
"""

import ast
import contextlib
import io
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shotgate._cli.main import shotgate

BUGS_IN_EACH = 4
IMPORTS = """from guppylang import guppy
from guppylang.std.angles import angle, pi
from guppylang.std.builtins import array, output
from guppylang.std.quantum import crz, cx, cz, h, measure, qubit, rx, ry, rz, s, sdg, t, tdg, toffoli, x, y, z


@guppy
"""
PROGRAMS = {
    "chain": """def main() -> array[qubit, 4]:
    qs = array(qubit() for _ in range(4))
    h(qs[0])
    for i in range(3):
        cx(qs[i], qs[i + 1])
        t(qs[i])
    s(qs[3])
    return qs
""",
    "teleport": """def main() -> qubit:
    source, near, far = qubit(), qubit(), qubit()
    ry(source, angle(0.3))
    t(source)
    h(near)
    cx(near, far)
    cx(source, near)
    h(source)
    if measure(near).read():
        x(far)
    if measure(source).read():
        z(far)
    return far
""",
    "fourier": """def main(a: qubit, b: qubit, c: qubit) -> None:
    h(a)
    crz(b, a, pi / 2)
    crz(c, a, pi / 4)
    h(b)
    crz(c, b, pi / 2)
    h(c)
""",
    "majority": """def main(carry: qubit, a: qubit, b: qubit, out: qubit) -> None:
    cx(b, a)
    cx(b, carry)
    toffoli(carry, a, b)
    cx(b, out)
    toffoli(carry, a, b)
    cx(b, carry)
    cx(carry, a)
""",
    "ansatz": """def main() -> array[qubit, 3]:
    qs = array(qubit() for _ in range(3))
    for i in range(3):
        ry(qs[i], angle(0.2))
    cz(qs[0], qs[1])
    rx(qs[1], angle(0.35))
    cx(qs[1], qs[2])
    sdg(qs[2])
    h(qs[0])
    return qs
""",
}
FAMILIES = (["h", "x", "y", "z", "s", "sdg", "t", "tdg"], ["rx", "ry", "rz"], ["cx", "cz"])


def slips_of(line: str, draw: random.Random) -> list[str]:
    """One wrong version of the line for each kind of slip that applies to it."""
    if loop := re.search(r"range\((\d)\):", line):
        return [line.replace(loop[0], f"range({int(loop[1]) - 1}):")]
    if line.lstrip().startswith("if "):
        return [line.replace("if ", "if not ")]
    if not (call := re.fullmatch(r"( +)(\w+)\((.*)\)", line)):
        return []
    indent, gate, operands = call[1], call[2], call[3].split(", ")
    slips = ["", f"{line}\n{indent}{draw.choice(FAMILIES[0])}({operands[0]})"]
    for family in (each for each in FAMILIES if gate in each):
        slips.append(f"{indent}{draw.choice([each for each in family if each != gate])}({call[3]})")
    if gate in ("cx", "crz", "toffoli"):
        first, second, *rest = operands[::-1] if gate == "toffoli" else operands
        swapped = [second, first, *rest]
        slips.append(f"{indent}{gate}({', '.join(swapped[::-1] if gate == 'toffoli' else swapped)})")
    if gate in ("rx", "ry", "rz", "crz"):
        wrong = draw.choice(["-({})", "({}) / 2"]).format(operands[-1])
        slips.append(f"{indent}{gate}({', '.join([*operands[:-1], wrong])})")
    return slips


def command(*arguments: str) -> int:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return shotgate.main(list(arguments), standalone_mode=False)


def plant(file: Path, right: str, draw: random.Random) -> str:
    """Write a bug that the suite notices into the file, and say what it is."""
    lines = right.split("\n")
    while True:
        index = draw.randrange(len(lines))
        if slips := slips_of(lines[index], draw):
            slip = draw.choice(slips)
            file.write_text("\n".join([*lines[:index], *filter(None, [slip]), *lines[index + 1 :]]))
            if command("run", "suites") == 1:
                return f"`{lines[index].strip()}` to `{' '.join(slip.split())}`"


def rank_of_true_fix(file: Path, right: str) -> int | None:
    wrong = file.read_text()
    command("mutate", "suites", "--repair", "--json", "report.json")
    for rank, repair in enumerate(json.loads(Path("report.json").read_text())["repairs"], 1):
        subprocess.run(["git", "apply", "-"], input=repair["diff"], text=True, check=True)
        mended = file.read_text()
        file.write_text(wrong)
        if ast.dump(ast.parse(mended)) == ast.dump(ast.parse(right)):
            return rank
    return None


def main() -> None:
    draw, ranks = random.Random(int(sys.argv[1]) if sys.argv[1:] else 0), []
    for name, body in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            (file := Path(f"{name}.py")).write_text(right := IMPORTS + body)
            assert command("init", f"{name}.py:main") == 0
            for _ in range(BUGS_IN_EACH):
                bug, start = plant(file, right, draw), time.monotonic()
                ranks.append(rank_of_true_fix(file, right))
                print(f"{name}: {bug}: rank {ranks[-1]}, in {time.monotonic() - start:.0f} s", flush=True)
    offered = [rank for rank in ranks if rank]
    print(
        f"Of {len(ranks)} true fixes, {len(offered)} were offered, {sum(r <= 3 for r in offered)} in the first three."
    )


if __name__ == "__main__":
    main()
