"""Comparing a function with its old self, at the widths and values that its signature suggests."""

import contextlib
import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shotgate._changes.baselines import reason
from shotgate._changes.functions.builds import Arguments, Builds
from shotgate._changes.functions.changed import ChangedFunction
from shotgate._changes.functions.costs import cost_changes
from shotgate._changes.functions.proving import CONTROLLED, Proof, compare_builds, compare_under_control, never_panics
from shotgate._changes.functions.signatures import other_options, renamed
from shotgate._engine.arguments import (
    COMPARED,
    NeedsValues,
    Trial,
    Trials,
    arguments_text,
    build_for,
    certain_panic,
    flattened,
)
from shotgate._errors import CutShort, DoesNotCompile, ShotgateError
from shotgate._files import shown
from shotgate._report.comparison import Change
from shotgate._report.functions import FunctionResult
from shotgate._sources.base import Alteration
from shotgate._sources.guppy.open_parameters import open_parameters
from shotgate._sources.guppy.warming import warm_up
from shotgate._sources.revision import Revision
from shotgate._workers.pool import Task, Workers

_TIMEOUT = 300.0
# Values that are compiled in, such as the fields of a struct, take a build each. These many are made at each width,
# and for a function that has no widths.
_MOST_BUILDS, _MOST_BUILDS_WITHOUT_WIDTHS = 4, 16
# A threshold that the change moves is tried as a width, up to this.
_WIDEST = 130
# With proofs at this many widths, a larger one need only agree on a random input. The verdict leaves that width out.
_FEWEST_PROVED_WIDTHS = 2
_MOST_LISTED_ARRAYS = 4
_READS_VALUES = Alteration(reads_values=True)

type Compared = tuple[FunctionResult, list[Change]]


def compare_functions(changes: Sequence[ChangedFunction], revision: Revision, workers: Workers) -> list[Compared]:
    """For each changed function, its verdict and the changes in its costs."""
    pairs = [change for change in changes if _is_comparable(change)]
    if pairs:
        warm_up()
    tasks = [Task(functools.partial(_compared, pair, revision), _TIMEOUT, pair.function.name) for pair in pairs]
    results, compared = iter(workers.map("Comparing functions", tasks)), list[Compared]()
    for change in changes:
        found = next(results) if _is_comparable(change) else change.problem
        if found is None:
            compared.append((_result(change, verdict="new" if change.new else "removed"), []))
        elif isinstance(found, ShotgateError):
            words = str(found) if isinstance(found, NeedsValues) else reason(found, revision)
            compared.append((_result(change, verdict="unknown", reason=_in_work_tree(words, revision)), []))
        else:
            compared.append(found)
    return compared


def _result(change: ChangedFunction, **fields: Any) -> FunctionResult:
    function = change.function
    return FunctionResult(
        name=function.name, file=shown(change.file), line=function.line, through=list(change.through), **fields
    )


def _in_work_tree(words: str, revision: Revision) -> str:
    return words.replace(f"{shown(revision.counterpart(Path.cwd()))}/", "").replace(f"{shown(revision.copy)}/", "")


def _is_comparable(change: ChangedFunction) -> bool:
    return bool(change.old and change.new and not change.problem)


def _compared(change: ChangedFunction, revision: Revision) -> Compared:
    """Compare the two versions from the smallest width up, and stop at the first difference."""
    assert change.old is not None
    assert change.new is not None
    comparison = _FunctionComparison(change, revision)
    moved = {int(number) + step for number in change.edited_thresholds if 1 <= number <= _WIDEST for step in range(3)}
    # Each constant is tried, and so is the next one up. These are for the other side of a threshold.
    beyond = {number / 2 if 0 < abs(number) < 1 else number - 1 for number in change.edited_thresholds}
    trials = (
        trial
        for options in ({}, *other_options(change.old, change.new))
        for trial in Trials(
            change.old.ref,
            options,
            revision=revision,
            alteration=_READS_VALUES,
            # A constant is given to all the numbers at once, so with one there is a sample in which they are equal.
            constants=change.thresholds | beyond | {2},
            more_sizes=moved,
        )
    )
    if not any(map(comparison.differs_at, trials)):
        comparison.require_edits_to_show()
    return comparison.result(), comparison.costs()


class _FunctionComparison:
    def __init__(self, change: ChangedFunction, revision: Revision) -> None:
        assert change.old is not None
        assert change.new is not None
        self._change, self._revision, self._ref = change, revision, change.new.ref
        self._tried: list[Arguments] = []
        self._left_out: list[tuple[Arguments, ShotgateError]] = []
        # The arguments at which the two weren't proved the same, but agree on a random input, and the widths at which
        # they were proved.
        self._unproved: list[Arguments] = []
        self._proved_sizes: set[str] = set()
        # The first difference, or else the first that couldn't be decided.
        self._failure: Proof | None = None
        # The arguments at which the costs are compared.
        self._costed: Arguments | None = None
        # How many samples of compiled-in values have been tried, besides the first of each width.
        self._turn = 0
        with revision.entered():
            old = open_parameters(change.old.ref, {})
        try:
            new = open_parameters(self._ref, {})
        except ShotgateError:
            # Building it gives the same error, as a difference.
            new = old
        names = renamed(old, new)
        old_lines, new_lines = change.conditional_lines
        self._old, self._new = Builds({}, old_lines), Builds(names, new_lines)
        self._renames_output = any(p.may_change and names[p.name] != p.name for p in old.parameters)

    def differs_at(self, trial: Trial) -> bool:
        """Compare the two at each of the trial's samples, until one shows a difference."""
        if trial.build is None:
            assert trial.problem is not None
            self._left_out.append((trial.sizes, trial.problem))
            return False
        first, *others = trial.samples
        self._old.add(trial.build)
        self._new.add(build_for(self._ref, {}, self._new.renamed(trial.ranges), None, _READS_VALUES))
        # Each width goes on from where the last one stopped, so that between them they try more values.
        start = self._turn % max(1, len(others))
        builds_left = (_MOST_BUILDS if trial.sizes else _MOST_BUILDS_WITHOUT_WIDTHS) - 1
        for sample in [first, *others[start:], *others[:start], *trial.panicking]:
            if not self._old.reusable(sample):
                if not builds_left:
                    continue
                builds_left, self._turn = builds_left - 1, self._turn + 1
            if (proof := self._proof_at(sample, is_first=sample is first)) is None:
                continue
            if proof.agrees_on_sample and len(self._proved_sizes - {str(trial.sizes)}) >= _FEWEST_PROVED_WIDTHS:
                self._unproved.append(sample)
                continue
            self._tried.append(sample)
            self._proved_sizes.update([str(trial.sizes)] if proof.verdict == "same" else [])
            if proof.verdict == "differs" or (proof.verdict == "unknown" and not self._failure):
                lead = f"With {arguments_text(sample)}: " if sample else ""
                self._failure = proof._replace(words=lead + proof.words)
            if proof.verdict == "differs":
                return True
            if isinstance(self._new.at(sample).programs[COMPARED], ShotgateError):
                # It would be compiled again for each other sample, and fail alike.
                break
        return False

    def _proof_at(self, sample: Arguments, *, is_first: bool) -> Proof | None:
        """The verdict at one set of arguments. None if they are left out, as the old version fails there."""
        old = self._old.at(sample)
        if isinstance(before := old.programs[COMPARED], ShotgateError):
            self._left_out.append((sample, before))
            return None
        new = self._new.at(sample)
        if isinstance(after := new.programs[COMPARED], CutShort):
            raise after
        if isinstance(after, ShotgateError):
            self._costed, words = None, reason(after, self._revision)
            if isinstance(after, DoesNotCompile):
                return Proof("differs", f"It no longer compiles. {words}")
            return Proof("unknown", f"Its new version can't be built. {words}")
        if panic := certain_panic(before):
            if never_panics(after):
                return Proof("differs", panic.message.replace("It panics", "It runs, where it used to panic"))
            self._left_out.append((sample, panic))
            return None
        if is_first:
            self._costed = sample if before.identity != after.identity else None
        proof = compare_builds(old, new)
        if proof.verdict == "differs" and self._renames_output:
            return Proof("unknown", "A parameter that it may change was renamed.")
        if proof.verdict == "same" and before.is_controllable:
            return compare_under_control(self._old.at(sample, CONTROLLED), self._new.at(sample, CONTROLLED))
        return proof

    def require_edits_to_show(self) -> None:
        """Two that agree are the same only if each edit could have shown, so its line must have run.

        With no arguments to choose, a line that didn't run never does.
        """
        if self._change.edits_exit and not self._failure:
            self._failure = Proof("unknown", "The message or the signal of an `exit` changed. All else is the same.")
        if self._failure or not self._tried or not (any(self._tried) or self._change.function.kind == "factory"):
            return
        # The widest reach the most, and their builds with lines are wanted for the costs too.
        tried = [*filter(None, [self._costed]), *self._tried[::-1], *(sample for sample, _ in self._left_out)]
        for builds, own, helper in ((self._new, "", " of `{}`"), (self._old, " of its old self", " of the old `{}`")):
            if missed := builds.first_line_never_run(tried):
                function, line = missed
                owner = own if function in (self._change.old, self._change.new) else helper.format(function.name)
                words = f"The change touches line {line}{owner}, which wasn't seen to run at any arguments tried."
                self._failure = Proof("unknown", words)
                return

    def result(self) -> FunctionResult:
        fields: dict[str, Any] = {"tried": _tried_text(self._tried), "arguments": self._tried}
        fields["unproved"] = _tried_text(self._unproved)
        fields["left_out"] = [
            f"{arguments_text(arguments) or 'Its old self'}: {reason(problem, self._revision)}"
            for arguments, problem in self._left_out
        ]
        if not self._tried:
            words = f"Its old self doesn't run at any arguments that were tried. {''.join(fields['left_out'][:1])}"
            return _result(self._change, verdict="unknown", reason=words, **fields)
        if self._failure is None:
            return _result(self._change, verdict="same", **fields)
        key = "witness" if self._failure.verdict == "differs" else "reason"
        return _result(self._change, verdict=self._failure.verdict, **{key: self._failure.words}, **fields)

    def costs(self) -> list[Change]:
        """The counts that changed, at the last width tried. Empty if either version can't be counted."""
        with contextlib.suppress(ShotgateError):
            return [] if self._costed is None else list(cost_changes(self._change, self._old, self._new, self._costed))
        return []


def _tried_text(tried: Sequence[Arguments]) -> str:
    """Each argument's values, like `n=1, 2, 3; theta=0.3, -0.7`, and a count unless each went with every other."""
    values: dict[str, dict[str, None]] = {}
    for arguments in tried:
        for name, value in flattened(arguments).items():
            values.setdefault(name, {})[str(value)] = None

    def listed(texts: list[str]) -> str:
        is_arrays = texts[0].startswith("[") and len(texts) > _MOST_LISTED_ARRAYS
        shown_texts = texts[:_MOST_LISTED_ARRAYS] if is_arrays else texts
        return ", ".join(shown_texts) + f" and {len(texts) - len(shown_texts)} more" * is_arrays

    text = "; ".join(f"{name}={listed(list(texts))}" for name, texts in values.items())
    if len(tried) < math.prod(map(len, values.values())) and tried:
        text += f" (in {len(tried)} combinations)"
    return text or ("every input; it has no widths or values" if tried else "")
