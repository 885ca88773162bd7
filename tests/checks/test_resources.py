"""Judging `resources` on given costs."""

import pytest

from shotgate._checks.base import Context
from shotgate._checks.resources import Resources
from shotgate._errors import ShotgateError
from shotgate._model.costs import Costs, ShotCost
from shotgate._model.evidence import OperationCounts


def costs(weights, shots=0):
    """Shots that differ only in their two-qubit gates."""
    return Costs(
        weights={ShotCost(2, 3, gates, 9, 2, 10 * gates): each for gates, each in weights.items()}, shots=shots
    )


def verdict(now, base=None, **limits):
    check = Resources(**limits) if base is None else Resources(**limits).measured_from(base)
    finding = check.judge([OperationCounts(costs=now)], Context())
    return "skipped" if finding.skipped else finding.verdict.value


@pytest.mark.parametrize(
    ("base", "now", "share", "expected"),
    [
        (costs({10: 1}), costs({11: 1}), 0.1, "pass"),
        (costs({10: 1}), costs({12: 1}), 0.1, "fail"),
        (costs({0: 1}), costs({1: 1}), 100, "fail"),
        (costs({10: 0.9, 20: 0.1}), costs({10: 0.5, 20: 0.5}), 0.1, "fail"),
        (costs({10: 0.999, 20: 0.001}), costs({10: 0.999, 30: 0.001}), 0.1, "fail"),
        (costs({10: 100}, 100), costs({11: 100}, 100), 0, "fail"),
        (costs({10: 50, 20: 50}, 100), costs({10: 50, 20: 50}, 100), 0, "pass"),
        (costs({10: 50, 20: 50}, 100), costs({10: 45, 20: 55}, 100), 0, "inconclusive"),
        (costs({10: 50, 20: 50}, 100), costs({20: 50, 40: 50}, 100), 0.1, "fail"),
        ("unchanged", costs({10: 1}), 0, "pass"),
        (None, costs({10: 1}), 0, "skipped"),
        (ShotgateError("It doesn't build."), costs({10: 1}), 0, "inconclusive"),
        ("new", costs({10: 1}), 0, "skipped"),
    ],
)
def test_max_increase(base, now, share, expected):
    assert verdict(now, base, max_increase=share) == expected


def test_fixed_limits_still_hold_with_no_base():
    assert [verdict(costs({1: 1}), max_increase=0, max_one_qubit_gates=limit) for limit in (2, 3)] == ["fail", "pass"]


def test_a_max_increase_that_could_never_apply_is_refused():
    with pytest.raises(ValueError, match="only to the ideal pass"):
        Resources(max_increase=0, ideal=False, noisy={"max_depth": 3})


def test_a_job_pays_for_the_mean_shot():
    # 5 + 500 * 150 / 5000
    branching = costs({10: 0.5, 20: 0.5})
    assert [verdict(branching, max_hqc=limit, shots=500) for limit in (19.99, 20)] == ["fail", "pass"]


@pytest.mark.slow
def test_a_limit_on_t_gates_may_be_for_the_noisy_pass_alone(project):
    source = (
        "from guppylang.std.quantum import t\n@guppy\ndef main() -> qubit:\n    q = qubit(); h(q); t(q); return q\n"
    )
    check = {"type": "resources", "max_qubits": 1, "noisy": {"max_t_gates": 0}}
    assert project.gate(source, check, options=["--limits-only"]).verdicts == ["pass", "fail"]
