"""The family of checks on a program's distribution of outcomes."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

from shotgate._checks import judging
from shotgate._checks.base import Check, Terms
from shotgate._checks.drawing import Take
from shotgate._checks.values import Table
from shotgate._model.evidence import Evidence, Outcomes
from shotgate._model.experiment import Need, NeedOutcomes
from shotgate._model.finding import Finding
from shotgate._stats.sequential import Verdict

# Stands for every outcome that a check doesn't name.
STRANGER = "a stranger"


class OutcomeCheck(Check):
    """A check on the distribution of outcomes. It can be judged on shots, or on exact probabilities."""

    # Whether `exit`, `panic` and `-` are outcomes like any other.
    whole_outcomes: ClassVar[bool] = False
    # Whether it passes or fails each outcome alone, so that outcomes of different shapes can be considered apart.
    judges_each_outcome: ClassVar[bool] = False
    # The field that holds the outcomes this check names.
    keys_field: ClassVar[str] = ""
    # Whether it reads each outcome as a number.
    reads_numbers: ClassVar[bool] = False

    def needs(self, terms: Terms) -> Sequence[Need]:
        need = NeedOutcomes(basis=self.read_basis, shots=self.forecast(terms), precise=self.is_sharpened(terms))
        return [replace(need, against=name) for name in (None, *self.references())]

    def judge(self, evidence: Sequence[Evidence], terms: Terms) -> Finding:
        return judging.judge_outcomes(self, cast(Sequence[Outcomes], evidence), terms)

    @abstractmethod
    def forecast(self, terms: Terms) -> int:
        """About how many shots a correct program takes to pass."""

    @abstractmethod
    def judge_sample(self, take: Take, terms: Terms) -> Finding:
        """The verdict on as many outcomes as it needs."""

    @abstractmethod
    def judge_exact(self, weights: Mapping[Any, float], unvisited: float, terms: Terms) -> Finding | None:
        """The verdict on these probabilities. None if the share that is `unvisited` could still change it."""

    def is_sharpened(self, terms: Terms) -> bool:
        """Whether a limit that the suite writes takes a sharper `detect` than the usual one."""
        return False

    def fitted(self, terms: Terms, shot_cost: float, available: float = math.inf) -> Terms:
        """The terms for sampling at this modelled cost: how sharp to be, and the most shots to draw."""
        return terms

    def would_pass(self, weights: Mapping[Any, float], finding: Finding, terms: Terms) -> bool:
        """Whether a program with these probabilities could pass too, judged in the way that gave this finding."""
        other = self.judge_exact(weights, 0.0, terms)
        return other is not None and other.verdict is Verdict.PASS

    def passes_on_random_bits(self, bits: int, named: Collection[str], finding: Finding, terms: Terms) -> bool:
        """`would_pass`, for this many fair coins. `named` are those of its outcomes that they can give."""
        share = 2.0**-bits
        return self.would_pass(dict.fromkeys(named, share) | {STRANGER: 1 - share * len(named)}, finding, terms)

    @property
    def reads_every_digit(self) -> bool:
        """Whether its scale is too fine for numbers that are rounded as outcomes usually are."""
        return False

    def named_outcomes(self) -> tuple[str, ...]:
        """The outcomes that the suite writes in it."""
        named = getattr(self, self.keys_field) if self.keys_field else ()
        return (named,) if isinstance(named, str) else tuple(named)

    def expected_shares(self) -> Mapping[str, float]:
        """The probability that it expects of each outcome for which it expects one."""
        return {}

    def is_unwanted(self, outcome: str) -> bool:
        """Whether any shot with this outcome counts against the program."""
        return False

    def overlooks_strangers(self, terms: Terms) -> bool:
        """Whether a program could pass by giving outcomes of a shape that the check wasn't written for."""
        return not self.whole_outcomes

    def accept(self, kinds: str, outcome: str) -> None:
        """Raise if this check has no meaning for the outcome, whose values have these kinds."""

    def require_falsifiable(self, bits: int, finding: Finding) -> None:
        """Raise if a program whose outcomes are always this many bits couldn't fail."""


class Expecting(OutcomeCheck):
    """A check against a table of probabilities."""

    whole_outcomes = True
    keys_field = "expected"

    expected: Table
    """The probability of each outcome."""

    def expected_shares(self) -> Mapping[str, float]:
        return self.expected
