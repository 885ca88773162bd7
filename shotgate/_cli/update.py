"""`shotgate update`."""

from typing import Any

import click

from shotgate._cli import options

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("update")
@click.option("--check", is_flag=True, help="Only print the diff, and exit with 1 if there is one.")
@options.paths
@options.keyword
@options.jobs
@options.needs_guppy
def command(**given: Any) -> int:
    """Rewrite the `expected` and `equals` of failing checks at PATH to what the programs give now."""
    from shotgate._cli.session import show_error, working
    from shotgate._commands.update import plan_update
    from shotgate._engine.planning import DEFAULT_PATHS, Selection
    from shotgate._errors import ShotgateError
    from shotgate._report.terminal import make_console, print_problems
    from shotgate._report.wording import plural, printable

    try:
        with working(given) as workers:
            update = plan_update(Selection(given["paths"] or DEFAULT_PATHS, given["keyword"]), workers)
        if not given["check"]:
            update.write()
    except ShotgateError as error:
        return show_error(error)
    for line in update.diff():
        click.secho(printable(line), fg=_COLOURS.get(line[:1]))
    print_problems(make_console(), update.errors, update.left)
    if update.errors:
        click.echo("\nNothing was written. Mend the errors, or select other tests with -k.")
        return 2
    done = f"{'Would update' if given['check'] else 'Updated'} {plural(len(update.rewritten), 'check')}"
    left = f", and left {len(update.left):,} failing" if update.left else ""
    lines = [*update.notes, f"{done if update.rewritten else 'Nothing to update'}{left}."]
    if not update.rewritten and not update.left:
        lines.append("The ideal pass has no failure. To accept a change under noise, run `shotgate calibrate`.")
    if any(assertion.check.has_budget for _, assertion in update.rewritten):
        lines.append("A budget holds for the old value only, so run `shotgate calibrate` if you keep budgets.")
    click.echo(("\n" if update.after or update.left else "") + printable("\n".join(lines)))
    return int(given["check"] and bool(update.after))
