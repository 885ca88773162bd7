"""How many qubits Selene's simulators can hold."""

from shotgate._errors import ShotgateError

# Quest's state takes 16 * 2^n bytes, so 30 qubits are 16 GiB.
QUBIT_LIMITS = {"quest": 30, "stim": 4096}
AT_ANY_WIDTH = (
    "At any width, `equivalent` and `resources` work, "
    "and so do `observable` and `expectation_value` on a shallow circuit."
)


def too_many_qubits(qubits: int, simulator: str) -> ShotgateError:
    """The error for a program that is past a simulator's limit."""
    return ShotgateError(
        f"{qubits} qubits are more than the limit of {QUBIT_LIMITS[simulator]} on {simulator}.",
        help=f"Test a smaller instance. Only Clifford programs, on stim, can be large. {AT_ANY_WIDTH}",
        field=("qubits",),
    )


def outgrown(simulator: str) -> ShotgateError:
    """The error for a program that has used all of a simulator's qubits, and wants more. How many more is unknown."""
    return ShotgateError(
        f"The program needs more than the limit of {QUBIT_LIMITS[simulator]:,} qubits on {simulator}.",
        help="Test a smaller instance, or look for a loop that allocates qubits and never frees them.",
        field=("qubits",),
    )


def too_wide_for_its_gates(qubits: int) -> ShotgateError:
    """The error for a program that is too large for Quest, and has a gate that Stim can't simulate."""
    return ShotgateError(
        f"The program uses {qubits:,} qubits, and the limit is {QUBIT_LIMITS['quest']} for one with its "
        "non-Clifford gates.",
        help=f"Test a smaller instance. With only Clifford gates the limit is {QUBIT_LIMITS['stim']:,}. {AT_ANY_WIDTH}",
        field=("qubits",),
    )
