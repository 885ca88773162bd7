"""Writing a test's program out for other tools."""

import functools

from shotgate._authoring.saved_circuits import saved_circuit
from shotgate._checks.values import suggestion
from shotgate._engine.planning import Plan
from shotgate._engine.programs import Build, ProgramKey
from shotgate._engine.tasks import task_for
from shotgate._errors import ShotgateError
from shotgate._model.state_questions import NeedRegisters
from shotgate._sources.guppy.warming import warm_up
from shotgate._suite.model import SuiteTest
from shotgate._workers.pool import Workers


def export_qasm(plan: Plan, name: str, workers: Workers) -> str:
    """The native circuit of the test's program, as OpenQASM 2. Raises if anything may steer it."""
    if name not in plan.known:
        if plan.errors and not plan.known:
            raise ShotgateError(plan.errors[0].message, help=plan.errors[0].help)
        raise ShotgateError(f"There is no test `{name}`.", help=suggestion(name, plan.known, "tests"))
    test = plan.known[name]
    warm_up()
    [found] = workers.map("Tracing", [task_for(test, functools.partial(_text, test))])
    if isinstance(found, ShotgateError):
        raise test.locate(found)
    return found


def _text(test: SuiteTest) -> str:
    build = Build(test=test).including([key := ProgramKey.of(NeedRegisters())])
    if reason := build.program(key).binary.traits.why_not_straight:
        message = f"The program isn't proved to be one fixed circuit: {reason}."
        raise ShotgateError(message, help="Only such a program can be exported.")
    return saved_circuit(build).text
