"""Whichever part of publishing breaks, the action delivers the rest, says so, and keeps its verdict."""

import pytest

from shotgate._github import action, annotations, publishing
from shotgate._github.api import Api
from shotgate._github.publishing import Publisher
from shotgate._report.model import Problem, Report
from shotgate._report.renderings import RENDERINGS
from tests.github.runner import Step
from tests.report.samples import check

# Where to plant the fault, and what may be lost to it.
FAULTS = {
    "json": (RENDERINGS, "json", {"report"}),
    "junit": (RENDERINGS, "junit", {"junit"}),
    "html": (RENDERINGS, "html", {"html"}),
    "outputs": (action.core, "set_output", {"verdict", "shots", "report", "junit", "html"}),
    "markdown": (publishing, "render_markdown", {"details"}),
    "annotations": (publishing, "annotate", {"annotation", "command"}),
    "commands": (annotations, "issue_command", {"command"}),
    "check run": (Api, "publish_check_run", {"check run"}),
    "comment": (Api, "keep_comment", {"comment"}),
    "summary": (Publisher, "_append_summary", {"summary", "details"}),
    "loosened budgets": (Publisher, "warn_of_loosened_budgets", set()),
    "proposed budgets": (Publisher, "propose_budgets", set()),
}


def broken(*_, **__):
    raise ZeroDivisionError("a planted fault\n::error::forged")


@pytest.mark.parametrize("verdict", ["pass", "fail"])
@pytest.mark.parametrize("fault", FAULTS)
def test_one_failure_costs_nothing_else(project, tmp_path, github, environment, monkeypatch, capsys, fault, verdict):
    warnings = [Problem(message="At a line.", file="s.yaml", line=1), Problem(message="At no line.")]
    report = Report(checks=[check("the-test", verdict)], warnings=warnings)
    environ = environment(comment="true")
    monkeypatch.setenv("GITHUB_OUTPUT", environ["GITHUB_OUTPUT"])
    monkeypatch.setattr(action, "run_engine", lambda *_: report)
    owner, name, lost = FAULTS[fault]
    (monkeypatch.setitem if owner is RENDERINGS else monkeypatch.setattr)(owner, name, broken)

    step = Step.read(tmp_path / "step", action.run_action(environ), capsys.readouterr().out)

    conclusion = "success" if verdict == "pass" else "failure"
    annotated = [each["message"] for run in github.check_runs for each in run["annotations"]]
    annotated += [message for _, _, message in step.commands]
    delivered = {
        "verdict": step.outputs.get("verdict") == verdict,
        "shots": "shots" in step.outputs,
        **{name: name in step.outputs for name in ("report", "junit", "html")},
        "summary": verdict in step.summary.partition("\n")[0].lower(),
        "details": "the-test" in step.summary,
        "check run": [run["conclusion"] for run in github.check_runs] == [conclusion],
        "comment": [verdict in each["body"].splitlines()[1].lower() for each in github.comments] == [True],
        "annotation": "At a line." in annotated,
        "command": "At no line." in annotated,
    }
    assert {name for name, arrived in delivered.items() if not arrived} == lost
    assert len(list((project.folder / "shotgate-report").iterdir())) == 3 - (owner is RENDERINGS)
    assert step.code == (verdict == "fail")
    assert "a planted fault" in (step.log if fault == "summary" else step.summary)
    assert "forged" not in annotated
