"""Holding checks over the ranges of `for_all`, and over the draws of an RNG. Call all of this only in a worker.

A correct program fails at one value with a chance of at most alpha / n, where n values are tried. A bug at 5% of the
values is missed by the fair draws with a chance of at most alpha / 2, and by the check at a value that has it with a
chance of at most alpha / n. A noisy sweep may run out of modelled time, and then rules out only the share of the values
that its draws so far can.
"""

import functools
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from shotgate import _cost_model as cost_model
from shotgate._engine.concluding import concluded
from shotgate._engine.judgements import Judgement
from shotgate._engine.programs import Build
from shotgate._engine.ranges import Ranges, point_text
from shotgate._model.coverage import Choice, Coverage, Scope
from shotgate._model.program import DRAW
from shotgate._stats.ranges import Point, shrunk
from shotgate._stats.sequential import Verdict
from shotgate._suite.model import Assertion
from shotgate._workers import inside

# A failure is in hand by then, so shrinking stops at this share of the timeout.
_SHRINKING_ENDS = 0.7
# A sweep that ran out of time doesn't pass unless it rules out a bug at this share of the values.
_LARGEST_SHARE_MISSED = 0.5
_MOST_NAMED = 40

# Judges assertions on one build, given the free choices that the sweep ranges over.
type _JudgeBuild = Callable[[Build, Sequence[Assertion], Choice], dict[str, Judgement]]


class Sweep:
    """Judges assertions at each point of their ranges. `judge` does so for one build."""

    def __init__(self, ranges: Ranges, judge: _JudgeBuild, *, noisy: bool) -> None:
        settings = ranges.build.test.settings
        self._ranges, self._judge, self._noisy = ranges, judge, noisy
        self._deadline = time.monotonic() + _SHRINKING_ENDS * settings.timeout
        self._swept = Choice.VALUES | (Choice.DRAWS if DRAW in ranges.spans else Choice.NONE)
        # A limit that holds on every draw holds on them all together, where shots can find a far rarer bug.
        has_shots = DRAW in ranges.spans and any(key.form == "outcomes" for key in ranges.build.programs)
        together: list[Point] = [{name: settings.args[name] for name in settings.for_all}] if has_shots else []
        self._points = [*together, *ranges.ends_first()] if noisy else [*ranges.points, *together]

    def judgements(self, assertions: Sequence[Assertion], *, explain: bool) -> dict[str, Judgement]:
        """Return each assertion's judgement, by name. An assertion is tried at point after point until it
        doesn't pass.
        """
        passes: dict[str, list[Judgement]] = {assertion.name: [] for assertion in assertions}
        ended: dict[str, tuple[Point, Judgement]] = {}
        seconds_left = self._ranges.build.test.settings.timeout * cost_model.NOISY_SWEEP_SHARE
        for point in self._points:
            waiting = [assertion for assertion in assertions if assertion.name not in ended]
            if not waiting or (self._noisy and seconds_left < 0):
                break
            judged = self._at(point, waiting)
            seconds_left -= cost_model.SWEPT_POINT + sum(found.cost for found in judged.values())
            for name, found in judged.items():
                if found.finding and found.finding.verdict is Verdict.PASS:
                    passes[name].append(found)
                else:
                    ended[name] = point, found
        # Under noise the simplest value that fails is just past the limit, where it takes the most shots to tell.
        shrinks = explain and not (self._ranges.is_listed or self._noisy)
        return {
            assertion.name: self._failure(assertion, *ended[assertion.name], shrinks=shrinks)
            if assertion.name in ended
            else self._pass(assertion, passes[assertion.name])
            for assertion in assertions
        }

    def _at(self, point: Point, assertions: Sequence[Assertion]) -> dict[str, Judgement]:
        def here(assertion: Assertion) -> Assertion:
            check = assertion.check
            # The base's costs are those of all its draws together.
            check = check.measured_from("unchanged") if check.compares_with_base and DRAW in point else check
            return replace(assertion, check=check, alpha=assertion.alpha / len(self._points))

        with inside.pulse().doing(f"the test at {point_text(point)}"):
            build = self._ranges.build_at(point, assertions)
            found = self._judge(build, list(map(here, assertions)), self._swept)
        return {name: replace(judgement, build=build) for name, judgement in found.items()}

    def _failure(self, assertion: Assertion, point: Point, found: Judgement, *, shrinks: bool) -> Judgement:
        """Return the judgement of an assertion that didn't pass at `point`. With `shrinks`, it is for the simplest
        point that fails too.
        """
        if error := found.error:
            first, newline, rest = error.message.partition("\n")
            # Several assertions may share one error.
            error.message = f"{first.removesuffix(where := f' (at {point_text(point)})')}{where}{newline}{rest}"
            return found
        passed, spans = self._points[: self._points.index(point)], self._ranges.spans
        tried: dict[str, Judgement | None] = {**dict.fromkeys(map(point_text, passed)), point_text(point): found}

        def fails(other: Point) -> bool:
            if point_text(other) not in tried and time.monotonic() < self._deadline:
                tried[point_text(other)] = self._at(other, [assertion])[assertion.name]
            judged = tried.get(point_text(other))
            return bool(judged and judged.finding and judged.finding.verdict is Verdict.FAIL)

        if shrinks and point.keys() == spans.keys() and fails(point):
            point = shrunk(point, spans, fails)
        found = tried[point_text(point)] or found
        assert found.finding is not None
        finding = replace(found.finding, notes=(*found.finding.notes, *self._ranges.notes))
        finding = replace(finding, alpha=finding.alpha and assertion.alpha)
        return replace(found, finding=finding, values=point_text(point))

    def _pass(self, assertion: Assertion, passes: Sequence[Judgement]) -> Judgement:
        """Combine an assertion's passes into one judgement: that of the point nearest to failing, with the guarantee
        that holds for all.
        """
        findings = [judgement.finding for judgement in passes if judgement.finding]

        def precedence(index: int) -> tuple[bool, bool, float]:
            # Only all the draws together are compared with the base, so only that finding says if there was none.
            meets_base = assertion.check.compares_with_base and DRAW not in self._points[index]
            return meets_base, not findings[index].exact, findings[index].distance or 0.0

        place = max(range(len(findings)), key=precedence)
        worst, estimates = findings[place], [finding for finding in findings if not finding.exact]
        alphas = [finding.alpha for finding in findings]
        share, summary = self._ruled_out(self._points[: len(passes)], assertion.alpha)
        finding = replace(
            worst,
            method="sampled" if any(finding.method == "sampled" for finding in findings) else worst.method,
            detect=max([finding.detect or 0.0 for finding in estimates], default=share or worst.detect),
            interval=None if share and not estimates else worst.interval,
            shots=sum(finding.shots for finding in findings) or (len(findings) if share else 0),
            alpha=None if None in alphas else assertion.alpha if any(alphas) else 0.0,
            would_pass=functools.reduce(frozenset.intersection, (finding.would_pass for finding in findings)),
            expects_identity=all(finding.expects_identity for finding in findings),
            weaknesses=worst.weaknesses if all(finding.weaknesses for finding in findings) else (),
            skipped=any(finding.skipped for finding in findings),
            notes=(summary, *self._ranges.notes, *worst.notes),
        )
        if share > _LARGEST_SHARE_MISSED:
            coverage = Coverage(reason=f"{summary} Raise `timeout`, or narrow the ranges.")
        else:
            coverage = Coverage(every=self._swept, sampled=self._swept if share else Choice.NONE)
        swept = self._swept if self._ranges.build.test.settings.for_all else Choice.DRAWS
        return replace(passes[place], finding=concluded(finding, [(Scope(swept), coverage)]))

    def _ruled_out(self, tried: Sequence[Point], alpha: float) -> tuple[float, str]:
        """Return the least share of the values at which a bug would have been found, or 0 if all were tried; and a note
        that says so.
        """
        ranges = self._ranges
        names = ", ".join("the RNG's seed" if name == DRAW else f"`{name}`" for name in ranges.spans)
        if len(tried) < len(self._points):
            texts = dict.fromkeys(point_text(point) for point in tried if point.keys() == ranges.spans.keys())
            draws = len(list(itertools.takewhile(lambda point: point_text(point) in texts, ranges.draws)))
            share = 1 - (alpha / 2) ** (1 / draws) if draws else 1.0
            more = f" and {len(texts) - _MOST_NAMED:,} more" if len(texts) > _MOST_NAMED else ""
            summary = f"Under noise there was time only for {'; '.join(list(texts)[:_MOST_NAMED]) or 'no value'}{more}."
            if share > _LARGEST_SHARE_MISSED:
                return share, summary
        elif ranges.is_listed:
            return 0.0, f"All {len(ranges.points):,} values of {names} were tried."
        else:
            share = ranges.share
            summary = (
                f"{len(ranges.points):,} values of {names} were tried: edge values, and {len(ranges.draws):,} random "
                "draws."
            )
        return share, f"{summary} A bug at {100 * share:.3g}% of the values passes with a chance of at most {alpha:g}."
