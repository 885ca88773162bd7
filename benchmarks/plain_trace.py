"""The least that any check of a wide program must do: import it, build it and trace one shot.

python -m benchmarks.plain_trace FILE WIDTH ARGUMENTS_AS_JSON FACTORY...
"""

import json
import runpy
import sys

from guppylang import guppy
from guppylang.std.builtins import output
from guppylang.std.quantum import collect_measurements, measure_array
from selene_sim import Coinflip, build
from selene_sim.event_hooks import CircuitExtractor


def measuring(program):
    @guppy
    def entry() -> None:
        output("bits", collect_measurements(measure_array(program())))

    return entry


def traced(program, width: int) -> int:
    returns_qubits = program.wrapped.python_func.__annotations__["return"] is not None
    instance = build((measuring(program) if returns_qubits else program).compile())
    list(instance.run(Coinflip(), n_qubits=width, event_hook=(extractor := CircuitExtractor())))
    return len(extractor.shots[0].get_optimiser_output())


if __name__ == "__main__":
    file, width, arguments, *factories = sys.argv[1:]
    module = runpy.run_path(file)
    print(sum(traced(module[name](**json.loads(arguments)), int(width)) for name in factories))
