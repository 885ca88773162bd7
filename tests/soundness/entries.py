"""For each type of check: ways to write a limit, and a program whose truth is any given distance from the ideal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from scipy.optimize import brentq

PROGRAMS = Path(__file__).with_name("programs.py")
LIMITS = (1e-9, 1e-6, 1e-3, 0.02)
UNITS = (1.0, 1e-9, 1e6)
HALVES = {"0": 0.5, "1": 0.5}


@dataclass(frozen=True)
class Truth:
    """What makes the program be at some distance: its `args`, its noise, and any fields of the assertion."""

    args: dict
    noise: dict = field(default_factory=lambda: {"p_init": 0.01})
    fields: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Form:
    """One way to write a check. Distances and limits are in the check's own units."""

    name: str
    program: str
    fields: dict
    # The fields that write a limit.
    written: Callable[[float], dict]
    # From a distance, and whether the pass is noisy.
    truth: Callable[[float, bool], Truth]
    limits: tuple = LIMITS
    unit: float = 1.0
    # Whether the limit is a `min` or a `max`, from which the row's `detect` and a budget are then measured.
    is_bound: bool = False
    # How far inside and past the limit the truth is put, as a share of it.
    margin: float = 0.01
    # The largest distance that its program can be put at.
    furthest: float = math.inf
    # For a form that is always exact or always sampled, whatever `method` says.
    only: str | None = None


@dataclass(frozen=True)
class Entry:
    """If the check can have a budget, its first form is one whose ideal program never gives 1."""

    forms: list
    # `sampled`, `noisy` or a pair such as `noisy exact`, with the reason that the check doesn't have it.
    lacks: dict = field(default_factory=dict)
    # Whether a sample is one estimate, which may well fail a program that is just inside its limit.
    estimates: bool = False

    def has(self, stage, method):
        return self.lacks.keys().isdisjoint({stage, method, f"{stage} {method}"})


def qubit(chance, *, tilt=0.0, axis=0.5, **args):
    """A qubit with `chance(distance)` of being opposite to the state that is `tilt` half-turns from 0.

    In the noisy pass, noise gives about half of that, so a check that ignored the noise would be far out.
    """

    def truth(distance, noisy):
        wanted = chance(distance)
        flip = min(wanted / 2, (1 - wanted) / 2, 0.1) if noisy else 0.0
        turn = 2 * math.asin(math.sqrt((wanted - flip) / (1 - 2 * flip))) / math.pi
        return Truth({"turn": tilt + turn, "axis": axis, **args}, {"p_init": flip or 0.01})

    return truth


def key(name):
    return lambda limit: {name: limit}


def short_of_one(name):
    return lambda limit: {name: 1 - limit}


def entropy(chance):
    return -(chance * math.log(chance) + (1 - chance) * math.log1p(-chance)) / math.log(2)


def with_entropy(bits):
    return brentq(lambda chance: entropy(chance) - bits, 1e-30, 0.5, xtol=1e-30, maxiter=500)


RARE = qubit(lambda distance: distance)
ABOVE_HALF = qubit(lambda distance: 0.5 + distance)
BELOW_HALF = qubit(lambda distance: 0.5 - distance)
SHORT_OF_A_BIT = qubit(lambda distance: with_entropy(1 - distance))


def in_units(form, unit, limits):
    return replace(form, name=f"{form.name}, in units of {unit:g}", unit=unit, limits=[unit * each for each in limits])


def means(unit):
    """The output is 0 or the unit."""
    never = qubit(lambda distance: distance / unit, prize=unit)
    often = qubit(lambda distance: 0.6 - distance / unit, prize=unit)
    forms = [
        Form("max", "wager", {"range": [0, unit]}, key("max"), never, is_bound=True),
        Form("equals", "wager", {"range": [-unit / 2, unit], "equals": 0.6 * unit}, key("tolerance"), often),
    ]
    return [in_units(form, unit, (1e-6, 0.02)) for form in forms]


def observables(unit):
    """Each has its largest value, the unit, on a state whose Z is another number."""

    def form(name, terms, **direction):
        fields = {"terms": {letter: unit * each for letter, each in terms.items()}, "equals": unit}
        truth = qubit(lambda distance: distance / unit / 2, **direction)
        return in_units(Form(name, "prepared", fields, key("tolerance"), truth), unit, (1e-6, 0.02))

    slanted = form("X and Z", {"X": 0.6, "Z": 0.8}, tilt=math.atan2(0.6, 0.8) / math.pi)
    if unit != 1:
        return [slanted]
    return [form("Z", {"Z": 1}), form("X", {"X": 1}, tilt=0.5), form("-Y", {"Y": -1}, tilt=0.5, axis=0.0), slanted]


def wrong_inputs(distance, _):
    return Truth({"share": distance})


def wrong_matrix(distance, _):
    """The program's matrix is [[0, -1], [1, 0]]."""
    rest = math.sqrt(1 - distance**2)
    return Truth({}, fields={"expected": [[distance, -rest], [rest, distance]]})


def gates(distance, _):
    return Truth({"gates": math.ceil(distance)})


ONLY_IDEAL = "It runs only in the ideal pass."
# Where Pearson's statistic for 1,000 tosses reaches 10.83, which is its 0.1% point.
PEARSON_LIMIT = math.sqrt(10.83 / 4000)

ENTRIES = {
    "distribution_tvd": Entry(
        [
            Form("certain", "coin", {"expected": {"0": 1}}, key("max_distance"), RARE),
            Form("halves", "coin", {"expected": HALVES}, key("allow"), ABOVE_HALF),
        ]
    ),
    "hellinger_fidelity": Entry(
        [
            Form("certain", "coin", {"expected": {"0": 1}}, short_of_one("min_fidelity"), RARE),
            Form(
                "halves",
                "coin",
                {"expected": HALVES},
                key("allow"),
                qubit(lambda distance: 0.5 + math.sqrt(distance * (1 - distance))),
            ),
        ]
    ),
    "differential": Entry(
        [
            Form("certain", "coin", {"against": "reference"}, key("max_distance"), RARE),
            Form("halves", "coin", {"against": "reference"}, key("allow"), BELOW_HALF),
        ]
    ),
    "most_frequent_outcome": Entry(
        [
            Form("shortfall", "coin", {"state": "0"}, short_of_one("min_probability"), RARE, is_bound=True),
            Form("lead", "coin", {"state": "0"}, key("allow"), qubit(lambda distance: (1 + distance) / 2)),
        ]
    ),
    "allowed_states": Entry([Form("leak", "coin", {"states": ["0"]}, key("max_leakage"), RARE)]),
    "forbidden_states": Entry([Form("leak", "coin", {"states": ["1"]}, key("max_leakage"), RARE)]),
    "state_probability": Entry(
        [
            Form("max", "coin", {"state": "1"}, key("max"), RARE, is_bound=True),
            Form("min", "coin", {"state": "0"}, short_of_one("min"), RARE, is_bound=True),
            Form("too high", "coin", {"state": "1", "equals": 0.5}, key("tolerance"), ABOVE_HALF),
            Form("too low", "coin", {"state": "1", "equals": 0.5}, key("tolerance"), BELOW_HALF),
        ]
    ),
    "expectation_value": Entry(
        [
            Form("min", "coin", {}, short_of_one("min"), qubit(lambda distance: distance / 2), is_bound=True),
            Form(
                "in X",
                "prepared",
                {"basis": "X", "equals": 0.6},
                key("tolerance"),
                qubit(lambda distance: 0.2 + distance / 2, tilt=0.5),
            ),
        ]
    ),
    "mean": Entry([form for unit in UNITS for form in means(unit)]),
    "chi_square": Entry(
        [
            Form(
                "halves",
                "coin",
                {"expected": HALVES},
                lambda _: {"significance": 0.001},
                ABOVE_HALF,
                limits=(PEARSON_LIMIT,),
                furthest=0.45,
                margin=0.1,
            )
        ],
        estimates=True,
    ),
    "kl_divergence": Entry(
        [Form("halves", "coin", {"expected": HALVES}, key("max_divergence"), SHORT_OF_A_BIT)], estimates=True
    ),
    "shannon_entropy": Entry(
        [
            Form("max", "coin", {}, key("max"), qubit(with_entropy)),
            Form("min", "coin", {}, short_of_one("min"), SHORT_OF_A_BIT),
        ],
        estimates=True,
    ),
    "resources": Entry(
        [Form("gates", "busy", {}, key("max_one_qubit_gates"), gates, limits=(3,))],
    ),
    "computes": Entry(
        [
            Form(
                "narrow",
                "flip_narrow",
                {"function": f"{PROGRAMS}:narrow_function"},
                key("allow"),
                wrong_inputs,
                limits=(1 / 1024, 50 / 1024),
                only="exact",
            ),
            Form(
                "wide",
                "flip_wide",
                {"function": f"{PROGRAMS}:wide_function"},
                key("allow"),
                wrong_inputs,
                limits=(1e-9, 1e-6, 0.02),
                only="sampled",
            ),
        ],
        lacks={"noisy": ONLY_IDEAL},
    ),
    "unitary": Entry(
        [Form("matrix", "half_turn", {}, key("allow"), wrong_matrix)],
        lacks={"noisy": ONLY_IDEAL, "sampled": "A matrix is compared whole."},
    ),
    "equivalent": Entry(
        [
            Form(
                "state",
                "prepared",
                {"to": f"{PROGRAMS}:untouched"},
                key("allow"),
                qubit(lambda each: each**2),
                limits=LIMITS[1:],
            )
        ],
        lacks={"noisy": ONLY_IDEAL, "sampled": "Its verdict is a proof, on every circuit that is compared."},
    ),
    "state": Entry(
        [
            Form("amplitudes", "prepared", {"expected": [1, 0]}, key("allow"), RARE),
            Form("stabilizer", "prepared", {"stabilizers": ["+X"]}, key("allow"), qubit(lambda each: each, tilt=0.5)),
        ],
        lacks={"sampled": "Its limit is on a fidelity, which is computed on every branch that is followed."},
    ),
    "clean_ancillas": Entry(
        [Form("dirt", "littering", {}, key("allow"), RARE)],
        lacks={"noisy": ONLY_IDEAL, "sampled": "Its limit is on a chance, which is computed on every input tried."},
    ),
    "observable": Entry([form for unit in UNITS for form in observables(unit)]),
}
