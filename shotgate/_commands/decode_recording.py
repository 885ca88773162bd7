"""Giving shots that were recorded elsewhere the tags of their test's decoder."""

import functools
from collections import Counter

from shotgate._budgets.contents import with_contents
from shotgate._engine.decoders import decoder_for
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.tasks import task_for
from shotgate._errors import ShotgateError
from shotgate._model.basis import Basis
from shotgate._model.decoding import Decoder
from shotgate._model.experiment import Experiment
from shotgate._model.outcomes import Shot
from shotgate._model.subject import Specification
from shotgate._reading.decoding import decoded_weights
from shotgate._sources.decoders import function_decoder
from shotgate._sources.guppy.warming import warm_up
from shotgate._suite.model import SuiteTest
from shotgate._workers.pool import Workers


def decoded_recording(test: SuiteTest, shots: Counter[Shot], workers: Workers) -> tuple[SuiteTest, Counter[Shot]]:
    """The test, knowing its decoder as its budgets must; and the shots with that decoder's tags."""
    warm_up()
    [found] = workers.map("Decoding", [task_for(test, functools.partial(_decoded, test, shots))])
    if isinstance(found, ShotgateError):
        raise test.locate(found)
    return with_contents([Build(test=test)], workers)[0].test, found


def _decoded(test: SuiteTest, shots: Counter[Shot]) -> Counter[Shot]:
    decoder: Decoder | None
    if isinstance(test.settings.decode, Specification):
        decoder = function_decoder(test.settings.decode, test)
    else:
        build = Build(test=test).including([key := ProgramKey(Basis())])
        decoder = decoder_for(build, key, Experiment(program=build.program(key)))
    assert decoder is not None
    if decoder.reads(tags := {tag for shot in shots for tag, _ in shot.fields}) is None:
        raise decoder.lacking(tags)
    return Counter(decoded_weights(shots, decoder))
