"""The loop of edit and run.

python -m benchmarks.loop [reruns] [circuits] [matrices] [ranges] [base]
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks import programs
from benchmarks.figures import print_table
from benchmarks.speed import Row, timed
from benchmarks.wide import times

_ROTATION = """
def main(turn: float):
    @guppy
    def program() -> None:
        a, b = qubit(), qubit()
        ry(a, angle(comptime(turn)))
        cx(a, b)
        output("m", array(measure(a).read(), measure(b).read()))
    return program

@guppy
def at_run_time(turn: float) -> None:
    a, b = qubit(), qubit()
    ry(a, angle(turn))
    cx(a, b)
    output("m", array(measure(a).read(), measure(b).read()))
"""
_CONTROLLED_ROTATION = """
import numpy as np

@guppy
def main(c: qubit, q: qubit, turn: float) -> None:
    ry(q, angle(turn / 2)); cx(c, q); ry(q, angle(-turn / 2)); cx(c, q)

def matrix(turn):
    cos, sin = np.cos(turn * np.pi / 2), np.sin(turn * np.pi / 2)
    return [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, cos, -sin], [0, 0, sin, cos]]
"""


def written(folder: Path, *tests: dict[str, object]) -> Path:
    (suite := folder / "suite.yaml").write_text(yaml.safe_dump({"tests": list(tests)}))
    return suite


def reruns(folder: Path) -> Iterator[Row]:
    """Ten programs of 13 qubits, whose shots Selene draws."""

    def write(index: int, turn: float) -> None:
        (folder / f"p{index}.py").write_text(programs.layers(13, 2, "i + 1").replace("0.13", str(turn)))

    def suite(least: float) -> Path:
        check = {"type": "expectation_value", "bits": [0], "min": least}
        settings = {"method": "sampled", "simulator": "quest", "assertions": [check]}
        return written(folder, *({"name": f"t{n}", "program": f"p{n}.py:main", **settings} for n in range(10)))

    for index in range(10):
        write(index, 0.13 + index / 100)
    first = timed("shotgate", "run", suite(-0.2), cache=folder).seconds
    floor = timed("benchmarks.plain_compile", *sorted(folder.glob("p*.py")), repeats=3).seconds
    yield times("The first run of ten programs (beside importing and compiling them)", first, floor)
    again = timed("shotgate", "run", suite(-0.2), cache=folder, repeats=3).seconds
    yield times("A rerun with no edit (beside the same)", again, floor)
    yield times(
        "With a limit changed (beside the same)", timed("shotgate", "run", suite(-0.3), cache=folder).seconds, floor
    )
    write(3, 0.5)
    edited = timed("shotgate", "run", suite(-0.2), cache=folder).seconds
    alone = [timed("shotgate", "run", suite(-0.2), "-k", "t3", cache=cache).seconds for cache in (None, folder)]
    yield times("What editing one program adds (beside its own build and shots)", edited - again, alone[0] - alone[1])


def circuits(folder: Path) -> Iterator[Row]:
    def run(gates: int):
        draw, lines = random.Random(0), ['OPENQASM 2.0; include "qelib1.inc"; qreg q[9]; creg c[9];']
        for _ in range(gates):
            a, b = draw.sample(range(8), 2)
            lines.append(draw.choice([f"h q[{a}];", f"rz({draw.random():.9f}) q[{a}];", f"cx q[{a}],q[{b}];"]))
        (folder / "c.qasm").write_text("\n".join([*lines, "x q[8]; measure q -> c;"]))
        checks = [{"type": "expectation_value", "bits": [8], "equals": -1}, {"type": "resources", "max_qubits": 9}]
        return timed("shotgate", "run", written(folder, {"name": "t", "program": "c.qasm", "assertions": checks}))

    short, long, longest = map(run, (10, 10_000, 100_000))
    yield times("10,000 gates of OpenQASM (beside 10)", long.seconds, short.seconds)
    *cells, ratio = times("100,000 gates (beside 10,000)", longest.seconds, long.seconds)
    yield (*cells, f"{ratio}, and {longest.megabytes / long.megabytes:.2g} times the memory")


def matrices(folder: Path) -> Iterator[Row]:
    (file := folder / "p.py").write_text(f"{programs.IMPORTS}from guppylang.std.builtins import comptime\n{_ROTATION}")
    compiling = float(timed("benchmarks.plain_compile", file, "--angles", 200).output)
    for name, words in (("main", "compiled in"), ("at_run_time", "given at run time")):

        def run(rows: int, name: str = name) -> float:
            test = {"name": "t", "program": f"p.py:{name}", "matrix": {"turn": [(n + 1) / 1000 for n in range(rows)]}}
            checks = [{"type": "allowed_states", "states": ["00", "11"]}]
            return timed("shotgate", "run", written(folder, test | {"assertions": checks})).seconds

        allowed = 3 * run(1) + compiling
        yield times(f"200 angles, {words} (beside three times one, and Guppy's time to compile 200)", run(200), allowed)


def ranges(folder: Path) -> Iterator[Row]:
    (folder / "p.py").write_text(f"{programs.IMPORTS}{_CONTROLLED_ROTATION}")
    test = {"name": "t", "program": "p.py:main", "assertions": [{"type": "unitary", "expected": "p.py:matrix"}]}
    every, one = (
        timed("shotgate", "run", written(folder, test | values), repeats=3).seconds
        for values in ({"for_all": {"turn": {"min": -4, "max": 4}}}, {"args": {"turn": 0.3}})
    )
    yield times("`for_all` over an angle (beside one value)", every, one)


def base(folder: Path) -> Iterator[Row]:
    def write(index: int, *more: str) -> None:
        body = ["h(q[0])", "for i in range(3): cx(q[i], q[i + 1])", f"rz(q[{index % 4}], angle(0.{index + 1}))", *more]
        text = "".join(f"    {line}\n" for line in body)
        (folder / f"s{index}.py").write_text(f"{programs.IMPORTS}@guppy\ndef main(q: array[qubit, 4]) -> None:\n{text}")

    checks = [
        {"type": "state", "stabilizers": ["ZZII", "IZZI", "IIZZ"]},
        {"type": "allowed_states", "states": ["0000", "1111"]},
    ]
    suite = written(folder, *({"name": f"t{n}", "program": f"s{n}.py:main", "assertions": checks} for n in range(5)))
    for index in range(5):
        write(index)
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "--quiet"], ["add", "."], [*author, "commit", "--quiet", "--message=Five"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    write(2, "t(q[3])")
    compared, plain = (timed("shotgate", "run", suite, *more, repeats=3).seconds for more in (["--base", "HEAD"], []))
    yield times("`--base` with one of five subroutines changed (beside a plain cold run)", compared, plain)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (reruns, circuits, matrices, ranges, base)}

    def rows() -> Iterator[Row]:
        for name in sys.argv[1:] or parts:
            with tempfile.TemporaryDirectory() as folder:
                yield from parts[name](Path(folder))

    print_table(["Task", "Shotgate", "Baseline", "Ratio"], rows())
