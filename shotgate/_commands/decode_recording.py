"""Giving shots that were recorded elsewhere the tags of their test's decoder."""

import functools
from collections import Counter
from collections.abc import Collection

from shotgate._backends.outcomes.possible_reports import made_up_traces
from shotgate._budgets.contents import with_contents
from shotgate._engine.evaluating import Pass
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.tasks import task_for
from shotgate._errors import ShotgateError
from shotgate._model.basis import Basis
from shotgate._model.experiment import Experiment, NeedOutcomes
from shotgate._model.outcomes import BIT, NUMBER, Field, Shot, make_shot
from shotgate._model.program import Program
from shotgate._reading.decoding import decoded_weights
from shotgate._sources.guppy.warming import warm_up
from shotgate._suite.model import SuiteTest
from shotgate._workers.pool import Workers


def decoded_recording(
    test: SuiteTest, shots: Counter[Shot], bases: Collection[Basis], workers: Workers
) -> tuple[SuiteTest, dict[Basis, Counter[Shot]]]:
    """Return the test with its decoder's digest, which its budgets are checked against, and the shots with that
    decoder's tags, for each of `bases`.
    """
    warm_up()
    [found] = workers.map("Decoding", [task_for(test, functools.partial(_decoded_in_bases, test, shots, bases))])
    if isinstance(found, ShotgateError):
        raise test.locate(found)
    return with_contents([Build(test=test)], workers)[0].test, found


def _decoded_in_bases(test: SuiteTest, shots: Counter[Shot], bases: Collection[Basis]) -> dict[Basis, Counter[Shot]]:
    job = Pass(build=Build(test=test).including(map(ProgramKey, bases)), assertions=())
    # Sinter's decoders are built from the circuit, and its detectors differ from one basis to another.
    return {basis: _decoded(job.experiment(NeedOutcomes(basis=basis)), shots) for basis in bases}


def _decoded(experiment: Experiment, shots: Counter[Shot]) -> Counter[Shot]:
    decoder = experiment.decoder
    assert decoder is not None
    if decoder.reads(tags := {tag for shot in shots for tag, _ in shot.fields}) is None:
        raise decoder.lacking(tags)
    return Counter(decoded_weights(_typed_as(experiment.program, shots), decoder))


def _typed_as(program: Program, shots: Counter[Shot]) -> Counter[Shot]:
    """Results don't tell a bool from a number that is 0 or 1, and NumPy adds the two differently."""
    traces = made_up_traces(program)
    numeric = {tag for trace in traces for tag, field in trace.shot.fields if NUMBER in field.kinds}

    def typed(tag: str, field: Field) -> tuple[str, Field]:
        is_mistaken = tag in numeric and set(field.kinds) == {BIT}
        return make_shot([(tag, list(map(int, field.atoms)))]).fields[0] if is_mistaken else (tag, field)

    return Counter(
        {shot._replace(fields=tuple(typed(*field) for field in shot.fields)): n for shot, n in shots.items()}
    )
