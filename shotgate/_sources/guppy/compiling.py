"""The source for programs named in Python: a Guppy function, package, emulator or pytket circuit, or its factory."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from guppylang.defs import GuppyDefinition, GuppyFunctionDefinition
from guppylang.emulator import EmulatorBuilder, EmulatorInstance
from guppylang.optimizer import OptimizationLevel, OptimizerInstance
from hugr.package import Package, PackagePointer
from pytket.circuit import Circuit
from selene_sim.backends import IdealErrorModel, Quest, Stim

from shotgate._errors import ShotgateError
from shotgate._model.noise import NoiseModel
from shotgate._model.program import Program
from shotgate._selene.building import adopt
from shotgate._selene.sampling import error_model
from shotgate._selene.upstream import bitcode
from shotgate._sources.base import Alteration, Compiled, Request
from shotgate._sources.circuits.from_pytket import listing_of
from shotgate._sources.circuits.listing import Listing
from shotgate._sources.circuits.to_guppy import guppy_function
from shotgate._sources.guppy import upstream
from shotgate._sources.guppy.discards import reset_before_discards
from shotgate._sources.guppy.entries import entry_for
from shotgate._sources.guppy.harness import GuppyFunction
from shotgate._sources.guppy.loading import call_factory, definition_site, loaded
from shotgate._sources.guppy.reach import Reach
from shotgate._sources.packages import from_package, from_users_package


def compile_program(request: Request) -> Compiled:
    """Import the user's file, call any factory with the test's `args`, and compile what it gives."""
    # Asked first, as it imports the user's files too, and one import can't be inside another.
    wanted = request.wanted_elsewhere() if request.settings.args else ()
    request = replace(request, wanted_elsewhere=lambda: wanted)
    with loaded(request.ref, request.alteration.texts) as (root, imported), _rewritten(root, request.alteration):
        program, arguments = root, dict(request.settings.args)
        if callable(root) and not isinstance(root, GuppyDefinition):
            program, arguments = call_factory(root, arguments)
        location = definition_site(program) or definition_site(root)
        compiled = _compile_any(program, arguments, request)
        if request.with_lines and request.ref.live is not None:
            # Nothing was imported, so only the code itself shows which files it is in.
            imported = list(dict.fromkeys(function.file for function in Reach(root).functions))
    return replace(compiled, build=lambda: replace(compiled.build(), location=location, sources=tuple(imported)))


@contextlib.contextmanager
def _rewritten(root: object, alteration: Alteration) -> Iterator[None]:
    if (rewrite := alteration.rewrite) is None:
        yield
        return
    reach = Reach(root)
    with reach.replaced({function: tree for function in reach.functions if (tree := rewrite(function))}):
        yield


def _compile_any(program: object, arguments: dict[str, Any], request: Request) -> Compiled:
    if isinstance(program, GuppyFunctionDefinition):
        return _from_function(program, arguments, request)
    if isinstance(program, OptimizerInstance):
        return _from_function(program.definition, arguments, request, program)
    if isinstance(program, EmulatorInstance):
        return _from_emulator(program, arguments, request)
    if isinstance(program, Circuit):
        symbols = set(map(str, program.free_symbols()))
        others = {name: value for name, value in arguments.items() if name not in symbols}
        return compile_circuit(listing_of(program, request.settings.args), others, request)
    if isinstance(program, PackagePointer):
        program = program.package
    if not isinstance(program, Package):
        raise ShotgateError(
            f"The program is a `{type(program).__name__}`, which Shotgate can't run.",
            help="Name a @guppy function, a pytket circuit, a package or an emulator, or a function that returns one.",
            field=("program",),
        )
    _check_arguments((), {name: arguments[name] for name in arguments.keys() - set(request.wanted_elsewhere())})
    return from_users_package(program, request)


def compile_circuit(listing: Listing, arguments: dict[str, Any], request: Request) -> Compiled:
    """Compile a circuit as Guppy. `arguments` are the test's `args` that nothing has taken yet."""
    if request.form == "controlled":
        raise ShotgateError(
            "A circuit runs up to a global phase, which `controlled` would make visible.",
            help="Put the control in the circuit, and compare that.",
            field=("controlled",),
        )
    function, lines = guppy_function(listing)
    compiled = _from_function(function, arguments, request)
    return replace(compiled, build=lambda: replace(compiled.build(), statement_lines=lines))


def _level_of(passes: Sequence[object]) -> str:
    """The name of the optimisation level that is these passes, or `custom`."""
    return next((level.value for level in OptimizationLevel if repr(level.passes()) == repr(list(passes))), "custom")


def _overridden(key: str, ours: str | None, theirs: str | None) -> Iterator[ShotgateError]:
    if ours and theirs and ours != theirs:
        message = f"The program asks for the {key} `{theirs}`, and the suite's `{key}: {ours}` replaces that."
        yield ShotgateError(message, help="Remove one of them.", field=(key,))


def _from_function(
    function: GuppyFunction, arguments: dict[str, Any], request: Request, own: OptimizerInstance[..., Any] | None = None
) -> Compiled:
    """`own` holds the optimisation and the platform that the user's code chose, if it did."""
    settings, entry = request.settings, entry_for(function, arguments, request)
    own_level, own_platform = _level_of(own.passes) if own else None, getattr(own, "target_platform", None)
    level = settings.optimization or own_level or "default"
    # Passes of the user's own may change what the program does, so they are kept.
    skipped = (request.with_lines and level != "custom") or request.alteration.skips_optimising
    applied = "minimal" if skipped else level
    # Guppy wires up run-time arguments after optimising, and the other order would drop the whole program.
    # Without arguments the build optimises, which a cache hit skips.
    if own and applied == "custom":
        passes_now, later = own.passes, "minimal"
    else:
        passes_now, later = (OptimizationLevel(applied).passes(), "minimal") if entry.arguments else ([], applied)
    with contextlib.ExitStack() as stack:
        comptime_stacks = stack.enter_context(upstream.noting_comptime_calls()) if request.with_lines else []
        package, specs = _compile(OptimizerInstance(entry.function, passes_now), request.with_lines)
    _check_arguments(specs, entry.arguments)
    if request.form == "discarding":
        reset_before_discards(package)
    return from_package(
        package,
        optimise=later,
        optimization=level,
        platform=settings.platform or own_platform or "helios",
        qubit_limit=settings.qubits or entry.expected_qubits,
        with_lines=request.with_lines,
        arguments={**entry.arguments, **entry.switches},
        comptime_stacks=tuple(comptime_stacks),
        returned=entry.returned,
        drops_a_value=entry.drops_a_value,
        registers=entry.registers,
        warnings=(
            *_overridden("optimization", settings.optimization, own_level),
            *_overridden("platform", settings.platform, own_platform),
        ),
    )


class _Intercepted(Exception):
    pass


class _Intercept(EmulatorBuilder):
    """Only `emulator()` wires up run-time arguments, so we let it run as far as the build."""

    def build(self, package: Package | bytes, n_qubits: int, arg_specs: Sequence[Any] = ()) -> NoReturn:
        raise _Intercepted(package, arg_specs)


def _compile(optimizer: OptimizerInstance[..., Any], with_lines: bool) -> tuple[Package, Sequence[Any]]:
    qubits = upstream.expected_qubits(optimizer.definition) or 1
    try:
        optimizer.emulator(qubits, builder=_Intercept(), debug_mode=with_lines)
    except _Intercepted as intercepted:
        return intercepted.args[0], intercepted.args[1]
    raise AssertionError("Guppy built an emulator without the builder")


def _check_arguments(specs: Sequence[Any], arguments: Mapping[str, Any]) -> None:
    try:
        upstream.check_arguments(specs, arguments)
    except ValueError as error:
        raise ShotgateError(
            f"`args` don't fit the program. {error}.", help="Correct `args`.", field=("args",)
        ) from None


def _from_emulator(emulator: EmulatorInstance, arguments: dict[str, Any], request: Request) -> Compiled:
    settings = request.settings
    if settings.platform or settings.optimization:
        raise ShotgateError(
            "`platform` and `optimization` can't apply to an emulator that is already built.",
            help="Remove them, and set them where the emulator is made.",
            field=("platform" if settings.platform else "optimization",),
        )
    instance, specs = upstream.emulator_parts(emulator)
    spare = set(request.wanted_elsewhere()) - {spec.name for spec in specs}
    arguments = {name: value for name, value in arguments.items() if name not in spare}
    _check_arguments(specs, arguments)
    program = Program(
        binary=adopt(instance),
        digest=hashlib.sha256(bitcode(instance) or b"").hexdigest(),
        arguments=arguments,
        qubit_limit=settings.qubits or emulator.n_qubits,
        counts_qubits=True,
        runtime=emulator.runtime,
        warnings=tuple(_replaced_parts(emulator, request.noise)),
    )
    return Compiled(digest=program.digest, build=lambda: program)


def _replaced_parts(emulator: EmulatorInstance, noise: NoiseModel | None) -> Iterator[ShotgateError]:
    def identity(model: Any) -> tuple[str, list[str]]:
        return str(model.library_file), model.get_init_args()

    model, simulator = emulator.error_model, emulator.simulator
    if not isinstance(model, IdealErrorModel) and identity(model) != identity(error_model(noise)):
        yield ShotgateError(
            f"The emulator's own error model, a {type(model).__name__}, is replaced: by none in the ideal pass, "
            "and by the suite's `noise` in the noisy one.",
            help="To gate under that model, set `noise` to its rates, or to `file.py:name`.",
            field=("program",),
        )
    if not isinstance(simulator, Quest | Stim):
        yield ShotgateError(
            f"The emulator's own simulator, a {type(simulator).__name__}, is replaced by the suite's `simulator`.",
            help="Shotgate judges what the program does on real qubits. Remove `with_simulator`.",
            field=("program",),
        )
