"""The price of a circuit with conditions. H2, which takes circuits, bills every branch whether it runs or not."""

from shotgate._model.costs import billed_units
from shotgate._sources.circuits.listing import MEASURE, RESET, Listing, flattened

# For each gate, the native ones that are billed: turns other than Rz, and two-qubit gates.
NATIVE_GATES = {
    **dict.fromkeys(("z", "s", "sdg", "t", "tdg", "rz"), (0, 0)),
    **dict.fromkeys(("h", "x", "y", "v", "vdg", "rx", "ry", "phased_x"), (1, 0)),
    **{"zz_phase": (0, 1), "cz": (0, 1), "cx": (2, 1), "cy": (4, 1), "toffoli": (7, 5)},
}


def units_of_every_branch(listing: Listing) -> int:
    """The billed units of a shot that ran every step."""
    names = [step.name for step in flattened(listing.steps)]
    gates = [NATIVE_GATES[name] for name in names if name in NATIVE_GATES]
    return billed_units(
        turns=sum(turns for turns, _ in gates),
        two_qubit_gates=sum(pairs for _, pairs in gates),
        resets=sum(listing.quantum.values()) + names.count(RESET),
        measurements=names.count(MEASURE),
    )
