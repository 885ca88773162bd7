"""The part of a report that says which edits would make a failing test pass."""

from pydantic import Field

from shotgate._report.parts import ReportPart


class Repair(ReportPart):
    """A one-place edit that makes a test pass, and breaks none that passed."""

    test: str
    file: str
    line: int
    description: str
    # In the unified format.
    diff: str


class RepairSearch(ReportPart):
    """How one failing test's repairs were looked for."""

    test: str
    tried: int = 0
    notes: list[str] = Field(default_factory=list)
