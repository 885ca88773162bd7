"""The one trace of a program that nothing steers."""

import math

from shotgate._errors import CannotFollow, ShotgateError
from shotgate._model.experiment import Experiment
from shotgate._selene.failures import is_fatal
from shotgate._selene.replaying import MAX_OPERATIONS, Script, Trace, replayer_for


def only_trace(experiment: Experiment) -> Trace:
    """The trace that speaks for every shot. Raises CannotFollow if there is none, and the panic if it panics."""
    program = experiment.program
    if reason := program.binary.traits.why_not_straight:
        raise CannotFollow(f"The program isn't one fixed circuit, because {reason}.")
    return drawn_trace(experiment, 0)


def drawn_trace(experiment: Experiment, shot_number: int) -> Trace:
    """The trace of this shot, whatever its results, for a program that no result steers."""
    [trace] = replayer_for(experiment.program).run([Script(b"", shot_number)])
    if not trace.followed:
        raise CannotFollow(f"A shot of the program doesn't end within {MAX_OPERATIONS:,} operations.")
    if trace.failure and is_fatal(trace.failure, counts_panics=experiment.counts_panics):
        raise trace.failure.error(experiment.program)
    if not all(math.isfinite(sum(each.angles)) for each in trace.circuit.gates):
        raise ShotgateError("A gate's angle isn't a number.", help="Look for a division by zero.")
    return trace
