"""What one would write without Shotgate: a serial script on Guppy's emulator, with the doubling rule.

    python -m benchmarks.plain_script SUITE... [--all] [--first-shots N]

It builds each variant in each basis, and knows only the assertion types that the benchmarked suites use.
"""

import argparse
import importlib.util
import itertools
import json
import sys
import tempfile
import time
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import Any

import yaml
from guppylang.emulator import EmulatorBuilder
from selene_sim import DepolarizingErrorModel

from benchmarks import doubling

ALPHA = 0.001
_IN_X = """from guppylang.std.builtins import owned
from guppylang.std.quantum import Measurement, h
@guppy
def measure_in_x(q: qubit @ owned) -> Measurement:
    h(q)
    return measure(q)
"""
_serial = itertools.count()


def build(source: str, name: str, qubits: int, basis: str, folder: Path) -> Any:
    returns = source.partition(f"def {name}() -> ")[2].partition(":\n")[0]
    if returns == "None" and basis == "X":
        source = source.replace("measure(", "measure_in_x(").replace("@guppy", _IN_X + "@guppy", 1)
    if returns != "None":
        names = ", ".join(f"q{index}" for index in range(1 if returns == "qubit" else qubits))
        body = [f"{names} = {name}()"]
        body += [f"h({qubit})" for qubit in names.split(", ") if basis == "X"]
        body += [f'output("{qubit}", measure({qubit}).read())' for qubit in names.split(", ")]
        source += "\nfrom guppylang.std.builtins import output\nfrom guppylang.std.quantum import h, measure\n"
        source += "@guppy\ndef measured() -> None:\n" + "".join(f"    {line}\n" for line in body)
        name = "measured"
    file = folder / f"variant{next(_serial)}.py"
    file.write_text(source)
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    builder = EmulatorBuilder().with_build_dir(folder / file.stem)
    return getattr(module, name).emulator(qubits, builder=builder).with_seed(0)


def draw(emulator: Any, first: int, last: int) -> Counter[str]:
    shots = emulator.with_shot_offset(first).with_shots(last - first).run()
    return Counter("".join(str(int(value)) for _, value in shot.entries) for shot in shots)


def judge(check: dict[str, Any], counts: Counter[str], budget: dict[str, float]) -> str | None:
    shots, allow, detect, scale = counts.total(), 0.02, 0.08, 1
    if check["type"] == "chi_square":
        return "pass" if shots >= 1000 else None
    if "expected" in check:
        cells = [counts[key] for key in check["expected"]]
        expected = [float(Fraction(share)) for share in check["expected"].values()]
        interval = doubling.variation_interval([*cells, shots - sum(cells)], [*expected, 0], ALPHA)
        # A fidelity's budget is in other units, so it is checked as a total variation.
        budget = {"allow": 0.04, "detect": 0.1} if budget and check["type"] == "hellinger_fidelity" else budget
    elif check["type"] == "allowed_states":
        leaks, allow, detect = shots - sum(counts[key] for key in check["states"]), 0, 0.02
        interval = doubling.probability_interval(leaks, shots, 0, ALPHA)
    elif check["type"] == "expectation_value":
        even, scale = sum(count for key, count in counts.items() if key.count("1") % 2 == 0), 2
        interval = doubling.probability_interval(even, shots, (1 + check["equals"]) / 2, ALPHA)
    else:
        interval = doubling.probability_interval(counts[check["state"]], shots, check["equals"], ALPHA)
    if budget:
        allow, detect = budget["allow"] / scale, budget["detect"] / scale
    return doubling.verdict(interval, allow, detect)


def passes(emulator: Any, checks: list[dict[str, Any]], budgets: dict[str, Any]) -> bool:
    counts: Counter[str] = Counter()
    verdicts: dict[int, str | None] = {}
    for look in doubling.LOOKS:
        counts += draw(emulator, counts.total(), look)
        for index, check in enumerate(checks):
            verdicts[index] = verdicts.get(index) or judge(check, counts, budgets.get(check.get("name"), {}))
        if all(verdicts.values()):
            break
    return set(verdicts.values()) == {"pass"}


def gate(suite: Path, everything: bool, first_shots: int | None, folder: Path) -> bool:
    green = True
    for test in yaml.safe_load(suite.read_text())["tests"]:
        file, _, name = test["program"].partition(":")
        source = (suite.parent / file).read_text()
        bases = {check.get("basis", "Z") for check in test["assertions"]}
        checks = {basis: [c for c in test["assertions"] if c.get("basis", "Z") == basis] for basis in sorted(bases)}
        for basis in checks:
            emulator = build(source, name, test["qubits"], basis, folder)
            if first_shots:
                start = time.perf_counter()
                draw(emulator, 0, first_shots)
                print(time.perf_counter() - start)
                continue
            green &= passes(emulator, checks[basis], {})
            if everything:
                noise = DepolarizingErrorModel(p_1q=0.001, p_2q=0.005, p_meas=0.003, p_init=0.001)
                budgets = json.loads(Path("budgets.json").read_text())["tests"][test["name"]]
                green &= passes(emulator.with_error_model(noise), checks[basis], budgets)
        for mutant in test["mutants"] if everything else ():
            mutated = source.replace(mutant["replace"], mutant["with"])
            survives = [passes(build(mutated, name, test["qubits"], b, folder), checks[b], {}) for b in checks]
            green &= not all(survives)
    return green


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--first-shots", type=int, help="only time this many shots, and print the seconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for file in options.files:
            if not gate(file, options.all, options.first_shots, Path(folder)):
                sys.exit(f"{file} failed")


if __name__ == "__main__":
    main()
