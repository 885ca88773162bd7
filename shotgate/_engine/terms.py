"""The conditions that a test's settings and a budget set for one check."""

from shotgate._checks.base import Terms, Thresholds
from shotgate._suite.budgets import Budget
from shotgate._suite.model import Assertion, SuiteTest

# The share of `timeout` that shots beyond an unset `max_shots` may be modelled to take. The rest is for a machine
# that is slower than the model's, or busy.
_SPARE_SHARE = 0.25


def terms_for(test: SuiteTest, assertion: Assertion, budget: Budget | None, *, noisy: bool = False) -> Terms:
    """The conditions that this assertion is judged under."""
    settings = test.settings
    return Terms(
        alpha=assertion.alpha,
        max_shots=settings.max_shots,
        spare_seconds=0.0 if "max_shots" in settings.model_fields_set else settings.timeout * _SPARE_SHARE,
        seed=test.seed_for("simulated statistics", assertion.name),
        timeout=settings.timeout,
        noisy=noisy,
        budget=Thresholds(budget.allow, budget.detect) if budget else None,
    )
