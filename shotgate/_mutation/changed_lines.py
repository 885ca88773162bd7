"""Which lines differ from a git revision."""

import re
import subprocess
from pathlib import Path

from shotgate._errors import ShotgateError


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise ShotgateError(f"--diff needs git: {error.strerror}.") from None
    if done.returncode:
        raise ShotgateError(
            f"git couldn't compare with the base: {done.stderr.strip() or 'it shares no history with HEAD'}.",
            help="Name a revision that has been fetched. In a workflow, check out with `fetch-depth: 0`.",
        )
    return done.stdout


def fork_point(base: str) -> str:
    """Where this branch left `base`, so that later work on `base` doesn't count as changed."""
    return _git(Path.cwd(), "merge-base", "--end-of-options", base, "HEAD").strip()


def changed_lines(file: Path, commit: str) -> set[int]:
    file = file.resolve()
    if not _git(file.parent, "ls-files", "--", file.name):
        return set(range(1, file.read_bytes().count(b"\n") + 2))
    diff = _git(file.parent, "diff", "--unified=0", "--no-color", "--no-ext-diff", commit, "--", file.name)
    hunks = re.findall(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", diff, re.MULTILINE)
    return {line for start, count in hunks for line in range(int(start), int(start) + int(count or 1))}
