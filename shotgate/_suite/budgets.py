"""budgets.json: how far noise may move each check."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from shotgate._checks.validation import validated
from shotgate._checks.values import ErrorRate, NonNegative, PositiveCount, Strict
from shotgate._errors import Location, ShotgateError
from shotgate._files import read_limited, shown, write_atomically
from shotgate._suite.json_files import parse_json, require_version
from shotgate._suite.model import Assertion, SuiteTest

DEFAULT_BUDGETS = Path("budgets.json")
VERSION = 1
MAX_MEGABYTES = 64
_RESTORE = "Restore it from version control, or delete it and run `shotgate calibrate`."


class Conditions(Strict):
    """What a budget holds for. The program isn't here: catching changes to it is the gate's job."""

    assertion: str
    noise: dict[str, float]
    optimization: str
    platform: str

    @classmethod
    def of(cls, test: SuiteTest, assertion: Assertion) -> Self:
        settings = test.settings
        return cls(
            assertion=assertion.digest(),
            noise=settings.noise.model_dump() if settings.noise else {},
            optimization=settings.optimization or "default",
            platform=settings.platform or "helios",
        )

    def differences(self, other: Self) -> list[str]:
        return [name for name in type(self).model_fields if getattr(self, name) != getattr(other, name)]


class Budget(Strict):
    allow: NonNegative
    detect: NonNegative
    drift: NonNegative
    margin: NonNegative
    shots: PositiveCount
    # The chance that the true drift is above drift + margin.
    alpha: ErrorRate
    depends_on: Conditions

    @model_validator(mode="after")
    def _has_a_gap(self) -> Self:
        if self.allow >= self.detect:
            raise ShotgateError(f"allow ({self.allow:g}) must be below detect ({self.detect:g}).")
        return self


# By test, then by check.
type Budgets = dict[str, dict[str, Budget]]


class _BudgetsFile(Strict):
    version: int
    tests: Budgets


def parse_budgets(data: bytes, file: Path) -> Budgets:
    document = parse_json(data, file, help=_RESTORE)
    require_version(document, VERSION, file, help=_RESTORE)
    try:
        return validated(_BudgetsFile, document).tests
    except ShotgateError as error:
        where = "/".join(map(str, error.field))
        raise ShotgateError(
            f"{shown(file)} is damaged at {where or 'the top level'}: {error.message}",
            help=_RESTORE,
            location=Location(file, line_of_key(data, error.field)),
        ) from None


def line_of_key(data: bytes, path: tuple[Any, ...]) -> int:
    position = 0
    for key in path:
        position = max(position, data.find(json.dumps(key, ensure_ascii=False).encode() + b":", position))
    return data.count(b"\n", 0, position) + 1


def read_budgets(file: Path) -> Budgets:
    return parse_budgets(read_limited(file, MAX_MEGABYTES), file)


def format_budgets(budgets: Budgets) -> bytes:
    document = _BudgetsFile(version=VERSION, tests=budgets).model_dump()
    document["tests"] = {test: dict(sorted(checks.items())) for test, checks in sorted(document["tests"].items())}
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def existing_budgets(file: Path) -> Budgets:
    return read_budgets(file) if file.exists() else {}


def update_budgets(file: Path, fresh: Mapping[str, dict[str, Budget]]) -> None:
    """Replace these tests' budgets and keep the others."""
    try:
        write_atomically(file, format_budgets(existing_budgets(file) | dict(fresh)))
    except OSError as error:
        raise ShotgateError(f"Can't write {shown(file)}: {error.strerror}.") from None
