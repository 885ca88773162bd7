"""The backends for the ideal outcomes of Clifford programs."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Declined
from shotgate._backends.cliffords.base import (
    RARE_GIVEN,
    CliffordBackend,
    Unsuited,
    frames_cost,
    require_no_panics,
    unrolled,
)
from shotgate._backends.unread_results import ReadsRandomResults, only_shot
from shotgate._circuit.circuit import Circuit
from shotgate._circuit.coins import Joint, as_float
from shotgate._circuit.diagrams import TooHardToCount
from shotgate._circuit.logic import Bit
from shotgate._errors import CannotFollow
from shotgate._lifting.programs import circuit_for
from shotgate._model.branches import BranchShare, FailingBranches
from shotgate._model.coverage import EVERY_RESULT
from shotgate._model.evidence import Distribution, Evidence, Parities, ParityMeans
from shotgate._model.experiment import Experiment, Need, NeedOutcomes, NeedParities
from shotgate._model.outcome_questions import NamedChances, NamedOutcomes, NeedBlame, NeedChances
from shotgate._model.outcomes import Shot, Slot
from shotgate._quantum.gates import CLIFFORD_ROUNDING
from shotgate._reading.rows import BitRows, RowReader
from shotgate._simulate.frames.branches import AllBranches, Faults
from shotgate._simulate.frames.reports import SymbolicValue, report_cases, reporting, values_by_tag

NAME = "frames"
# Up to this many outcomes have all their tags. Past it, they have only those that some check reads.
_FEW_OUTCOMES = 2**12
_MOST_OFFSETS = 2**14
# Rows are unpacked this many bits at a time.
_BITS_AT_ONCE = 2**25
# A failure is blamed on no more values of the reported bits than this.
_MOST_BLAMED = 256


class _ListedCase(NamedTuple):
    """The distribution of a RowReader's bits, on the branches of one ReportCase."""

    conditions: Sequence[Bit]
    bits: list[Bit]
    joint: Joint


class _OnOutcomes(CliffordBackend):
    def serves(self, experiment: Experiment, need: Need) -> bool:
        return super().serves(experiment, need) and experiment.simulator != "quest"

    def cost(self, experiment: Experiment, need: Need, ceiling: float) -> float:
        # Selene's Stim rounds an angle by as much.
        return cost_model.TABLEAU_SETUP + frames_cost(experiment.program, CLIFFORD_ROUNDING)

    def refusal(self, error: CannotFollow) -> Declined:
        """Shots can serve instead."""
        return Declined(f"{error.message[0].lower()}{error.message[1:].removesuffix('.')}")


def _all_branches(experiment: Experiment) -> AllBranches:
    def follow(circuit: Circuit) -> tuple[AllBranches, AllBranches]:
        return (run := AllBranches(circuit)), run

    require_no_panics(experiment, run := unrolled(experiment, follow))
    return run


class CliffordOutcomes(_OnOutcomes):
    """Lists the values that the reported bits can take, by linear algebra where they are parities."""

    needs = (NeedOutcomes,)
    decodes = True

    def answer(self, experiment: Experiment, need: Need) -> Evidence:
        run, weights = _all_branches(experiment), defaultdict[Shot, float](float)
        try:
            reader, cases = _listing(experiment, run)
        except CannotFollow as too_many:
            try:
                weights[only_shot(experiment, run.circuit)], cases = 1.0, []
            except ReadsRandomResults:
                raise too_many from None
        for case in cases:
            for rows, chances in _rows(case):
                shots, kinds = reader.shots(rows)
                for shot, chance in zip(shots, np.bincount(kinds, chances).tolist(), strict=True):
                    weights[shot] += chance
        return Distribution(
            weights=(listed := dict(weights)),
            unvisited=float(run.coins.chance(run.unfinished)),
            beyond_rounding=listed,
            coverage=EVERY_RESULT,
            simulator=NAME,
            is_decoded=True,
        )


def _listing(experiment: Experiment, run: AllBranches) -> tuple[RowReader, list[_ListedCase]]:
    """The distribution of the reported bits in each case, with the reader that turns those bits into shots.

    It has every tag if that gives few outcomes, and otherwise only the tags that some check reads.
    """
    if experiment.tags_read and not experiment.decoder:
        try:
            return _listing_of(experiment, run, None, _FEW_OUTCOMES)
        except CannotFollow:
            pass
    return _listing_of(experiment, run, experiment.tags_read, math.inf)


def _listing_of(
    experiment: Experiment, run: AllBranches, tags: Collection[str] | None, most_rows: float
) -> tuple[RowReader, list[_ListedCase]]:
    circuit, coins = run.circuit, run.coins
    reader, cases = RowReader(circuit, experiment.decoder, tags), list[_ListedCase]()
    row_cost = cost_model.BULK_ROW + len(reader.bits) * (
        cost_model.DECODED_BIT if experiment.decoder else cost_model.BULK_BIT
    )
    row_cost += cost_model.SHOT_OBJECT * (2**reader.kept_bits > _FEW_OUTCOMES) * (1 + reader.kept_bits / 8)
    rows_left = min(most_rows, cost_model.LISTED_RECORDS_ALLOWANCE / row_cost)
    for case in report_cases(run, reader.tags.__contains__):
        shown = {bit & ~1 for output in case.outputs for value in output.values for bit in circuit.bits_of(value)}
        # The other bits are the same throughout the case, or mean nothing in it.
        read = coins.reader(coins.example(*case.conditions))
        bits = [run.value(bit) if bit in shown else read(run.value(bit)) for bit in reader.bits]
        joint = coins.joint(bits, case.conditions, int(min(rows_left, _MOST_OFFSETS)))
        if (rows_left := rows_left - min(len(joint.offsets) << len(joint.free), 2**64)) < 0:
            raise CannotFollow("It has too many outcomes to list.")
        cases.append(_ListedCase(case.conditions, bits, joint))
    return reader, cases


def _rows(case: _ListedCase) -> Iterator[tuple[BitRows, NDArray[np.float64]]]:
    """Every value of the bits, with its probability, in batches."""
    size, (offsets, free) = len(case.bits) // 8 + 1, case.joint

    def packed(vectors: Collection[int]) -> BitRows:
        return np.frombuffer(b"".join(vector.to_bytes(size, "little") for vector in vectors), "u1").reshape(-1, size)

    rows = packed(offsets)
    for vector in packed(free.values()):
        rows = np.concatenate([rows, rows ^ vector])
    chances = np.tile([as_float(chance / (1 << len(free))) for chance in offsets.values()], 1 << len(free))
    for start in range(0, len(rows), step := _BITS_AT_ONCE // (8 * size)):
        batch = np.unpackbits(rows[start : start + step], axis=1, count=len(case.bits), bitorder="little")
        yield batch, chances[start : start + step]


class CliffordBlame(_OnOutcomes):
    """Finds the results that lead to the outcomes which a check rejects."""

    needs = (NeedBlame,)
    decodes = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return super().serves(experiment, need) and isinstance(need, NeedBlame) and need.is_off is None

    def answer(self, experiment: Experiment, need: Need) -> Evidence:
        assert isinstance(need, NeedBlame)
        run, ways, share = _all_branches(experiment), list[Faults](), 0.0
        (reader, cases), coins = _listing(experiment, run), run.coins
        for case in cases:
            wrong = list[Bit]()
            for rows, chances in _rows(case):
                shots, kinds = reader.shots(rows)
                is_wrong = np.array(list(map(need.is_wrong, shots)))[kinds]
                share += float(chances[is_wrong].sum())
                for row in rows[is_wrong][: _MOST_BLAMED - len(wrong)].tolist():
                    wrong.append(coins.all_of(bit ^ 1 ^ value for bit, value in zip(case.bits, row, strict=True)))
            ways.append(Faults(case.conditions, wrong))
        return Evidence(failing=_blamed(run, ways, share), coverage=EVERY_RESULT, is_decoded=True)


class CliffordSummaries(_OnOutcomes):
    """Gives the mean of a parity, or the probability of an outcome, however many outcomes there are."""

    needs = (NeedParities, NeedChances)
    # So that it is told of a decoder, and doesn't serve.
    decodes = True

    def serves(self, experiment: Experiment, need: Need) -> bool:
        return super().serves(experiment, need) and experiment.decoder is None and experiment.method != "sampled"

    def answer(self, experiment: Experiment, need: Need) -> Evidence:
        assert isinstance(need, NeedParities | NeedChances)
        if not need.insistent and 2 ** len(circuit_for(experiment).measurements) <= _FEW_OUTCOMES:
            raise Unsuited("its outcomes can be listed")
        run = _all_branches(experiment)
        with contextlib.suppress(CannotFollow):
            if not need.insistent and _listing_of(experiment, run, experiment.tags_read, _FEW_OUTCOMES):
                raise Unsuited("its outcomes can be listed")
        if len(cases := report_cases(run)) != 1 or cases[0].ending:
            raise Unsuited("its results decide what it reports")
        summaries = _Summaries(run, cases[0].conditions, values_by_tag(run, cases[0]))
        example = run.shot(run.coins.example(*cases[0].conditions)).shot
        if isinstance(need, NeedParities):
            return Parities(example=example, means=summaries.means, coverage=EVERY_RESULT, simulator=NAME)
        return NamedChances(
            example=example, of=summaries.of, blame=summaries.blame, coverage=EVERY_RESULT, simulator=NAME
        )


class _Summaries(NamedTuple):
    """Computes means and probabilities, for a program whose finished branches all report the same tags."""

    run: AllBranches
    finished: Sequence[Bit]
    values: dict[str, list[SymbolicValue]]

    def means(self, parities: Sequence[Collection[Slot]]) -> ParityMeans | None:
        coins = self.run.coins
        sums = (coins.sum_of(cast(Bit, self.values[tag][place]) for tag, place in slots) for slots in parities)
        try:
            odd = [coins.chance(*self.finished, parity) / coins.chance(*self.finished) for parity in sums]
        except TooHardToCount:
            return None
        return ParityMeans([float(1 - 2 * chance) for chance in odd], None, 0.0)

    def of(self, named: NamedOutcomes) -> tuple[float, list[float]]:
        chance, given = self.run.coins.chance, self._given(named)
        if (accepted := chance(*given)) <= RARE_GIVEN * chance(self.run.unfinished):
            return 0.0, [0.0] * (len(named.outcomes) + 1)
        shares = [chance(*given, *reporting(self.values, outcome)) / accepted for outcome in named.outcomes]
        return as_float(accepted), list(map(as_float, [*shares, Fraction(1 - sum(shares))]))

    def blame(self, named: NamedOutcomes, named_are_wrong: bool) -> FailingBranches | None:
        coins, given, (_, shares) = self.run.coins, self._given(named), self.of(named)
        is_named = coins.any_of(coins.all_of(reporting(self.values, outcome)) for outcome in named.outcomes)
        share = math.fsum(shares[:-1]) if named_are_wrong else shares[-1]
        return _blamed(self.run, [Faults(given, [is_named ^ (not named_are_wrong)])], share, given)

    def _given(self, named: NamedOutcomes) -> list[Bit]:
        return [*self.finished, *reporting(self.values, named.given)]


def _blamed(
    run: AllBranches, ways: Sequence[Faults], share: float, given: Sequence[Bit] = ()
) -> FailingBranches | None:
    """None where no result steers a gate or an exit, as the outcomes themselves then say all that there is to say."""
    ones = run.coins.simplest(run.failing(ways))
    failing = None if ones is None else run.blame(run.circuit, ways, ones, given, BranchShare(share))
    return failing if failing and (failing.gates or run.endings) else None
