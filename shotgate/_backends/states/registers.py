"""The backend that says which registers a program has."""

from shotgate._backends.base import Backend
from shotgate._model.evidence import Evidence
from shotgate._model.experiment import Experiment, Need
from shotgate._model.state_questions import NeedRegisters, Registers


class CompiledRegisters(Backend):
    """Compiling has already found them."""

    exact = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return isinstance(need, NeedRegisters)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        return Registers(registers=experiment.program.registers, identity=experiment.program.identity)
