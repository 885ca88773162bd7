"""From a compiled HUGR package to an emulator executable."""

import dataclasses
import functools
import hashlib
import json
import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite.binding
import selene_sim
from guppylang.optimizer import OptimizationLevel
from hugr.ops import Custom, ExtOp
from hugr.package import Package
from hugr.passes.composable import ComposablePass
from selene_argreader_plugin import ArgReaderPlugin
from selene_hugr_qis_compiler import compile_to_bitcode
from selene_sim.build import BitcodeString
from selene_sim.build import build as build_executable
from selene_sim.instance import SeleneInstance

from shotgate._errors import ShotgateError
from shotgate._model.program import Binary, Traits
from shotgate._selene import cache, upstream
from shotgate._selene.build_failures import build_failure, cause_in
from shotgate._selene.steering import steering_in
from shotgate._selene.traits import read_traits
from shotgate._versions import version_of
from shotgate._workers import inside

_TOOLS = (
    *("shotgate-guppy", "guppylang", "guppylang-internals", "hugr", "tket", "tket-exts", "pytket"),
    *("selene-sim", "selene-core", "selene-hugr-qis-compiler", "ziglang"),
)
# What these find is cached with the executable.
_ANALYSES = ("traits.py", "steering.py", "hugr_operations.py", "dependence.py")


@functools.cache
def toolchain() -> str:
    """Everything besides the program that shapes an executable. It is native code, linked by absolute path."""
    return json.dumps(
        [
            list(map(version_of, _TOOLS)),
            hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in _ANALYSES)).hexdigest(),
            [str(selene_sim.dist_dir), platform.system(), platform.libc_ver()],
            [llvmlite.binding.get_host_cpu_name(), llvmlite.binding.get_host_cpu_features().flatten()],
            upstream.zig_target(),
        ]
    )


def _operations(package: Package) -> Iterator[Custom]:
    for op in (data.op for module in package.modules for _, data in module.nodes()):
        if isinstance(op, ExtOp):
            extension = op.op_def().get_extension().name
            yield Custom(op.op_def().name, extension=extension, args=op.args)
        elif isinstance(op, Custom):
            yield op


def operation_names(package: Package) -> set[str]:
    """The names of the extension operations that the package uses."""
    return {op.op_name for op in _operations(package)}


def has_pytket_condition(package: Package) -> bool:
    """Whether the package holds a conditional gate of pytket's, which tket keeps as opaque JSON."""
    return any(op.extension == "TKET1" and '"Conditional"' in str(op.args) for op in _operations(package))


def build(
    package: Package,
    envelope: bytes,
    *,
    target: str,
    optimization: str,
    reads_arguments: bool,
    with_lines: bool = False,
) -> Binary:
    """Optimise and build a package, which `envelope` is serialised, or take the result from the cache."""
    # The key is taken before optimising, so that a hit skips that too.
    settings = json.dumps([toolchain(), target, optimization, reads_arguments, with_lines])
    key = hashlib.sha256(settings.encode() + envelope).hexdigest()
    if (packed := cache.fetch(key)) is None:
        with inside.building(), tempfile.TemporaryDirectory() as folder:
            if with_lines:
                envelope = upstream.with_whole_debug_records(package) or envelope
            if steps := OptimizationLevel(optimization).passes():
                envelope = _optimised(envelope, steps)
            options: dict[str, Any] = {"utilities": [ArgReaderPlugin()] if reads_arguments else [], "platform": target}
            try:
                instance, bitcode = (_with_lines if with_lines else _plain)(envelope, Path(folder), options)
            except Exception as error:
                used = {f"{op.extension}.{op.op_name}" for op in _operations(Package.from_bytes(envelope))}
                raise build_failure(str(error), used, target) from None
            steered, reports_parities = steering_in(package)
            traits = dataclasses.replace(read_traits(bitcode), steered=steered, reports_parities=reports_parities)
            packed = _pack(instance, traits)
        cache.store(key, packed)
    return _unpack(packed)


def _plain(envelope: bytes, folder: Path, options: dict[str, Any]) -> tuple[SeleneInstance, bytes | None]:
    instance = build_executable(envelope, build_dir=folder, **options)
    return instance, upstream.bitcode(instance)


def _with_lines(envelope: bytes, folder: Path, options: dict[str, Any]) -> tuple[SeleneInstance, bytes | None]:
    """LLVM's optimiser merges calls from different lines, so it is left off. Traits need it, to see constant angles."""
    bitcode = compile_to_bitcode(envelope, platform=options["platform"], opt_level=0, emit_debug=True)
    instance = build_executable(BitcodeString(bitcode), build_dir=folder, debug=True, **options)
    return instance, compile_to_bitcode(envelope, platform=options["platform"])


def build_lowered(bitcode: bytes) -> Binary:
    """Build LLVM code that already calls the instructions of Helios, or take the result from the cache."""
    key = hashlib.sha256(toolchain().encode() + bitcode).hexdigest()
    if (packed := cache.fetch(key)) is None:
        with inside.building(), tempfile.TemporaryDirectory() as folder:
            try:
                packed = _pack(build_executable(BitcodeString(bitcode), build_dir=Path(folder)))
            except Exception as error:
                raise build_failure(str(error), set(), "helios") from None
        cache.store(key, packed)
    return _unpack(packed)


def _optimised(envelope: bytes, steps: list[ComposablePass]) -> bytes:
    try:
        return upstream.optimised(envelope, steps)
    except Exception as error:
        raise ShotgateError(
            "Guppy's optimiser failed on this program.",
            help="Try `optimization: minimal`.",
            detail=cause_in(str(error)),
        ) from None


def adopt(instance: SeleneInstance) -> Binary:
    """Take over an executable that the user's own code built."""
    return _unpack(_pack(instance))


def _pack(instance: SeleneInstance, known: Traits | None = None) -> bytes:
    traits = dataclasses.asdict(known or read_traits(upstream.bitcode(instance)))
    header = json.dumps({"folders": list(map(str, instance.library_search_dirs)), "traits": traits})
    return header.encode() + b"\n" + instance.executable.read_bytes()


def _unpack(packed: bytes) -> Binary:
    line, _, code = packed.partition(b"\n")
    header = json.loads(line)
    # A private copy, so that another run pruning the cache can't take it away.
    with tempfile.NamedTemporaryFile(dir=inside.shared_folder(), suffix=".x", delete=False) as file:
        file.write(code)
    Path(file.name).chmod(0o700)
    return Binary(
        file=Path(file.name), library_folders=tuple(map(Path, header["folders"])), traits=Traits(**header["traits"])
    )
