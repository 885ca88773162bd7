"""The family of checks on a program's distribution of outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from shotgate._checks.base import Context
from shotgate._checks.outcomes.criteria import OutcomeCriteria
from shotgate._checks.outcomes.judging import judge_outcomes
from shotgate._checks.values import Table
from shotgate._model.evidence import Evidence, Outcomes
from shotgate._model.experiment import Need, NeedOutcomes
from shotgate._model.finding import Finding


class OutcomeCheck(OutcomeCriteria):
    """A check on the distribution of outcomes. It can be judged on shots, or on exact probabilities."""

    def needs(self, context: Context) -> Sequence[Need]:
        need = NeedOutcomes(basis=self.read_basis, shots=self.forecast(context), precise=self.is_sharpened(context))
        return [replace(need, against=name) for name in (None, *self.references())]

    def judge(self, evidence: Sequence[Evidence], context: Context) -> Finding:
        return judge_outcomes(self, cast(Sequence[Outcomes], evidence), context)


class Expecting(OutcomeCheck):
    """A check against a table of probabilities."""

    whole_outcomes = True
    keys_field = "expected"

    expected: Table
    """The probability of each outcome."""

    def expected_shares(self) -> Mapping[str, float]:
        return self.expected
