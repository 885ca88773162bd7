"""A CI gate for quantum programs written in Guppy, with guaranteed error rates."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shotgate._api import (
        clean_ancillas,
        computes,
        decide,
        equivalent,
        forbids,
        implements,
        matches,
        observable,
        prepares,
        probability,
    )
    from shotgate._errors import ShotgateError
    from shotgate._gate import gate
    from shotgate._suite.cases import Case

__all__ = [
    "Case",
    "ShotgateError",
    "clean_ancillas",
    "computes",
    "decide",
    "equivalent",
    "forbids",
    "gate",
    "implements",
    "matches",
    "observable",
    "prepares",
    "probability",
]

# Loaded on first use, because pytest imports this package in every project that has it installed.
_HOMES = {"Case": "_suite.cases", "ShotgateError": "_errors", "gate": "_gate"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "gate":
        importlib.import_module(f"{__name__}._versions").require_supported()
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, '_api')}"), name)


def __dir__() -> list[str]:
    return __all__
