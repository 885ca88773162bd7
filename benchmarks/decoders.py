"""A surface code with PyMatching, beside sinter on the exported circuit: python -m benchmarks.decoders"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import programs
from benchmarks.figures import ROOT, print_table
from benchmarks.loop import written
from benchmarks.speed import Row, timed
from benchmarks.wide import times

SHOTS = 10_000_000


def suite(folder: Path, d: int, **fields: object) -> Path:
    test = {
        "name": "t",
        "program": f"{ROOT}/examples/surface_code/surface.py:memory",
        "args": {"d": d},
        "noise": dict.fromkeys(("p_2q", "p_meas", "p_init"), 0.001),
        "decode": {"with": "pymatching", "detectors": "det", "observables": "obs"},
        "assertions": [{"type": "allowed_states", "outputs": ["logical"], "states": ["0"], **fields}],
    }
    return written(folder, test)


def rows(folder: Path) -> Iterator[Row]:
    file, circuit, budgets = suite(folder, 5), folder / "code.stim", folder / "budgets.json"
    timed("shotgate", "export", file, "--test", "t", "--stim", circuit, cache=folder)
    command = ["shotgate", "calibrate", file, "--shots", SHOTS, "--budgets", budgets, "--fresh"]
    ours, theirs = timed(*command, cache=folder, repeats=3), timed("benchmarks.plain_sinter", circuit, SHOTS, repeats=3)
    [budget] = json.loads(budgets.read_text())["tests"]["t"].values()
    rates = f"rates {budget['drift']:.2g} and {float(theirs.output):.2g}"
    *cells, ratio = times(f"Ten million shots at distance 5 ({rates})", ours.seconds, theirs.seconds)
    yield (*cells, f"{ratio}, {ours.megabytes:.0f} MB")
    (least := folder / "least.py").write_text(programs.layered(["h(a)"]))
    importing = timed("benchmarks.plain_compile", least, repeats=3).seconds
    yield times("The same, less the time to import Guppy for the build", ours.seconds - importing, theirs.seconds)
    for name, d, fields in (
        ("`faults: 2` at distance 5", 5, {"faults": 2}),
        ("`faults: 1` and a noisy limit of 1e-4 at distance 11", 11, {"faults": 1, "noisy": {"max_leakage": 1e-4}}),
    ):
        found = timed("shotgate", "run", suite(folder, d, **fields), "--limits-only")
        yield f"{name}, with the build", f"{found.seconds:.3g} s", "", f"{found.megabytes:.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Task", "Shotgate", "Baseline", "Result"], rows(Path(scratch)))
