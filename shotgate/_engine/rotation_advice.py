"""Telling the user what a basis left in Z, and which line measures a qubit that can't be rotated."""

from collections.abc import Sequence
from dataclasses import replace

from shotgate._engine.decoded_tags import basis_before_decoding, tags_before_decoding
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import ProgramKey
from shotgate._errors import ShotgateError, UncertainReadout
from shotgate._lifting.tracing import tracer_for
from shotgate._model.basis import Basis, basis_label
from shotgate._model.experiment import Experiment, Need
from shotgate._model.lines import at_stack, no_lines, own_line, why_no_line
from shotgate._model.outcomes import natural_order, qubit_tags
from shotgate._report.model import Problem
from shotgate._selene.reuse import remembered
from shotgate._suite.model import Assertion


def left_in_z(experiment: Experiment, basis: Basis, tags: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """For a basis that is written with no tags, return which of `tags` it leaves in Z, and the same basis written by
    tag.
    """
    if basis.is_z or basis.by_tag:
        return [], {}
    if (count := experiment.program.returned) is not None:
        letters = dict(zip(qubit_tags(count), basis.for_returned(count), strict=True))
        own = [tag for tag in tags if tag not in letters and tag not in basis.given]
        return own, {tag: letter for tag, letter in letters.items() if letter != "Z"}

    def found() -> tuple[list[str], dict[str, str]]:
        readout = tracer_for(experiment).readout
        assert readout is not None
        return readout.tags_left_in_z(), readout.by_tag()

    unrotated, by_tag = remembered(found, "tags left in Z", experiment.undecoded)
    return [tag for tag in unrotated if tag in tags], by_tag


def basis_warning(job: Pass, assertion: Assertion, need: Need, tags: Sequence[str]) -> Problem | None:
    """The warning for a check whose basis may not do what it seems to. If that could hide a bug, the test is weak."""
    if need.basis.is_z:
        return None

    def located(message: str, hint: str) -> ShotgateError:
        return job.test.locate(ShotgateError(message, help=hint, field=("basis",)), assertion)

    tags = tags_before_decoding(job.build, key := ProgramKey.of(need), tags)
    unrotated, mapping = left_in_z(job.experiment(need), basis_before_decoding(job.build, key), tags)
    returned = [tag for tag in tags if tag in qubit_tags(job.build.program(key).returned or 0)]
    if len(set(need.basis.letters)) > 1 and returned != sorted(returned, key=natural_order):
        message = (
            f"The letters of `{need.basis.label}` go to the qubits in the order returned, and not that of `outputs`."
        )
        return Problem.of(located(message, f"If that is meant, write `basis: {basis_label(mapping)}`."), job.test.name)
    if not unrotated:
        return None
    names = ", ".join(f"`{tag}`" for tag in unrotated)
    stays = f"`basis: {need.basis.label}`, {names} {'stays' if len(unrotated) == 1 else 'stay'} in Z"
    hint = f"Write `basis: {basis_label(mapping)}`." if mapping else "Give the basis by tag, like {q: X}."
    if job.build.program(key).returned is not None:
        message = f"With {stays}, as a basis with no tags turns only the qubits that the program returns."
        return Problem.of(located(message, hint), job.test.name)
    message = (
        f"with {stays}, as the program acts on that measurement. "
        "If a change stopped it doing so, it would be rotated, and the bug might pass."
    )
    return Problem.weakness(located(message, hint), job.test.name)


def with_measuring_line(job: Pass, need: Need, refusal: UncertainReadout) -> None:
    """Give the refusal the measurement's line and callers, or the reason that it has none."""
    try:
        experiment = replace(job.experiment(need), program=job.build.lined(ProgramKey.of(need)))
        if reason := experiment.program.without_lines:
            raise no_lines(reason)
        # Optimised operations carry no line, so this meets the refusal again on a build that has lines.
        tracer_for(experiment)
        raise no_lines("only an unoptimised build has lines, and that wasn't refused in the same way")
    except UncertainReadout as again:
        refusal.location = again.location or own_line(again.stack or ())
        if again.stack is not None and len(again.stack) != 1:
            refusal.detail = f"The measurement is{at_stack(again.stack)}."
    except ShotgateError as error:
        refusal.detail = why_no_line(error)
