"""Proposing new budgets in one pull request."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from shotgate._errors import ShotgateError
from shotgate._github.api import MAX_TEXT_BYTES, Api, ApiTrouble, checking_answers
from shotgate._github.budget_changes import BudgetChange, changes_table
from shotgate._github.checkout import checked_out_commit, checkout_of
from shotgate._github.inputs import Runner

_TITLE = "Recalibrate the noise budgets"
_SETTING = "Settings > Actions > General > Allow GitHub Actions to create and approve pull requests"


def measured_branch(runner: Runner, budgets_file: Path) -> str | None:
    """The branch whose code was calibrated. None if it was other code, whose budgets no branch should get."""
    clone = checkout_of(budgets_file, runner.workspace)
    try:
        # A workflow that runs for one branch can still check out another, or a pull request.
        return runner.branch if clone is None or checked_out_commit(clone) == runner.commit else None
    except ShotgateError:
        return None


@checking_answers()
def propose(api: Api, runner: Runner, base: str, path: str, content: bytes, changes: Sequence[BudgetChange]) -> str:
    """Open or update the pull request that changes the file at `path` on the branch `base`, and return its address."""
    default = api.request("GET", "")["default_branch"]
    # One branch for each budgets file and base.
    scope = "" if (path, base) == ("budgets.json", default) else "-" + re.sub(r"[^\w-]+", "-", f"{base}-{path}")
    branch = f"shotgate/recalibrate{scope}"
    if branch in (base, default):
        raise ApiTrouble(f"`{branch}` is the branch being calibrated or the default one, and is never pushed to")
    pulls = api.request("GET", "/pulls", state="open", head=f"{runner.repository.partition('/')[0]}:{branch}")
    # An identical proposal is left alone, as a push would dismiss its reviews.
    if not pulls or api.file(path, branch) != content:
        _push(api, base, branch, path, content)
    body = (
        "Shotgate measured how far noise moves each check. A loosened budget means that a program has become "
        f"more sensitive to noise, so look at those before merging.\n\n{changes_table(changes)}"
    )
    text = {"title": _TITLE, "body": body.encode()[:MAX_TEXT_BYTES].decode(errors="ignore")}
    if pulls:
        return str(api.request("PATCH", f"/pulls/{pulls[0]['number']}", text)["html_url"])
    return str(api.request("POST", "/pulls", text | {"head": branch, "base": base})["html_url"])


def _push(api: Api, base: str, branch: str, path: str, content: bytes) -> None:
    parent = api.request("GET", f"/git/ref/heads/{quote(base)}")["object"]["sha"]
    entry = {"path": path, "mode": "100644", "type": "blob", "content": content.decode()}
    base_tree = api.request("GET", f"/git/commits/{parent}")["tree"]["sha"]
    tree = api.request("POST", "/git/trees", {"base_tree": base_tree, "tree": [entry]})["sha"]
    commit = api.request("POST", "/git/commits", {"message": _TITLE, "tree": tree, "parents": [parent]})["sha"]
    if api.find(f"/git/ref/heads/{quote(branch)}"):
        api.request("PATCH", f"/git/refs/heads/{quote(branch)}", {"sha": commit, "force": True})
    else:
        api.request("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})


def remedy(trouble: ApiTrouble, path: str) -> str:
    """What to do about a pull request that couldn't be opened."""
    if "not permitted to create" in str(trouble):
        advice = f"Turn on {_SETTING}."
    else:
        advice = "The job needs a token with `contents: write` and `pull-requests: write`."
    return f"{advice} The new {path} is in the workspace, ready to upload as an artifact."
