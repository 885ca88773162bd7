import json
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from shotgate._cli import options

_WORKFLOW_FILE = Path(".github/workflows/shotgate.yml")
_WORKFLOW = """\
name: Shotgate
on: [pull_request, merge_group]
permissions:
  contents: read
  checks: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: shotgate/action@v1
        with:
          strict: "true"
"""


@click.command("init")
@click.argument("program", required=False)
@click.option("--arg", "arguments", metavar="NAME=VALUE", multiple=True, help="An argument for the program.")
@click.option("--output", type=options.FILE, help="The suite to write.  [default: suites/NAME.yaml]")
@click.option("--workflow/--no-workflow", default=None, help=f"Also write {_WORKFLOW_FILE}.  [default: ask]")
@options.jobs
@options.needs_guppy
def command(**given: Any) -> int:
    """Write a suite from the present behaviour of PROGRAM (file.py:function or package.module:function)."""
    if not given["program"]:
        if not given["workflow"]:
            raise click.UsageError("Name a PROGRAM, or pass --workflow to write only the workflow.")
        _offer_workflow(True, "suites/")
        return 0

    from shotgate._cli.session import show_error, working
    from shotgate._commands.init import draft_suite
    from shotgate._errors import ShotgateError
    from shotgate._files import shown
    from shotgate._report.terminal import make_console, print_report
    from shotgate._suite.settings import parse_argument

    try:
        arguments = dict(map(parse_argument, given["arguments"]))
        with working(given) as workers:
            draft = draft_suite(given["program"], arguments, given["output"], workers)
        if draft.report.verdict != "pass":
            print_report(draft.report, make_console())
            raise ShotgateError("No suite was written: the program doesn't pass its own snapshot.")
        _create(draft.file, draft.text)
        for file, data in draft.other_files.items():
            file.write_bytes(data)
        click.echo(f"Wrote {shown(draft.file)}. Its values are a snapshot of today's behaviour: review them.")
        for caution in draft.cautions:
            click.echo(f"Warning: {caution}".rstrip())
        if not draft.has_mutant:
            click.echo("No gate could be deleted to make a planted mutant, so add one by hand.")
        if draft.has_dormant_branch:
            click.echo("The program has a branch that no ideal shot takes. The suite shows how `faults: 1` tests it.")
        click.echo(f"Run it with: shotgate run {shlex.quote(shown(draft.file))} --verify-mutants")
        _offer_workflow(given["workflow"], shown(draft.file))
    except ShotgateError as error:
        return show_error(error)
    except OSError as error:
        return show_error(ShotgateError(f"Can't write {error.filename}: {error.strerror}."))
    return 0


def _create(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)


def _offer_workflow(wanted: bool | None, suite: str) -> None:
    if _WORKFLOW_FILE.exists():
        click.echo(f"{_WORKFLOW_FILE} already exists, and was left alone.")
        return
    inputs = "" if suite.startswith("suites/") else f"          suites: {json.dumps(suite)}\n"
    if wanted is None and sys.stdin.isatty() and sys.stdout.isatty():
        wanted = click.confirm(f"Write {_WORKFLOW_FILE}, to gate pull requests?")
    if wanted:
        _create(_WORKFLOW_FILE, _WORKFLOW + inputs)
        click.echo(f"Wrote {_WORKFLOW_FILE}.")
    elif wanted is None:
        click.echo(
            f"\nTo gate pull requests, save this as {_WORKFLOW_FILE} (`shotgate init --workflow` does):\n\n"
            f"{_WORKFLOW}{inputs}"
        )
