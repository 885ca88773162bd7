"""A pytest plugin that logs what each test does, and runs chosen tests in a chosen order.

Each event is appended to the log at once, so a forked worker that ends in `os._exit` loses nothing.
"""

import json
import os
import sys
from pathlib import Path
from types import CodeType

import pytest

from scripts.planting.bugs import FOLDERS

_PREFIXES = tuple(str(Path.cwd() / folder) + os.sep for folder in FOLDERS)
_log = os.open(os.environ["PLANTING_LOG"], os.O_WRONLY | os.O_APPEND)
_order = os.environ.get("PLANTING_ORDER")


def _write(*event: object) -> None:
    os.write(_log, json.dumps(event).encode() + b"\n")


def _on_line(code: CodeType, line: int) -> object:
    if code.co_filename.startswith(_PREFIXES):
        _write("line", code.co_filename, line)
    return sys.monitoring.DISABLE


def pytest_collection_finish() -> None:
    if not _order:
        tool = sys.monitoring.COVERAGE_ID
        sys.monitoring.use_tool_id(tool, "planting")
        sys.monitoring.register_callback(tool, sys.monitoring.events.LINE, _on_line)
        sys.monitoring.set_events(tool, sys.monitoring.events.LINE)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if _order:
        by_name = {item.nodeid: item for item in items}
        items[:] = [by_name[name] for name in json.loads(Path(_order).read_text()) if name in by_name]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        _write("failed", report.nodeid)


def pytest_runtest_logstart(nodeid: str) -> None:
    _write("start", nodeid)
    sys.monitoring.restart_events()


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed:
        _write("failed", report.nodeid)
    elif report.when == "call" and report.passed:
        _write("passed", report.nodeid, report.duration)
