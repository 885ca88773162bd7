"""Collects suite files. Every pytest run imports this, so it loads nothing until it meets a suite."""

import contextlib
import re
from pathlib import Path

import pytest

_TESTS_KEY = re.compile(rb"^(\xef\xbb\xbf)?[\"']?tests[\"']?\s*:", re.MULTILINE)
# A `program` that is a YAML alias or names a function or a circuit, or else one of the commonest types of assertion.
_PROGRAM_KEY = re.compile(
    rb"\bprogram[\"']?\s*:\s*(\*\w|.*(\w:\w|\.(py|ipynb)\s*:|\.(?i:qasm|hugr|ll|bc)\b))"
    rb"|\btype[\"']?\s*:\W*(distribution_tvd|allowed_states|state_probability)"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("shotgate_suites", "Folders that hold Shotgate suites.", type="paths", default=None)
    parser.getgroup("shotgate").addoption(
        "--shotgate-budgets", metavar="FILE", type=Path, help="Also run each check's noisy pass, against these budgets."
    )
    parser.getgroup("shotgate").addoption("--shotgate-strict", action="store_true", help="Fail on any weak test.")
    parser.getgroup("shotgate").addoption("--shotgate-fresh", action="store_true", help="Ignore cached evidence.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("shotgate_fresh"):
        from shotgate._workers.freshness import fresh_evidence

        (stack := contextlib.ExitStack()).enter_context(fresh_evidence(True))
        config.add_cleanup(stack.close)
    if config.getoption("shotgate_strict"):
        from shotgate._gate import STRICT_GATES

        token = STRICT_GATES.set(True)
        config.add_cleanup(lambda: STRICT_GATES.reset(token))


def _is_suite(file: Path, config: pytest.Config) -> bool:
    """Whether pytest should collect this file as a Shotgate suite."""
    if file.suffix.lower() not in (".yaml", ".yml", ".py"):
        return False
    declared = config.getini("shotgate_suites")
    inside = any(file.is_relative_to(folder) for folder in declared or [config.rootpath / "suites"])
    if file.suffix == ".py":
        if not inside or b"shotgate" not in file.read_bytes():
            return False
        from shotgate._suite.discovery import is_python_suite

        return is_python_suite(file)
    if declared:
        return inside
    # Other tools keep YAML in `suites` too, so unless a folder is declared the content decides.
    text = file.read_bytes().replace(b"\0", b"").removeprefix(b"\xff\xfe")
    return bool(_PROGRAM_KEY.search(text) and b"assertions" in text and (inside or _TESTS_KEY.search(text)))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not _is_suite(file_path, parent.config):
        return None
    from shotgate._pytest.items import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)
