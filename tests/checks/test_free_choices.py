"""Programs that are wrong in only one of their free choices, or in only one of the things that they show."""

import textwrap
from collections import Counter

import pytest

from shotgate._authoring.saved_circuits import saved_circuit
from shotgate._backends.choosing import gather
from shotgate._checks.resources import NO_BASE
from shotgate._lifting.random_numbers import drawn
from shotgate._model.experiment import NeedOutcomes
from shotgate._model.shot_numbers import shot_number
from shotgate._selene.replaying import Script, replayer_for
from tests.repositories import commit_all
from tests.support import only, spelt

DRAWING = """
from guppylang.std.qsystem.random import RNG
from guppylang.std.qsystem.utils import get_current_shot
"""


def run(project, source, tests, *options, **defaults):
    """The rows of one run by test. `tests` has the function, the assertions and any other settings of each."""
    project.program(DRAWING + textwrap.dedent(source))
    entries = [
        {"name": name, "program": f"prog.py:{function}", "assertions": assertions, **dict(*settings)}
        for name, (function, assertions, *settings) in tests.items()
    ]
    project.suite(*entries, **({"defaults": defaults} if defaults else {}))
    result = project.shotgate("run", *options)
    assert not result.report["errors"], result.output
    return {name: [row for row in result.report["checks"] if row["test"] == name] for name in tests}


def verdicts(rows, stage="ideal"):
    return {name: " ".join(row["verdict"] for row in its if row["stage"] == stage) for name, its in rows.items()}


def same_as(function, **fields):
    return {"type": "equivalent", "to": f"prog.py:{function}", **fields}


def at_most(**limits):
    return {"type": "resources", **{f"max_{name}": limit for name, limit in limits.items()}}


@pytest.mark.slow
def test_equivalent_compares_all_that_a_caller_gets(project):
    source = """
        from guppylang.std.option import Option, some

        @guppy.struct
        class Block:
            data: qubit
            frame: array[bool, 1]

        @guppy
        def parity(a: qubit) -> bool:
            anc = qubit(); cx(a, anc)
            return measure(anc).read()
        @guppy
        def parity_twice_inverted(a: qubit) -> bool:
            anc = qubit(); x(anc); cx(a, anc)
            return not measure(anc).read()
        @guppy
        def inverted(a: qubit) -> bool:
            return not parity(a)
        @guppy
        def herald() -> tuple[qubit, bool]:
            a = qubit(); h(a); bit = parity(a)
            return a, bit
        @guppy
        def herald_inverted() -> tuple[qubit, bool]:
            a, bit = herald()
            return a, not bit
        @guppy
        def extract(a: qubit, syndrome: array[bool, 1]) -> None:
            syndrome[0] = parity(a)
        @guppy
        def extract_nothing(a: qubit, syndrome: array[bool, 1]) -> None:
            parity(a)
        @guppy
        def dephase(a: qubit) -> None:
            parity(a)
        @guppy
        def track(block: Block) -> None:
            block.frame[0] = parity(block.data)
        @guppy
        def track_inverted(block: Block) -> None:
            block.frame[0] = inverted(block.data)
        @guppy
        def count(totals: array[int, 2]) -> qubit:
            totals[1] += 1
            return qubit()
        @guppy
        def count_twice(totals: array[int, 2]) -> qubit:
            totals[1] += 2
            return qubit()
        @guppy
        def logged() -> bool:
            output("log", measure(qubit()).read())
            return True
        @guppy
        def logged_false() -> bool:
            return not logged()
        @guppy
        def exits() -> bool:
            bit = logged()
            exit("early", 1)
            return bit
        @guppy
        def optional(a: qubit) -> Option[int]:
            x(a)
            return some(1)
        @guppy
        def other_optional(a: qubit) -> Option[int]:
            x(a)
            return some(2)
        from guppylang.std.builtins import Function
        @guppy
        def next_step(a: qubit) -> Function[[], bool]:
            return logged
        @guppy
        def other_next_step(a: qubit) -> Function[[], bool]:
            return logged_false
    """
    syndrome = {"args": {"syndrome": [False]}}
    rows = run(
        project,
        source,
        {
            "same": ("parity_twice_inverted", [same_as("parity")]),
            "returned": ("inverted", [same_as("parity")]),
            "tuple": ("herald_inverted", [same_as("herald")]),
            "argument": ("extract_nothing", [same_as("extract"), same_as("dephase")], syndrome),
            "only-changed-here": ("extract", [same_as("dephase")], syndrome),
            "field": ("track_inverted", [same_as("track")], {"args": {"block": {"frame": [False]}}}),
            "run-time": ("count_twice", [same_as("count")], {"args": {"totals": [0, 0]}}),
            "logged": ("logged_false", [same_as("logged")]),
            "ending": ("exits", [same_as("logged")]),
            "optional": ("other_optional", [same_as("optional")]),
            "unreadable": ("other_next_step", [same_as("next_step")]),
        },
    )
    expected = {"same": "pass", "argument": "fail pass", "unreadable": "inconclusive"}
    assert verdicts(rows) == dict.fromkeys(rows, "fail") | expected
    assert "didn't cover the classical return value" in rows["unreadable"][0]["notes"][0]


@pytest.mark.slow
def test_ancillas_that_both_sides_leave_dirty(project):
    head = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; qreg a[1]; ccx q[0],q[1],a[0];'
    endings = {"dirty": "z a[0];", "dirty2": "s a[0]; s a[0];"}
    endings |= {name.replace("dirty", "clean"): gates + "ccx q[0],q[1],a[0];" for name, gates in endings.items()}
    for name, gates in endings.items():
        project.write(f"suites/{name}.qasm", head + gates)
    tests = [
        {"name": name, "program": f"{name}.qasm", "assertions": [same_as("", to=f"{name}2.qasm", project=["a"])]}
        for name in ("dirty", "clean")
    ]
    project.suite(*tests)
    assert project.shotgate("run").verdicts == ["fail", "pass"]


@pytest.mark.weekly
def test_a_references_draws_are_ranged_over_whatever_its_signature(project):
    source = """
        @guppy
        def plain(q: qubit) -> None:
            t(q)
        @guppy
        def drawn(q: qubit, rng: RNG) -> None:
            flips = rng.random_int_bounded(4) == 2
            if flips:
                x(q)
            t(q)
            if flips:
                x(q)
        @guppy
        def reordered(rng: RNG, q: qubit) -> None:
            drawn(q, rng)
    """
    checks = [same_as("drawn"), {"type": "unitary", "expected": "prog.py:drawn"}]
    rows = run(project, source, {"plain": ("plain", checks), "reordered": ("reordered", checks)}, alpha=0.4)
    assert verdicts(rows) == {"plain": "fail fail", "reordered": "pass pass"}
    assert {row["method"] for row in rows["reordered"]} == {"sampled"}


SWEEP = """
    @guppy
    def main() -> qubit:
        q = qubit()
        if get_current_shot() >= 200:
            x(q)
        return q
    @guppy
    def once() -> qubit:
        q = qubit()
        if get_current_shot() == 277:
            x(q)
        return q
    @guppy
    def never() -> qubit:
        return qubit()
"""


@pytest.mark.slow
def test_late_shots_are_seen_up_to_job_shots(project):
    checks = [same_as("never"), at_most(one_qubit_gates=0), only("0")]
    tests = {
        "late": ("main", checks, {"job_shots": 300}),
        "one-shot": ("once", checks[:2], {"job_shots": 300}),
        "short-job": ("main", checks, {"job_shots": 200}),
    }
    rows = run(project, SWEEP, tests)
    assert verdicts(rows) == {"late": "fail fail fail", "one-shot": "fail fail", "short-job": "pass pass pass"}
    assert [row["method"] for row in rows["short-job"]] == ["exact", "exact", "sampled"]
    assert "That is in shot 277." in rows["one-shot"][0]["notes"]


def test_shot_numbers_are_independent_and_uniform_draws(project):
    source = DRAWING + '@guppy\ndef main() -> None:\n    output("n", get_current_shot())\n'

    def first_shots(experiment):
        shots = gather(experiment, NeedOutcomes(shots=1000))
        drawn = [int(outcome) for _ in range(1000) for outcome in spelt(shots.draw(1))]
        shots.close()
        return drawn

    numbers = project.with_experiment(source, first_shots, job_shots=3)
    pairs = Counter(zip(numbers[::2], numbers[1::2], strict=True))
    assert pairs.keys() == {(first, second) for first in range(3) for second in range(3)}
    # 26.1 is exceeded once in a thousand times, with 8 degrees of freedom.
    assert sum((count - 500 / 9) ** 2 / (500 / 9) for count in pairs.values()) < 26.1


NOISY = """
    @guppy
    def turn(q: qubit, k: int) -> None:
        for _ in range(2 * k + 1):
            x(q)
    @guppy
    def drawn(q: qubit, rng: RNG) -> None:
        x(q)
        if rng.random_int_bounded(4) == 2:
            for _ in range(400):
                x(q)
"""


def up_to(most, **settings):
    return {"for_all": {"k": {"min": 1, "max": most}}, **settings}


@pytest.mark.slow
def test_the_noisy_pass_ranges_over_values_and_seeds(project):
    leakage = [only("1", noisy={"max_leakage": 0.01})]
    energy = [{"type": "observable", "terms": {"Z": 1}, "max": -0.98, "noisy": {"max": -0.98}}]
    tests = {
        "long": ("turn", leakage, up_to(20, args={"k": 1})),
        "short": ("turn", leakage, up_to(2)),
        "drawn": ("drawn", energy),
    }
    rows = run(project, NOISY, tests, "--limits-only", optimization="minimal", alpha=0.2)
    assert verdicts(rows, "noisy") == {"long": "fail", "short": "pass", "drawn": "fail"}
    assert rows["long"][-1]["witness"].startswith("k=20")
    assert rows["short"][-1]["method"] == "exact"


@pytest.mark.parametrize(("points", "verdict"), [(3, "inconclusive"), (20, "pass")])
def test_a_noisy_sweep_that_runs_out_of_time_says_what_it_tried(project, monkeypatch, points, verdict):
    monkeypatch.setattr("shotgate._cost_model.SWEPT_POINT", 0.3 * 300 / (points - 0.5))
    checks = [only("1", ideal=False, noisy={"max_leakage": 0.4})]
    rows = run(project, NOISY, {"t": ("turn", checks, up_to(60))}, "--limits-only", optimization="minimal")
    row = rows["t"][-1]
    assert (row["verdict"], row["method"]) == (verdict, "sampled")
    assert "there was time only for k=60; k=1; k=" in " ".join(row["notes"])


@pytest.mark.slow
def test_a_budget_holds_over_the_whole_range(project):
    run(project, NOISY, {"t": ("turn", [only("1")], up_to(4))}, optimization="minimal")
    assert project.shotgate("calibrate").code == 0
    assert project.shotgate("run", "--noise").verdicts == ["pass", "pass"]
    project.edit("suites/prog.py", "2 * k + 1", "2 * k + 1 + 8 * int(k == 3)")
    assert project.shotgate("run", "--noise").verdicts == ["pass", "fail"]


def test_a_range_is_listed_where_a_sample_would_be_about_as_large(project):
    source = """
        @guppy
        def main(q: qubit, k: int) -> None:
            if k == 42:
                x(q)
    """
    [row] = run(project, source, {"t": ("main", [only("0")], up_to(100))})["t"]
    assert (row["verdict"], row["witness"]) == ("fail", "k=42")


@pytest.mark.weekly
def test_a_limit_on_resources_holds_for_every_input_and_branch(project):
    source = """
        @guppy
        def correct(d: array[qubit, 3]) -> None:
            a, b, c = qubit(), qubit(), qubit()
            cx(d[0], a); cx(d[1], b); cx(d[2], c)
            s0, s1, s2 = measure(a).read(), measure(b).read(), measure(c).read()
            if s0 and s1 and not s2:
                for _ in range(100):
                    cx(d[0], d[1]); h(d[0])
        @guppy
        def rare() -> None:
            qs = array(qubit() for _ in range(40))
            for i in range(40):
                h(qs[i])
            a, b = qubit(), qubit()
            bits = collect_measurements(measure_array(qs))
            count = 0
            for i in range(40):
                count += int(bits[i])
            if count > 35:
                for _ in range(500):
                    cx(a, b); h(a)
            output("a", measure(a).read()); output("b", measure(b).read())
    """
    tight, loose = at_most(two_qubit_gates=10), at_most(two_qubit_gates=103) | {"name": "loose"}
    tests = {
        "inputs": ("correct", [tight, loose, at_most(hqc=50) | {"name": "price"}]),
        "fixed": ("correct", [tight], {"inputs": {"d": 0}}),
        "rare": ("rare", [tight]),
        "accepted": ("rare", [tight], {"method": "sampled"}),
    }
    rows = run(project, source, tests)
    found = verdicts(rows)
    assert found.pop("rare") in ("inconclusive", "fail")
    assert found == {"inputs": "fail pass fail", "fixed": "pass", "accepted": "pass"}
    assert (rows["inputs"][0]["value"], rows["inputs"][0]["witness"][:4]) == (103, "d=6:")
    assert rows["inputs"][1]["method"] == "exact"
    # Only the test itself can accept a sample.
    assert "pass" not in project.shotgate("run", "-k", "rare", "--method", "sampled").verdicts


def test_the_lifter_and_the_emulator_see_the_same_shot_numbers(project):
    source = DRAWING + '@guppy\ndef main() -> None:\n    output("n", get_current_shot())\n'

    def both(experiment):
        ids = range(experiment.first_shot, experiment.first_shot + 5)
        traces = replayer_for(experiment.program).run([Script(b"", shot_id) for shot_id in ids])
        return [int(*spelt({trace.shot: 1})) for trace in traces], list(map(shot_number, ids))

    seen, computed = project.with_experiment(source, both)
    assert seen == computed
    assert max(seen) < 10_000


@pytest.mark.weekly
def test_the_base_is_compared_on_return_values_and_on_every_input(project):
    source = """
        @guppy
        def parity(d: qubit) -> bool:
            a = qubit(); cx(d, a)
            return measure(a).read()
        @guppy
        def fix(d: qubit, e: qubit) -> None:
            if project_z(d).read():
                for _ in range(1):
                    cx(d, e); h(e)
    """
    run(project, source, {"parity": ("parity", [only("0")]), "fix": ("fix", [at_most(increase=0.1)])})
    commit_all(project.folder)
    project.edit("suites/prog.py", "return measure", "return not measure")
    project.edit("suites/prog.py", "range(1)", "range(10)")
    result = project.shotgate("run", "--base", "HEAD")
    assert result.verdicts == ["pass", "fail"]
    assert "It differs from the base's." in result.output
    assert "proved the same" not in result.output


def test_faults_are_tried_in_late_shots(project):
    source = """
        @guppy
        def main() -> None:
            bit = measure(qubit()).read()
            output("bit", bit and get_current_shot() >= 5000)
    """
    rows = run(project, source, {"t": ("main", [only("0", faults=1)])}, optimization="minimal")
    assert verdicts(rows) == {"t": "fail"}


@pytest.mark.parametrize(("last_line", "is_faithful"), [("", True), ("turns[0] = 0.0", False)])
def test_a_saved_circuit_doesnt_stand_for_a_changed_argument(project, last_line, is_faithful):
    source = f"@guppy\ndef main(q: qubit, turns: array[float, 1]) -> None:\n    rx(q, angle(turns[0])); {last_line}\n"
    test = {"args": {"turns": [0.3]}, "assertions": [{"type": "clean_ancillas"}]}
    assert project.in_worker(source, test, saved_circuit).is_faithful == is_faithful


@pytest.mark.slow
def test_t_gates_that_the_optimiser_cancels_have_grown_since_the_base(project):
    # A program with run-time arguments is optimised before it is hashed.
    source = """
        from guppylang.std.quantum import tdg

        @guppy
        def cancelled(turn: float) -> None:
            q = qubit(); ry(q, angle(turn)) # here
            output("q", measure(q).read())
        @guppy
        def untouched(turn: float) -> None:
            q = qubit(); ry(q, angle(turn))
            output("q", measure(q).read())
    """
    project.program(DRAWING + textwrap.dedent(source))
    costed = {"args": {"turn": 0.3}, "assertions": [at_most(increase=0.1, t_gates=5)]}
    project.suite(*({"name": name, "program": f"prog.py:{name}", **costed} for name in ("cancelled", "untouched")))
    commit_all(project.folder)
    project.edit("suites/prog.py", " # here", "; t(q); tdg(q)")
    result = project.shotgate("run", "--base", "HEAD")
    assert result.verdicts == ["fail", "pass"]
    assert [test["status"] for test in result.report["base"]["tests"]] == ["changed", "unchanged"]


@pytest.mark.slow
def test_a_longer_job_that_reaches_costlier_shots_has_grown_since_the_base(project):
    source = """
        @guppy
        def main() -> None:
            q = qubit()
            if get_current_shot() >= 5:
                x(q)
            output("q", measure(q).read())
    """
    project.program(DRAWING + textwrap.dedent(source))
    project.suite({"job_shots": 5, "assertions": [at_most(increase=0.1)]})
    commit_all(project.folder)
    project.edit("suites/suite.yaml", "job_shots: 5", "job_shots: 10")
    assert project.shotgate("run", "--base", "HEAD").verdicts == ["fail"]


@pytest.mark.weekly
def test_the_t_gates_of_the_base_are_counted_on_every_draw(project):
    # The seed 0 takes the T gate, and `state` is built for that seed alone.
    source = f"""
        @guppy
        def main(q: qubit, rng: RNG) -> None:
            if rng.random_int_bounded(2) == {drawn(0, 0, 2)[0]}:
                t(q)
            else:
                s(q)
        @guppy
        def untouched(q: qubit, rng: RNG) -> None:
            if rng.random_int_bounded(2) == 1:
                z(q)
    """
    project.program(DRAWING + textwrap.dedent(source))
    state = {"type": "state", "expected": [1, 0]}
    project.suite(
        {"job_shots": 50, "assertions": [state, at_most(increase=0.1, t_gates=5)]},
        {"name": "untouched", "program": "prog.py:untouched", "assertions": [state]},
    )
    commit_all(project.folder)
    project.edit("suites/prog.py", " s(q)", " t(q)")
    result = project.shotgate("run", "--base", "HEAD")
    assert result.verdicts == ["pass", "fail", "pass"]
    assert [test["status"] for test in result.report["base"]["tests"]] == ["changed", "unchanged"]


@pytest.mark.slow
def test_a_sweep_of_seeds_still_says_that_there_was_no_base(project):
    source = """
        @guppy
        def main(q: qubit, rng: RNG) -> None:
            if rng.random_int_bounded(2) == 1:
                x(q)
    """
    rows = run(project, source, {"t": ("main", [at_most(increase=0.1, depth=9)], {"job_shots": 50})})
    assert NO_BASE in rows["t"][0]["notes"]
