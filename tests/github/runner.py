"""What GitHub's runner gives a step, and how it reads what the step leaves."""

import json
import re
from dataclasses import dataclass

import yaml

from tests.support import ROOT

PULL_REQUEST = {"pull_request": {"number": 7, "head": {"sha": "head"}, "base": {"sha": "base"}}}
# Python's arguments as the image gives them, with the entry in this repository.
_STARTED = json.loads(re.search(r"^ENTRYPOINT (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1])
ENTRYPOINT = [*_STARTED[1:-1], str(ROOT / "entrypoint.py")]


def prepare_step(folder, seen_as, workspace, event=None, **inputs):
    """Creates the step's files in `folder`, which the step will see at `seen_as`, and returns its environment."""
    folder.mkdir(exist_ok=True)
    for name, content in {"summary": "", "output": "", "event": json.dumps(event or {})}.items():
        (folder / name).write_text(content)
    declared = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    # These two default to expressions, which the runner evaluates.
    inputs = {"token": "", "matrix": "null"} | {name.replace("_", "-"): str(value) for name, value in inputs.items()}
    assert inputs.keys() <= declared.keys()
    return {
        **{f"INPUT_{name.upper()}": inputs.get(name, spec.get("default", "")) for name, spec in declared.items()},
        **{"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(workspace), "GITHUB_REPOSITORY": "lab/circuits"},
        **{"GITHUB_SHA": "merge", "GITHUB_REF": "refs/pull/7/merge" if event else "refs/heads/main"},
        "GITHUB_STEP_SUMMARY": f"{seen_as}/summary",
        "GITHUB_OUTPUT": f"{seen_as}/output",
        "GITHUB_EVENT_PATH": f"{seen_as}/event",
    }


@dataclass
class Step:
    code: int
    log: str
    summary: str
    outputs: dict

    @classmethod
    def read(cls, folder, code, log):
        outputs = re.findall(r"^(.+)<<(.+)\n(.*)\n\2$", (folder / "output").read_text(), re.MULTILINE)
        return cls(code, log, (folder / "summary").read_text(), {name: value for name, _, value in outputs})

    @property
    def commands(self):
        """Those that the runner would honour: name, properties and message."""
        found, resume = [], None
        for line in re.split(r"[\r\n]", self.log):
            if resume:
                resume = None if line == resume else resume
            elif match := re.fullmatch(r"\s*::([\w-]+)(?: (.*?))?::(.*)", line):
                if match[1] == "stop-commands":
                    resume = f"::{match[3]}::"
                else:
                    found.append(
                        (match[1], dict(pair.split("=", 1) for pair in (match[2] or "").split(",") if pair), match[3])
                    )
            elif "##[" in line:
                found.append(("legacy", {}, line))
        return found

    def annotated(self, level):
        return [f"{where.get('file')}:{where.get('line')}" for name, where, _ in self.commands if name == level]
