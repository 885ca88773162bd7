"""Work that every worker would repeat, done once before they are forked."""

import functools
import importlib
import inspect

from shotgate._selene.evidence_keys import versions
from shotgate._sources.catalog import SOURCES
from shotgate._sources.guppy.importing import users_modules

# Imported by Guppy, Selene and NumPy only at first use.
_LAZY_MODULES = ("hugr.model.export", "numpy.random", "selene_helios_qis_plugin", "selene_hugr_qis_compiler")


@functools.cache
def warm_up() -> None:
    """Import and look up what compiling needs."""
    for module in (*_LAZY_MODULES, SOURCES[".py"]):
        importlib.import_module(module)
    versions()
    users_modules()
    # Guppy reads source through `inspect`, whose first look-up resolves the path of every module.
    inspect.getmodule(warm_up.__wrapped__.__code__)
