"""The backends that count a program with feed-forward from its guards, without following its branches."""

import functools
import math
import random
import statistics
from collections.abc import Mapping, Sequence

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Backend, Declined
from shotgate._backends.cones.means import ConeMeans
from shotgate._backends.counts.extremes import (
    SUMMED,
    Extremes,
    ReachedStep,
    costs_by_condition,
    expected_steps,
    reached_steps,
)
from shotgate._circuit.certain_results import certain_results, with_results
from shotgate._circuit.circuit import UNFINISHED, Circuit, End
from shotgate._circuit.coins import as_float
from shotgate._circuit.counting import shot_cost
from shotgate._circuit.deferring import deferred
from shotgate._circuit.fixed import laid_out
from shotgate._circuit.logic import TRUE, Bit
from shotgate._errors import CannotFollow, OutOfReach
from shotgate._lifting.programs import FIRST_ATTEMPTS, circuit_for, lifted, lifted_or_none, require_no_panic
from shotgate._lifting.straight import is_beyond_simulators, is_straight
from shotgate._lifting.values import CannotLift
from shotgate._model.costs import STANDARD_ERRORS, Average, Costs, ShotCost
from shotgate._model.coverage import EVERY_RESULT, Choice, Coverage
from shotgate._model.evidence import Evidence, OperationCounts
from shotgate._model.experiment import Experiment, Need, NeedCounts
from shotgate._model.noise import Leakage, PluginNoise
from shotgate._quantum.pauli_strings import mask_of
from shotgate._simulate.frames.branches import AllBranches
from shotgate._simulate.merging.walk import MOST_LEFT_OUT

# A chance from a light cone that is over this is no rounding error. Each such guard takes a pass over the circuit.
_SURELY_POSSIBLE, _MOST_GUARDS_TRIED = 1e-6, 16
# Qubits and depth don't add up, so their means take this many shots. They are exact if that is every case.
_SHOTS_FOR_MEANS, _MOST_STEPS_FOR_MEANS, _FEW_SHOTS = 256, 500_000, 16


def _is_steered(experiment: Experiment, need: Need) -> bool:
    program = experiment.program
    wanted = isinstance(need, NeedCounts) and not program.binary.traits.reads_shot_number
    return wanted and lifted_or_none(program) is not None and not is_straight(program)


def _billed(cost: ShotCost, experiment: Experiment) -> ShotCost:
    return cost._replace(billed_units=experiment.program.billed_units or cost.billed_units)


def _summed_means(
    reached: Sequence[ReachedStep], chances: Mapping[Bit, float], experiment: Experiment
) -> dict[str, Average]:
    costs = costs_by_condition(reached).items()
    means = {name: math.fsum(getattr(cost, name) * chances[bit] for bit, cost in costs) for name in SUMMED}
    means["billed_units"] = experiment.program.billed_units or means["billed_units"]
    return {name: Average(round(mean, 6)) for name, mean in means.items()}


class CliffordCounts(Backend):
    """Without noise, each guard of a Clifford program is a function of fair coins, which gives worst and mean."""

    exact = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return experiment.noise is None and _is_steered(experiment, need) and lifted(experiment.program).is_clifford

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        return cost_model.TABLEAU_SETUP + cost_model.COUNTED_OPERATION * len(lifted(experiment.program).steps)

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        attempts = FIRST_ATTEMPTS
        try:
            while (counts := _over_coins(experiment, attempts)) is None:
                attempts += max(attempts // 2, 4)
        except CannotFollow as refusal:
            raise Declined("its branches are too many to count") from refusal
        return counts


def _over_coins(experiment: Experiment, attempts: int) -> OperationCounts | None:
    """The counts of a Clifford program whose retry loops are unrolled this often. None if too many shots go further."""
    # The gates that Shotgate adds for a basis aren't counted, and change nothing that steers.
    circuit_for(experiment)
    branches = AllBranches(circuit := lifted(experiment.program, attempts=attempts))
    reached = reached_steps(circuit, logic := branches.coins.logic, branches.value)
    conditions = dict.fromkeys(condition for _, condition in reached)
    chances = {condition: as_float(branches.coins.chance(condition)) for condition in conditions}
    ends = [(step, chances[condition]) for step, condition in reached if isinstance(step, End) and chances[condition]]
    for end, _ in ends:
        require_no_panic(experiment, end)
    if math.fsum(chance for end, chance in ends if end.ending == UNFINISHED) > MOST_LEFT_OUT:
        return None
    reached = [(step, condition) for step, condition in reached if chances[condition]]
    extremes = Extremes(reached, logic)
    most = _billed(extremes.ceiling(), experiment)
    coins = sorted(logic.support(chances))
    least = shot_cost(step for step, condition in reached if condition == TRUE)
    is_steady = not ends and (least.qubits, least.depth) == (most.qubits, most.depth)
    shots = _all_or_some(
        coins, _FEW_SHOTS if is_steady else min(_SHOTS_FOR_MEANS, _MOST_STEPS_FOR_MEANS // len(reached))
    )
    costs = [_billed(extremes.cost_of(ones), experiment) for ones in shots]
    averages = _summed_means(reached, chances, experiment)
    for name in ("qubits", "depth"):
        values = [getattr(cost, name) for cost in costs]
        spread = 0.0 if len(shots) == 2 ** len(coins) else statistics.stdev(values) / math.sqrt(len(shots))
        averages[name] = Average(round(statistics.fmean(values), 6), STANDARD_ERRORS * spread)
    costs += (_billed(extremes.cost_of(ones), experiment) for ones in {frozenset[Bit](), *extremes.examples.values()})
    is_attained = len(extremes.examples) == len(most)
    records = [branches.shot(ones).record for ones in shots]
    return OperationCounts(
        costs=Costs(weights=dict.fromkeys(costs, 1.0), averages=averages, ceiling=None if is_attained else most),
        records={record: records.count(record) / len(records) for record in records},
        expected_steps=expected_steps(reached, chances),
        coverage=EVERY_RESULT,
        simulator="stim",
    )


def _all_or_some(coins: Sequence[Bit], count: int) -> list[frozenset[Bit]]:
    """The coins that are 1 in each of some equally likely shots: all that there are, if those are no more."""
    count = max(count, _FEW_SHOTS)
    generator = random.Random(0)
    numbers = (
        range(2 ** len(coins))
        if 2 ** len(coins) <= count
        else [generator.getrandbits(len(coins)) for _ in range(count)]
    )
    return [frozenset(coin for place, coin in enumerate(coins) if number >> place & 1) for number in numbers]


def _possible_steps(experiment: Experiment) -> tuple[Circuit, list[ReachedStep]]:
    """The circuit, and the steps that some results can reach.

    Results that are certain are put in first, unless there is noise or the registers may hold any input.
    """
    program, attempts = experiment.program, FIRST_ATTEMPTS
    leaks = isinstance(experiment.noise, Leakage | PluginNoise)
    # A retry limit that the lifter took for an endless loop shows in a longer unrolling.
    while (
        not (circuit := lifted(program, attempts=attempts, leaks=leaks)).is_finished
        and attempts < 64
        and len(circuit.steps) < 10_000
    ):
        attempts *= 4
    if experiment.noise is None and not program.has_free_inputs:
        circuit = with_results(circuit, certain_results(circuit))
    return circuit, reached_steps(circuit, circuit.logic, lambda guard: guard)


@functools.lru_cache(maxsize=4)
def ceiling_from_guards(experiment: Experiment) -> ShotCost | None:
    """What no shot exceeds, whatever its input and its results. None if that isn't known, as for an endless retry."""
    if experiment.program.binary.traits.reads_shot_number:
        return None
    try:
        circuit, reached = _possible_steps(experiment)
    except CannotFollow:
        return None
    if any(isinstance(step, End) and step.ending == UNFINISHED for step, _ in reached):
        return None
    return _billed(Extremes(reached, circuit.logic).ceiling(), experiment)


def averages_between(lows: Mapping[str, float], highs: ShotCost) -> dict[str, Average]:
    """An Average for each count whose mean is only known to lie between its value in `lows` and in `highs`."""
    return {name: Average((lows[name] + high) / 2, (high - lows[name]) / 2) for name, high in highs._asdict().items()}


class BoundedCounts(Backend):
    """For a program that no simulator can hold: what every shot costs at the least, and at the most."""

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return isinstance(need, NeedCounts) and experiment.simulator == "auto"

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        if not is_beyond_simulators(experiment.program):
            raise Declined("its shots can be simulated")
        try:
            return cost_model.COUNTED_OPERATION * len(lifted(experiment.program).steps)
        except CannotLift as refusal:
            message = f"The program is too wide to simulate, and can't be counted, because {refusal.reason}."
            raise OutOfReach(message, help="Count a smaller instance.", location=refusal.location) from None

    def produce(self, experiment: Experiment, need: Need, allowance: float) -> Evidence:
        circuit, reached = _possible_steps(experiment)
        for step, condition in reached:
            if isinstance(step, End) and condition == TRUE:
                require_no_panic(experiment, step)
        least = _billed(shot_cost(step for step, condition in reached if condition == TRUE), experiment)
        most = ceiling_from_guards(experiment)
        averages = averages_between(least._asdict(), most or least)
        chances, weights = {condition: 1.0 for _, condition in reached}, {least: 1.0}
        if (
            exact := experiment.noise is None
            and not experiment.program.has_free_inputs
            and _chances_of_parities(circuit)
        ):
            averages, chances = averages | _summed_means(reached, exact, experiment), exact
            # A guard that is sometimes true shows that some shot costs this much at least, which can prove a failure.
            for guard in [guard for guard, chance in exact.items() if chance > _SURELY_POSSIBLE][:_MOST_GUARDS_TRIED]:
                steps = (step for step, condition in reached if condition in (TRUE, guard))
                weights.setdefault(_billed(shot_cost(steps), experiment), 0.0)
        note = "It is too wide to simulate, so each worst is a bound over all results, whether they can occur or not."
        note += "" if exact else " Each mean is the middle of its bounds, and each line is counted as if it ran."
        reason = "It is too wide to simulate, and a loop or its shot number leaves its worst shot unknown."
        return OperationCounts(
            costs=Costs(weights=weights, averages=averages, ceiling=most),
            expected_steps=expected_steps(reached, chances),
            notes=[] if least == most else [note],
            coverage=Coverage(every=Choice.INPUTS | Choice.RESULTS) if most else Coverage(reason=reason),
        )


def _chances_of_parities(circuit: Circuit) -> dict[Bit, float] | None:
    """The ideal chance of each guard, from light cones. None unless each is a parity whose cone is cheap."""
    if (single_path := deferred(circuit)) is None:
        return None
    fixed, guards = laid_out(single_path), sorted({step.guard for step in circuit.steps})
    qubit_of = {step.result: qubit for step, qubit in zip(single_path.measurements, fixed.measured, strict=True)}
    strings = [
        (0, mask_of(map(qubit_of.__getitem__, circuit.logic.parity(bit) or ())), 2 * (bit & 1)) for bit in guards
    ]
    try:
        means = ConeMeans(None, cost_model.LEAST_NOISY_ALLOWANCE).of(fixed, strings)
    except Declined:
        return None
    return {guard: (1 - mean) / 2 for guard, mean in zip(guards, means, strict=True)}
