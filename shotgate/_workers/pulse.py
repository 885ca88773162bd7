"""How far a task has come, in memory that its worker shares with the parent, so that telling costs nothing."""

import contextlib
import mmap
import time
from collections.abc import Iterator

_SHOTS, _EXPECTED, _FIRST_SHOT_AT, _WAITING_SINCE = range(4)
# A shot that has taken this many times as long as the others did, on average, isn't merely slow.
_STUCK = 20
_LONGEST_ACTIVITY = 300


class Pulse:
    """The shots of one worker's task."""

    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, 32)).cast("d")
        self._activity = mmap.mmap(-1, _LONGEST_ACTIVITY)

    def clear(self) -> None:
        """Start another task."""
        for cell in range(len(self._cells)):
            self._cells[cell] = 0.0

    @property
    def shots(self) -> int:
        """How many have ended."""
        return int(self._cells[_SHOTS])

    def count(self, shots: int) -> None:
        """This many more have ended."""
        self._cells[_SHOTS] += shots

    def expect(self, shots: int) -> None:
        """At most this many more are wanted."""
        self._cells[_FIRST_SHOT_AT] = self._cells[_FIRST_SHOT_AT] or time.monotonic()
        self._cells[_EXPECTED] = self.shots + shots

    def await_shot(self, *, waiting: bool) -> None:
        """The task has begun to wait for one shot of the emulator's, or has stopped."""
        self._cells[_WAITING_SINCE] = time.monotonic() if waiting else 0.0

    @property
    def activity(self) -> str:
        """What the task last said that it was `doing`, if it hasn't finished that."""
        return self._activity[:].rstrip(b"\0").decode(errors="replace")

    @contextlib.contextmanager
    def doing(self, activity: str) -> Iterator[None]:
        """If time runs out inside, this is named as what was running."""
        before = self._activity[:]
        self._activity[:] = activity.encode()[:_LONGEST_ACTIVITY].ljust(_LONGEST_ACTIVITY, b"\0")
        try:
            yield
        finally:
            self._activity[:] = before

    def seconds_left(self) -> float | None:
        """How long the shots that are still expected would take, at the pace so far."""
        if not 0 < self.shots < self._cells[_EXPECTED]:
            return None
        return (time.monotonic() - self._cells[_FIRST_SHOT_AT]) / self.shots * (self._cells[_EXPECTED] - self.shots)

    def stuck_for(self, seconds: float) -> float:
        """In a task that has run this long: the time that one shot has taken, if it seems never to end. Else 0."""
        waited = time.monotonic() - since if (since := self._cells[_WAITING_SINCE]) else 0.0
        usual = (seconds - waited) / self.shots if self.shots else 0.0
        return waited if waited > max(seconds / 4, _STUCK * usual) else 0.0
