"""How pytest's `--shotgate-strict` reaches `gate`, without loading the engine for every pytest run."""

from contextvars import ContextVar

# Whether a call of `gate` that doesn't give `strict` fails on a weak test.
STRICT_GATES = ContextVar("strict_gates", default=False)
