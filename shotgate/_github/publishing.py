"""Telling GitHub about a finished report. Trouble here never changes the verdict."""

from collections.abc import Iterable
from pathlib import Path

from shotgate._errors import ShotgateError
from shotgate._github.annotations import Annotation, annotate, issue, issue_all
from shotgate._github.api import MAX_TEXT_BYTES, Api, ApiTrouble
from shotgate._github.budget_changes import budget_changes, changes_table
from shotgate._github.inputs import Inputs, Runner
from shotgate._github.recalibration import propose, remedy
from shotgate._report import wording
from shotgate._report.markdown import code, render_markdown
from shotgate._report.model import Problem, Report
from shotgate._suite.budgets import Budgets, existing_budgets, line_of_key, parse_budgets

# GitHub drops a summary of over 1 MiB whole.
_SUMMARY_BYTES = 1_000_000


class Publisher:
    def __init__(self, report: Report, inputs: Inputs, runner: Runner) -> None:
        self._report, self._inputs, self._runner = report, inputs, runner
        reachable = runner.token and runner.api_url and runner.repository
        # A shard leaves the API to `merge`, which would otherwise repeat everything.
        self._api = Api(runner) if reachable and not report.shard else None
        self._folder = inputs.folder.relative_to(runner.workspace).as_posix()
        self._footer: list[str] = []

    def _say(self, message: str) -> None:
        issue(Annotation("notice", "Shotgate", message))
        self._footer.append(f"{code(message)}\n")

    def _budgets_path(self) -> str | None:
        file, workspace = self._inputs.budgets_file, self._runner.workspace
        return file.relative_to(workspace).as_posix() if file.is_relative_to(workspace) else None

    def warn_of_loosened_budgets(self) -> None:
        path, base, file = self._budgets_path(), self._runner.base_commit, self._inputs.budgets_file
        if not (self._api and base and path and self._report.command == "run" and file.is_file()):
            return
        try:
            before = self._api.file(path, base)
            changes = budget_changes(parse_budgets(before, Path(path)) if before else {}, existing_budgets(file))
        except (ApiTrouble, ShotgateError) as trouble:
            self._say(f"The budgets weren't compared with the base branch's: {trouble}")
            return
        content = file.read_bytes()
        self._report.warnings += [
            Problem(
                message=f"This pull request loosens the budget of `{change.check}` in `{change.test}`: "
                f"allow {change.movement('allow')}, detect {change.movement('detect')}.",
                help="Make sure that the program is meant to be more sensitive to noise.",
                file=self._inputs.budgets or "budgets.json",
                line=line_of_key(content, ("tests", change.test, change.check, "allow")),
            )
            for change in changes
            if change.loosened
        ]

    def propose_budgets(self, before: Budgets) -> None:
        report, path = self._report, self._budgets_path()
        if report.command != "calibrate" or report.shard:
            return
        if report.verdict != "pass":
            self._footer.append("No pull request was opened, because the suite must pass and calibrate in full.\n")
            return
        changes = budget_changes(before, existing_budgets(self._inputs.budgets_file))
        if not any(change.matters for change in changes):
            self._footer.append("No budget moved beyond its margin, so no pull request was opened.\n")
            return
        self._footer.append(f"### Changed budgets\n\n{changes_table(changes)}")
        try:
            if not (self._api and path):
                raise ApiTrouble("there is no token" if path else "the file is outside the repository")
            address = propose(self._api, self._runner, path, self._inputs.budgets_file.read_bytes(), changes)
            self._footer.append(f"The new budgets are proposed in <{address}>.\n")
        except ApiTrouble as trouble:
            hint = remedy(trouble, path or self._inputs.budgets)
            report.warnings.append(Problem.warning(f"No pull request was opened: {trouble}", hint))

    def publish(self) -> None:
        annotations = annotate(self._report, self._folder)
        published = set(self._check_run([each for each in annotations if each.path]))
        self._comment()
        if left_out := issue_all([each for each in annotations if each not in published]):
            hint = "" if self._report.shard else " With `checks: write` all are shown."
            self._say(f"{wording.plural(left_out, 'more annotation')} didn't fit the runner's limit.{hint}")
        try:
            self._append_summary()
        except OSError as error:
            self._say(f"The summary wasn't written: {error.strerror}.")

    def _append_summary(self) -> None:
        if self._runner.summary:
            footer = "\n".join(self._footer)
            with self._runner.summary.open("ab") as summary:
                room = _SUMMARY_BYTES - summary.tell() - len(footer.encode())
                summary.write(f"{render_markdown(self._report, room)}{footer}\n".encode())

    def _name(self) -> str:
        """Tells apart the uses of the action in one workflow."""
        parts = [
            self._report.command if self._report.command in ("calibrate", "mutate") else "",
            self._folder.strip("."),
        ]
        parts += [] if self._inputs.suites == ("suites",) else self._inputs.suites
        return " ".join(" ".join(["Shotgate", *parts]).split())[:100]

    def _check_run(self, annotations: list[Annotation]) -> Iterable[Annotation]:
        if self._api is None:
            return
        try:
            for batch in self._api.publish_check_run(
                self._name(),
                passed=self._report.verdict == "pass",
                title=wording.headline(self._report),
                summary=render_markdown(self._report, MAX_TEXT_BYTES),
                annotations=annotations,
            ):
                yield from batch
        except ApiTrouble as trouble:
            hint = " A check run needs `checks: write`, which forks don't get." if trouble.status == 403 else ""
            self._say(f"Falling back from a check run to workflow commands. {trouble}.{hint}")

    def _comment(self) -> None:
        if not (self._inputs.comment and self._runner.pull_number) or self._report.shard:
            return
        try:
            if self._api is None:
                raise ApiTrouble("There is no token")
            marker = f"<!-- shotgate {self._name().encode().hex()} -->"
            self._api.keep_comment(marker, render_markdown(self._report, MAX_TEXT_BYTES - len(marker)))
        except ApiTrouble as trouble:
            hint = " It needs `pull-requests: write`, which forks don't get." if trouble.status == 403 else ""
            self._say(f"The comment wasn't updated. {trouble}.{hint}")
