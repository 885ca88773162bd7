"""The versions of the tools that shape a result."""

import functools
import importlib.metadata
from collections.abc import Iterable

from packaging.requirements import Requirement

from shotgate._errors import ShotgateError

_ALWAYS = {"shotgate": "shotgate-guppy", "guppylang": "guppylang", "selene-sim": "selene-sim"}
# Shotgate uses private names of these.
_HELD = ("guppylang", "guppylang-internals", "selene-sim")
# Simulators that aren't part of Selene, by the name that reports give them.
_OTHER_BACKENDS = {"clifft": "clifft"}

version_of = functools.cache(importlib.metadata.version)


def toolchain_versions(simulators: Iterable[str | None] = ()) -> dict[str, str]:
    """The versions of Shotgate, Guppy and Selene, and of any other backend among these simulators."""
    used = set(simulators)
    tools = _ALWAYS | {name: package for name, package in _OTHER_BACKENDS.items() if name in used}
    return {name: version_of(package) for name, package in tools.items()}


@functools.cache
def require_supported() -> None:
    """Raise if Guppy or Selene is outside the range that Shotgate declares. They may not even import."""
    for requirement in map(Requirement, importlib.metadata.requires(_ALWAYS["shotgate"]) or ()):
        if requirement.name in _HELD and not requirement.specifier.contains(
            version_of(requirement.name), prereleases=True
        ):
            works = ",".join(sorted(map(str, requirement.specifier), reverse=True))
            raise ShotgateError(
                f"Shotgate works with {requirement.name}{works}, and {version_of(requirement.name)} is installed.",
                help=f"Install one that it works with: pip install '{requirement.name}{works}'. In the action, allow "
                "one in the files that `requirements` names.",
            )
