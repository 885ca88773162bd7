"""Gadgets that a careless sweep would pass, and input that can't be judged."""

from dataclasses import replace

import pytest

from shotgate import ShotgateError, decide, forbids
from shotgate._backends import choosing
from shotgate._backends.catalog import BACKENDS
from shotgate._backends.faults import injected, running
from shotgate._backends.faults.lifted import LiftedFaults
from shotgate._checks.base import Context
from shotgate._checks.catalog import parse_check
from shotgate._model.evidence import Distribution
from shotgate._model.faults import FaultSweep, FaultSweeps
from shotgate._model.outcomes import make_shot
from shotgate._selene import replaying
from shotgate._stats.sequential import Verdict
from shotgate._suite.meaning import check_digest
from tests.faults import building, programs
from tests.faults.building import judged, suite_test

NOT_BAD = {"type": "forbidden_states", "outputs": ["bad"], "states": ["1"], "faults": 1}


def gadget(kind, settings=None, **fields):
    return judged("gadget", {"kind": kind}, NOT_BAD | fields, **(settings or {}))


def test_a_second_fault_may_lie_in_the_branch_that_the_first_opened():
    one, two = gadget(programs.OPENED), gadget(programs.OPENED, faults=2)
    assert (one.verdict, two.verdict) == (Verdict.PASS, Verdict.FAIL)
    assert "None of 2 single faults is fatal. Every measurement result was followed." in one.notes[-1]
    assert "1 of 2 sets of up to 2 faults is fatal, counting as one" in two.notes[0]
    assert two.witness == (
        "A flipped preparation of qubit 0 (operation 0), then a flipped preparation of qubit 0 (operation 2) "
        "gives the outcome 1."
    )


def test_a_rare_path_is_swept():
    for finding in (gadget(programs.RARE), judged("seldom", {}, NOT_BAD)):
        assert (finding.verdict, finding.exact) == (Verdict.FAIL, True)


@pytest.mark.parametrize("on_selene", [False, True])
def test_a_fatal_set_counts_though_the_sweep_that_found_it_was_given_up(monkeypatch, on_selene):
    monkeypatch.setattr(injected._Searcher, "_roots", lambda *_, **__: [])
    monkeypatch.setattr(
        choosing, "BACKENDS", [its for its in BACKENDS if not (on_selene and type(its) is LiftedFaults)]
    )
    finding = gadget(programs.DEEP)
    assert finding.verdict is Verdict.FAIL
    assert "cut short" in finding.notes[0]


@pytest.mark.parametrize("method", ["exact", "sampled"])
def test_a_fault_in_the_seventh_round_of_an_endless_loop_is_found(method):
    finding = gadget(programs.RETRIES, {"method": method}, detect=0.3)
    assert (finding.verdict, finding.exact) == (Verdict.FAIL, method == "exact")


def test_harm_in_an_eighth_of_the_shots_is_found_by_repeats():
    harmful, safe = (
        gadget(kind, {"method": "sampled"}, detect=0.3) for kind in (programs.TOSSES, programs.SAFE_TOSSES)
    )
    assert (harmful.verdict, safe.verdict, safe.exact) == (Verdict.FAIL, Verdict.PASS, False)
    assert any("4,096 repeats of each set" in note for note in safe.notes)


@pytest.mark.parametrize(
    ("share", "repeats", "verdict"),
    [(1e-6, 4096, Verdict.INCONCLUSIVE), (1e-6, None, Verdict.PASS), (1e-2, 4096, Verdict.PASS)],
)
def test_repeats_that_seldom_meet_given_are_no_pass(share, repeats, verdict):
    accepted, rejected = (make_shot([("flag", flag), ("bad", False)]) for flag in (False, True))
    fault_free = Distribution(weights={accepted: share, rejected: 1 - share})
    sweep = FaultSweep(most=1, sets=10, fatal=0, harms=[], shots=10 * (repeats or 1), repeats=repeats)
    check = parse_check(NOT_BAD | {"given": {"flag": 0}})
    assert check.judge([fault_free, FaultSweeps(search=lambda _: sweep)], Context()).verdict is verdict


def test_a_program_that_reads_the_shot_number_is_swept_on_each_of_its_paths():
    finding = judged("by_shot", {}, NOT_BAD)
    assert finding.witness == "A flipped preparation of qubit 0 (operation 2) gives the outcome 1."


@pytest.mark.weekly
@pytest.mark.parametrize("kind", [programs.LOOPS, programs.SPINS])
def test_a_hang_is_a_failure(kind, monkeypatch):
    short = replace(building.built("gadget"), most_operations=2000)
    monkeypatch.setattr(building, "built", lambda _: short)
    monkeypatch.setattr(replaying, "MAX_OPERATIONS", 2000)
    monkeypatch.setattr(replaying, "_SECONDS", 0.5)
    if kind == programs.SPINS:
        monkeypatch.setattr(running, "_PATIENCE", 1.0)
    assert gadget(kind, {"panics": "count"}, given="completed").witness.endswith(
        "(operation 0) makes the program hang."
    )


def test_a_panic_is_a_failure_unless_panics_count():
    assert gadget(programs.PANICS, given="completed").witness.endswith("makes the program panic: flagged.")
    assert gadget(programs.PANICS, {"panics": "count"}, given="completed").verdict is Verdict.PASS


def test_an_early_exit_is_read_as_it_is_without_faults():
    assert gadget(programs.EXITS, given="completed").verdict is Verdict.PASS
    assert gadget(programs.EXITS, type="allowed_states", states=["0"]).witness.endswith("gives the outcome exit.")
    assert "given: completed" in gadget(programs.EXITS).help


def test_a_tag_that_a_fault_repeats_hides_nothing():
    assert "`given` can neither match nor rule out" in gadget(programs.REFLAGS, given={"flag": 0}).message
    assert "none of `states` could match" in gadget(programs.REPEATS).message


def test_given_may_ask_for_what_only_a_fault_brings_about():
    flagged = judged("gadget", {"kind": programs.OPENED}, NOT_BAD | {"given": {"flag": 1}}, beside=[NOT_BAD])
    assert (flagged.verdict, flagged.accepted) == (Verdict.PASS, 0)
    assert "No shot met `given` without a fault" in gadget(programs.OPENED, given={"flag": 1}).message
    assert gadget(programs.OPENED, given={"flag": 1}, faults=2).verdict is Verdict.FAIL
    error = gadget(programs.OPENED, given={"bad": 7}, outputs=["flag"])
    assert (error.message, error.field) == (
        "No shot met `given`, even with faults, so nothing was checked.",
        ("given",),
    )


@pytest.mark.parametrize("faults", [9, 10**9])
def test_too_many_sets_are_refused_with_their_count(faults):
    error = judged("seldom", {}, NOT_BAD | {"faults": faults}, timeout=0.1)
    assert error.field == ("faults",)
    assert f"too many sets of faults to try them all: `faults: {faults}` gives at least" in error.message


def test_exact_is_never_quietly_sampled(monkeypatch):
    monkeypatch.setattr(choosing, "BACKENDS", [backend for backend in BACKENDS if type(backend) is not LiftedFaults])
    assert "can't be swept exactly" in gadget(programs.RETRIES, {"method": "exact"}).message


@pytest.mark.parametrize(
    "fields",
    [
        NOT_BAD | {"faults": -1},
        NOT_BAD | {"faults": "1.5"},
        NOT_BAD | {"ideal": False, "noisy": {"allow": 0.1}},
        {"type": "most_frequent_outcome", "state": "0", "faults": 1},
    ],
)
def test_bad_input_is_blamed_on_its_key(fields):
    with pytest.raises(ShotgateError) as caught:
        parse_check(fields)
    assert caught.value.field == ("faults",)


def test_decide_refuses_faults():
    with pytest.raises(ShotgateError, match="can't be checked on recorded shots"):
        decide(forbids("1", faults=1), ["0"] * 1000)


def test_faults_leave_a_budget_valid():
    with_faults, without = (suite_test("gadget", NOT_BAD | {"faults": count}).assertions[0] for count in (1, 0))
    assert check_digest(with_faults.check) == check_digest(without.check)
