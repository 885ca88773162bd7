"""YAML as it was typed: every scalar stays text, and every key remembers its line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from shotgate._errors import Location, ShotgateError
from shotgate._files import read_limited

MAX_MEGABYTES = 16
MAX_DEPTH = 32
MAX_VALUES = 2_000_000

type KeyPath = Sequence[str | int]


class Unquoted(str):
    """A scalar without quotes, which may stand for a number or a bool."""


class Mapping(dict[str, Any]):
    lines: dict[str | int, int]


class List(list[Any]):
    lines: dict[str | int, int]


def line_of(value: object, path: KeyPath, default: int) -> int:
    """The line of the deepest part of `path` that exists under `value`."""
    for part in path:
        if isinstance(value, List) and part not in value.lines and part in value:
            part = value.index(part)
        if not isinstance(value, Mapping | List) or part not in value.lines:
            break
        default, value = value.lines[part], value[part]  # type: ignore[index]
    return default


def read_yaml(file: Path) -> Any:
    return parse_yaml(read_limited(file, MAX_MEGABYTES), file)


def parse_yaml(data: bytes, file: Path) -> Any:
    for number, line in enumerate(data.splitlines(), 1):
        if line.startswith((b"<<<<<<< ", b">>>>>>> ")):
            raise ShotgateError(
                "This file has merge-conflict markers.", help="Finish the merge.", location=Location(file, number)
            )
    try:
        return _Builder(file).document(data)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        location = Location(file, min(mark.line + 1, max(1, len(data.splitlines()))) if mark else 1)
        began = (
            f" It is inside something that began on line {error.context_mark.line + 1}." if error.context_mark else ""
        )
        hint = "Check the indentation, brackets and quotes."
        if "\t" in location.text():
            hint = "Indent with spaces, not tabs."
        elif "\xa0".encode() in data:
            hint = "The file holds no-break spaces, as pasted text often does. Replace them with plain ones."
        raise ShotgateError(f"This is not valid YAML: {error.problem}.{began}", help=hint, location=location) from None
    except yaml.reader.ReaderError as error:
        raise ShotgateError(
            f"This file isn't readable text: {error.reason}.",
            help="Save it as UTF-8.",
            location=Location(file, data[: error.position].count(b"\n") + 1),
        ) from None


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Builds values from the parser's events, so that limits apply before anything recurses or expands."""

    def __init__(self, file: Path) -> None:
        self._file = file
        # For each anchor: its value, how many values it expands to, and how deep it nests.
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def _error(self, event: Any, message: str, help: str) -> ShotgateError:
        return ShotgateError(message, help=help, location=Location(self._file, _line(event)))

    def document(self, data: bytes) -> Any:
        self._events = yaml.parse(data, Loader=yaml.CBaseLoader)
        document = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                if document is not None:
                    raise self._error(event, "This file holds a second YAML document.", "Keep one to a file.")
                document = value
        return document

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"`*{event.anchor}` has no anchor above it.", "Define it with `&` first.")
            value, size, height = self._anchors[event.anchor]
            self._count(event, size, depth + height)
            return value
        before, deepest, self._deepest = self._values, self._deepest, depth
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(depth + 1)
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _count(self, event: Any, values: int, depth: int) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(event, f"This nests deeper than the limit of {MAX_DEPTH} levels.", "Flatten it.")
        if self._values > MAX_VALUES:
            raise self._error(
                event,
                f"With its aliases expanded, this file holds more than the limit of {MAX_VALUES:,} values.",
                "Use fewer nested aliases, or split the file.",
            )

    def _scalar(self, event: yaml.ScalarEvent) -> str | None:
        if event.style or (event.tag or "").endswith(":str"):
            return str(event.value)
        return None if event.value in ("", "~", "null", "Null", "NULL") else Unquoted(event.value)

    def _list(self, depth: int) -> List:
        items = List()
        items.lines = {}
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            items.lines[len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        mapping.lines = {}
        merged: list[Mapping] = []
        for event in self._events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            key, value = self._value(event, depth), self._value(next(self._events), depth)
            if not isinstance(key, str):
                raise self._error(event, "A key must be text.", "Put it in quotes.")
            if key == "<<" and isinstance(key, Unquoted):
                merged += value if isinstance(value, List) else [value]
                if not all(isinstance(source, Mapping) for source in merged):
                    raise self._error(event, "`<<` can merge only mappings.", "Point it at a mapping's anchor.")
            elif key in mapping:
                first = mapping.lines[key]
                raise self._error(event, f"Duplicate key `{key}`; it is also on line {first}.", "Keep one.")
            else:
                mapping[str(key)], mapping.lines[str(key)] = value, _line(event)
        for source in merged:
            for key in [key for key in source if key not in mapping]:
                mapping[key], mapping.lines[key] = source[key], source.lines[key]
        return mapping
