"""With no written tolerance, an exact ideal check allows only for the rounding of what it expects."""

import pytest

from shotgate._authoring.restating import _decimals_within_rounding
from shotgate._checks.base import Context, Thresholds
from shotgate._checks.catalog import parse_check
from shotgate._reading.drawing import sided
from tests.checks.test_held_limits import coin, computed, probability, sampled
from tests.support import BELL, tvd

TABLES = ("distribution_tvd", "hellinger_fidelity", "chi_square")


@pytest.mark.parametrize(
    ("zeros", "ones", "inside", "outside"),
    [
        ("0.5", "0.5", 0.505, 0.5051),
        (0.75, 0.25, 0.246, 0.2594),
        ("0.750", "0.250", 0.251, 0.2511),
        ("0.6812", "0.3188", 0.31889, 0.31891),
        ("0.999", "1e-3", 0.0019, 0.0021),
        ("1/2", "1/2", 0.5 + 1e-9, 0.5 + 1e-7),
        (2 / 3, 1 / 3, 1 / 3 + 1e-9, 1 / 3 + 1e-7),
    ],
)
def test_a_number_may_be_off_by_one_unit_of_its_last_place(zeros, ones, inside, outside):
    checks = [{"type": kind, "expected": {"0": zeros, "1": ones}} for kind in TABLES]
    for fields in (*checks, probability(equals=ones), {"type": "mean", "range": [0, 1], "equals": ones}):
        assert [computed(fields, coin(truth)).verdict for truth in (inside, outside)] == ["pass", "fail"], fields


def test_a_whole_number_is_exact_and_a_wide_range_earns_no_more():
    parity = {"type": "expectation_value", "equals": "1"}
    assert [computed(parity, coin(odd)).verdict for odd in (1e-12, 1e-6)] == ["pass", "fail"]
    mean = {"type": "mean", "range": [0, 1000], "equals": "2.5"}
    assert [computed(mean, {value: 1.0}).verdict for value in (2.504, 2.506)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("expected", "verdict"),
    [({"00": 0.5, "11": 0.5}, "fail"), ({"00": "0.500", "11": "0.500"}, "pass")],
)
def test_an_outcome_that_is_left_out_must_round_to_zero(expected, verdict):
    assert computed(tvd(expected), {"00": 0.4998, "11": 0.4998, "01": 0.0004}).verdict == verdict


def test_two_programs_must_agree():
    check = parse_check({"type": "differential", "against": "other"})
    found = [check.judge_exact(sided([coin(0.5), coin(ones)]), 0.0, Context()) for ones in (0.5 + 1e-8, 0.501)]
    assert [finding.verdict for finding in found] == ["pass", "fail"]


@pytest.mark.parametrize(
    "fields", [*({"type": kind, "expected": coin(0.5)} for kind in TABLES), probability(equals=0.5)]
)
def test_a_tolerance_a_sample_and_noise_keep_their_thresholds(fields):
    tolerance = {"significance": 0.001} if fields["type"] == "chi_square" else {"allow": 0.02}
    assert computed(fields | tolerance, coin(0.51)).verdict == "pass"
    assert sampled(fields, coin(0.51)).verdict == "pass"
    assert computed(fields, coin(0.51), noisy=True).verdict == "pass"
    assert computed(fields, coin(0.51), budget=Thresholds(0.02, 0.08)).verdict == "pass"


@pytest.mark.parametrize(
    ("written", "value", "decimals"), [("0.5", 0.31886, 6), ("1/2", 0.5000003, 12), ("0.5", 0.9999997, 12)]
)
def test_update_writes_enough_decimals_to_pass(written, value, decimals):
    assert _decimals_within_rounding(value, parse_check(probability(equals=written))) == decimals


def test_a_failure_names_the_outcome_and_the_remedy(project):
    project.program(BELL.replace("h(a)", "ry(a, angle(0.502))"))
    checks = (f"{{type: distribution_tvd, expected: {{00: {half}, 11: {half}}}}}" for half in ("0.5", "0.500"))
    project.write(
        "suites/suite.yaml", f"tests: [{{name: t, program: 'prog.py:main', assertions: [{', '.join(checks)}]}}]"
    )
    result = project.shotgate("run")
    assert result.verdicts == ["pass", "fail"]
    assert "limit 0.02; each entry within 0.005" in result.output
    assert "Found P(00) 0.4969, limits 0.499 to 0.501" in result.output
    assert "set `max_distance`" in result.report["checks"][1]["notes"][0]
