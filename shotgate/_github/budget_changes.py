"""How one budgets file differs from another."""

from collections.abc import Sequence
from dataclasses import dataclass

from shotgate._report.markdown import code, row, table_head
from shotgate._report.wording import number
from shotgate._suite.budgets import Budget, Budgets

_MOST_ROWS = 150


@dataclass(frozen=True)
class Change:
    test: str
    check: str
    old: Budget | None
    new: Budget | None

    @property
    def loosened(self) -> bool:
        if not (self.old and self.new):
            return False
        return self.new.allow > self.old.allow or self.new.detect > self.old.detect

    @property
    def matters(self) -> bool:
        """Whether it is more than sampling error."""
        if not (self.old and self.new) or self.old.depends_on != self.new.depends_on:
            return True
        moved = max(abs(self.new.allow - self.old.allow), abs(self.new.detect - self.old.detect))
        return moved > max(self.old.margin, self.new.margin)

    @property
    def kind(self) -> str:
        if not (self.old and self.new):
            return "new" if self.new else "removed"
        tightened = self.new.allow < self.old.allow or self.new.detect < self.old.detect
        return "**loosened**" if self.loosened else "tightened" if tightened else "same limits"

    def movement(self, name: str) -> str:
        return " → ".join(number(getattr(budget, name)) if budget else "none" for budget in (self.old, self.new))


def budget_changes(old: Budgets, new: Budgets) -> list[Change]:
    """The loosened ones first."""
    keys = sorted({(test, check) for budgets in (old, new) for test in budgets for check in budgets[test]})
    changes = [Change(*key, *(budgets.get(key[0], {}).get(key[1]) for budgets in (old, new))) for key in keys]
    return sorted((change for change in changes if change.old != change.new), key=lambda change: not change.loosened)


def changes_table(changes: Sequence[Change]) -> str:
    rows = [
        row([each.kind, code(each.test), code(each.check), *map(each.movement, ("allow", "detect", "drift"))])
        for each in changes[:_MOST_ROWS]
    ]
    rest = f"\n{len(changes) - _MOST_ROWS:,} more are in the diff.\n" if len(changes) > _MOST_ROWS else ""
    return table_head(["Change", "Test", "Check", "Allow", "Detect", "Drift"]) + "".join(rows) + rest
