"""Reading a recording whose strings have bit 0 on the right."""

from collections import Counter
from dataclasses import replace

from shotgate._model.outcomes import is_bit_string
from shotgate._recordings.reading import Recording


def has_strings(recording: Recording) -> bool:
    """Whether its bits are in strings. Any others have their indices."""
    return not recording.tagged


def with_strings_reversed(recording: Recording) -> Recording:
    """With each register's string read from its right. Spaces part the registers, which keep their order."""

    def turned(key: str) -> str:
        return " ".join(word[::-1] for word in key.split(" ")) if is_bit_string(key) else key

    def counted(counts: Counter[str]) -> Counter[str]:
        return Counter({turned(key): count for key, count in counts.items()})

    return replace(
        recording,
        counts=counted(recording.counts),
        lines={turned(key): line for key, line in recording.lines.items()},
        registers={name: counted(counts) for name, counts in recording.registers.items()},
    )
