"""Wide programs and lines, beside the time to import, build and trace. The build cache is empty each time.

python -m benchmarks.wide [costs] [pairs] [cones] [growth] [lines] [--lattice FILE] [--maxcut FILE]

`pairs` also times MQT QCEC on the exported circuits, and needs `pip install mqt.qcec`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.figures import ROOT, print_table
from benchmarks.speed import Row, timed
from shotgate._backends.equivalence.backend import compare
from shotgate._model.equivalence import NeedEquivalence
from shotgate._sources.circuits.from_qasm import read_qasm
from shotgate._sources.circuits.to_fixed import fixed_listing

_QCEC_SECONDS = 10
_QCEC = """
import sys, time
from mqt import qcec
chosen = {f"run_{each}_checker": each == sys.argv[1] for each in ("zx", "alternating", "simulation")}
start = time.perf_counter()
print(qcec.verify(*sys.argv[2:], **chosen).equivalence.name, time.perf_counter() - start)
"""


def suite(folder: Path, program: str, assertion: dict[str, Any], **args: int) -> Path:
    test = {"name": "t", "program": program, "args": args, "noise": False, "assertions": [assertion]}
    (file := folder / "suite.yaml").write_text(yaml.safe_dump({"tests": [test]}))
    return file


def plain(file: Path, width: int, *factories: str, **args: int) -> float:
    return timed("benchmarks.plain_trace", file, width, json.dumps(args), *factories).seconds


def times(name: str, ours: float, theirs: float) -> Row:
    return name, f"{ours:.3g} s", f"{theirs:.3g} s", f"{ours / theirs:.3g} times"


def exactly(file: Path) -> float:
    seconds = timed("shotgate", "run", file, "--json", report := file.with_suffix(".json")).seconds
    assert [row["method"] for row in json.loads(report.read_text())["checks"]] == ["exact"]
    return seconds


def costs(folder: Path, files: Any) -> Iterator[Row]:
    file = suite(folder, f"{files.lattice}:main", {"type": "resources", "max_two_qubit_gates": 2240})
    baseline = plain(files.lattice, 56, "main")
    yield times("`resources` of the quench", exactly(file), baseline)
    yield times("`profile` of the quench", timed("shotgate", "profile", file).seconds, baseline)


def pairs(folder: Path, files: Any) -> Iterator[Row]:
    def exported(name: str) -> Path:
        file = suite(folder, f"{files.lattice}:{name}", {"type": "resources", "max_qubits": 56})
        timed("shotgate", "export", file, "--test", "t", "--qasm", saved := folder / f"{name}.qasm")
        return saved

    original = exported("main")
    for name in ("reordered", "with_cx", "merged"):
        file = suite(folder, f"{files.lattice}:{name}", {"type": "equivalent", "to": f"{files.lattice}:main"})
        yield times(f"`equivalent`: `{name}`", exactly(file), plain(files.lattice, 56, name, "main"))
        ours = seconds_to_prove(original, circuit := exported(name))
        for checker in ("zx", "alternating"):
            found, theirs = by_qcec(checker, original, circuit)
            yield times(f"Its two circuit files, beside QCEC's {checker} checker ({found})", ours, theirs)


def seconds_to_prove(*files: Path) -> float:
    start = time.perf_counter()
    first, second = (fixed_listing(read_qasm(file.read_text(), file), file) for file in files)
    assert compare(first, second, NeedEquivalence(other=second, limit=1e-6)).upper <= 1e-6
    return time.perf_counter() - start


def by_qcec(checker: str, *files: Path) -> tuple[str, float]:
    """In a process of its own, since it doesn't always keep to a timeout."""
    for file in files:
        # It knows the same gates by other names.
        text = file.read_text().replace("hqslib1", "qelib1").replace("U1q(", "r(")
        file.with_suffix(".plain.qasm").write_text(text.replace("RZZ(", "rzz(").replace("Rz(", "rz("))
    command = [sys.executable, "-c", _QCEC, checker, *(file.with_suffix(".plain.qasm") for file in files)]
    try:
        found, seconds = subprocess.check_output(command, text=True, timeout=_QCEC_SECONDS).split()
    except subprocess.TimeoutExpired:
        return "stopped", _QCEC_SECONDS
    return found.replace("_", " "), float(seconds)


def cones(folder: Path, files: Any) -> Iterator[Row]:
    for n in (32, 98):
        check = {"type": "observable", "terms": f"{files.maxcut}:cost", "min": n}
        file = suite(folder, f"{files.maxcut}:main", check, n=n, p=3)
        yield times(f"The exact cut of QAOA on {n} qubits", exactly(file), plain(files.maxcut, n, "main", n=n, p=3))
    file = suite(folder, f"{files.lattice}:main", {"type": "expectation_value", "bits": [0], "max": -0.2}, steps=4)
    yield times("The exact Z of the quench at 4 steps", exactly(file), plain(files.lattice, 56, "main", steps=4))


def growth(folder: Path, files: Any) -> Iterator[Row]:
    check = {"type": "equivalent", "to": f"{files.lattice}:main"}
    long, short = (exactly(suite(folder, f"{files.lattice}:merged", check, steps=steps)) for steps in (200, 20))
    yield times("`equivalent` at 200 steps (beside 20)", long, short)


def lines(folder: Path, files: Any) -> Iterator[Row]:
    def run(most: int, code: int) -> float:
        file = suite(folder, f"{files.lattice}:main", {"type": "resources", "max_two_qubit_gates": most})
        return timed("shotgate", "run", file, expect=code).seconds

    yield times("A failing `resources`, which names lines (beside a pass)", run(9, 1), run(2240, 0))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (costs, pairs, cones, growth, lines)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--lattice", type=Path, default=ROOT / "examples/wide/quench.py")
    parser.add_argument("--maxcut", type=Path, default=ROOT / "benchmarks/maxcut.py")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row for part in given.parts for row in parts[part](Path(scratch), given))
        print_table(["Task", "Shotgate", "Baseline", "Ratio"], rows)
