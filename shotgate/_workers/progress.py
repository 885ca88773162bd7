"""What the workers tell whoever is waiting."""

from typing import NamedTuple, Protocol


class Status(NamedTuple):
    """Where a phase stands. Its `total` of tasks is known from its start."""

    phase: str
    done: int
    total: int
    # The test that has been running longest, and its shots so far.
    test: str = ""
    shots: int = 0
    seconds_left: float | None = None

    def __str__(self) -> str:
        parts = [f"{self.phase}: {self.done:,} of {self.total:,} done"]
        if self.test:
            parts.append(f"on {self.test}" + (f" at {self.shots:,} shots" if self.shots else ""))
        if self.seconds_left is not None:
            parts.append(f"up to about {self.seconds_left:,.0f} s left")
        return ", ".join(parts)


class Progress(Protocol):
    """Receives news of a run while its tasks are under way."""

    def advance(self, status: Status) -> None:
        """Show where the phase stands."""

    def say(self, message: str) -> None:
        """Show a message to whoever is waiting."""

    def finished(self, phase: str, result: object) -> None:
        """Take note of a task's result, which an interrupt would otherwise lose."""
