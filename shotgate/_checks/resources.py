"""The assertion on what a program costs."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from shotgate._checks.base import Check, Finding, cannot_fail
from shotgate._checks.values import Count
from shotgate._errors import ShotgateError
from shotgate._stats.sequential import Verdict


class Usage(NamedTuple):
    qubits: int = 0
    two_qubit_gates: int = 0
    depth: int = 0
    measurements: int = 0


def worst(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(max, zip(*usages, strict=True)))


class Resources(Check):
    """Native operations stay within limits, in the worst shot seen."""

    type: Literal["resources"] = "resources"
    max_qubits: Count | None = None
    max_two_qubit_gates: Count | None = None
    max_depth: Count | None = None
    max_measurements: Count | None = None

    def _limits(self) -> dict[str, int]:
        return {name: limit for name in Usage._fields if (limit := getattr(self, f"max_{name}")) is not None}

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self._limits():
            raise cannot_fail("it sets no limit")
        if self.given is not None:
            raise ShotgateError("`resources` counts every shot.", help="Remove `given`.", field=("given",))
        return self

    def judge(self, usage: Usage) -> Finding:
        used = usage._asdict()
        within = all(used[name] <= limit for name, limit in self._limits().items())
        counts = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in used.items())
        return Finding(Verdict.PASS if within else Verdict.FAIL, notes=[f"The worst shot seen: {counts}."])

    def describe(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')} <= {limit}" for name, limit in self._limits().items())
