"""The sentences and plain-text blocks that every rendering shares."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from shotgate._model.finding import DISALLOWED
from shotgate._notebooks import cell_and_line, place_text
from shotgate._report.coverage import coverage_headline
from shotgate._report.model import CheckResult, MutantResult, Problem, Report, Share

CHECK_COLUMNS = ("Verdict", "Test", "Check", "Pass", "Method", "Measured", "Distance", "Allow", "Detect", "Headroom")
BUDGET_COLUMNS = ("Test", "Check", "Drift", "Margin", "Allow", "Detect", "Shots")
# The types of check whose distance is a difference of averages, and not a share of the runs.
_AVERAGES = ("mean", "expectation_value", "observable")
_BAR_WIDTH = 20
_OUTCOMES_SHOWN = 12
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with control characters escaped, since they would break XML or drive a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None) -> str:
    """A number to four decimals, or to as many more as it takes to show how far it is from 0 or from 1. Empty
    for None.
    """
    if value is None:
        return ""
    if 0 < abs(value) < 1e-12:
        # Only a quantity in tiny units is this small, and its digits matter as any other's do.
        return f"{value:.5g}"
    if 0 < abs(value) < 1e-4:
        return f"{value:.1e}"
    nearest = min(abs(value), abs(1 - abs(value)))
    decimals = max(4, 1 - math.floor(math.log10(nearest))) if nearest > 1e-9 else 4
    return f"{round(value, decimals) + 0.0:.{decimals}f}".rstrip("0").rstrip(".")


def plural(count: int, noun: str) -> str:
    """The count with its noun, like "1 shot" or "2,000 shots"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verdict_word(report: Report) -> str:
    """The word that starts a run's last line, such as PASS or FAIL. It is WEAK if mutants survived unexplained, and
    DONE for a command that only reports.
    """
    only_reports = report.command == "diff" and not (report.function_search and report.function_search.check)
    only_reports |= report.command == "coverage" and report.min_coverage is None
    if (only_reports or report.command in ("profile", "estimate")) and report.verdict == "pass":
        return "DONE"
    return "WEAK" if report.verdict == "pass" and report.unexplained_survivors else report.verdict.upper()


def functions_headline(report: Report) -> str:
    """A sentence on how many functions changed and with what verdicts, without its full stop."""
    if (search := report.function_search) is None:
        return "No function was compared"
    counts, since = Counter(function.verdict for function in report.functions), f"since {search.commit[:7]}"
    if not counts:
        return f"No Guppy function changed {since} ({search.unchanged:,} found)"
    parts = [f"{count:,} {verdict}" for verdict, count in sorted(counts.items())]
    found = ", ".join(parts).replace("differs", "differs" if counts["differs"] == 1 else "differ")
    if search.covered is not None:
        return f"{plural(counts.total(), 'changed function')} that no test covers on all inputs: {found}"
    return f"{counts.total():,} of {plural(counts.total() + search.unchanged, 'function')} changed {since}: {found}"


def headline(report: Report) -> str:
    """A few short sentences that count the run's results, such as "3 checks passed, 1 failed." """
    checks = Counter(check.verdict for check in report.checks)
    words = {"fail": "failed", "inconclusive": "inconclusive", "error": "not judged", "skipped": "skipped"}
    parts = [f"{plural(checks['pass'], 'check')} passed"]
    parts += [f"{checks[verdict]:,} {word}" for verdict, word in words.items() if checks[verdict]]  # type: ignore[index]
    measured = {
        "profile": f"{plural(len(report.profiled), 'test')} profiled",
        "estimate": f"{plural(len(report.estimates), 'value')} estimated",
        "diff": functions_headline(report),
        "coverage": coverage_headline(report.coverage, report.min_coverage),
    }
    sentences = [measured.get(report.command, ", ".join(parts))]
    if report.repair_searches is not None:
        failing, repaired = len(report.repair_searches), len({repair.test for repair in report.repairs})
        sentences.append(
            f"{repaired} of {plural(failing, 'failing test')} can be repaired" if failing else "Nothing to repair"
        )
    if planted := [mutant for mutant in report.mutants if mutant.kind == "planted" and mutant.verdict != "skipped"]:
        sentences.append(
            f"{sum(mutant.verdict == 'caught' for mutant in planted)} of {len(planted)} planted mutants caught"
        )
    if generated := Counter(mutant.verdict for mutant in report.mutants if mutant.kind == "generated"):
        counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(generated.items()))
        score = "none" if report.score is None else f"{report.score:.1%}"
        minimum = "" if report.min_score is None else f", minimum {report.min_score:.1%}"
        sentences.append(f"Mutation score {score}{minimum} ({counts})")
    if report.coverage and report.command == "mutate":
        sentences.append(f"{plural(len(report.coverage), 'function')} that no test reaches")
    if unchecked := report.unchecked_noisy_limits:
        sentences.append(f"{plural(unchecked, 'noisy limit')} not checked (see --noise)")
    if report.weak_tests:
        sentences.append(plural(len(report.weak_tests), "weak test"))
    if report.budgets:
        sentences.append(f"{plural(sum(map(len, report.budgets.values())), 'budget')} calibrated")
    if report.errors:
        sentences.append(plural(len(report.errors), "error"))
    if report.shard:
        sentences.append(f"Shard {report.shard.index} of {report.shard.count}")
    return ". ".join(sentences) + "."


def _judged(report: Report) -> tuple[list[CheckResult], list[CheckResult]]:
    """The checks that got a verdict, and those among them that rest on a sample."""
    judged = [check for check in report.checks if check.verdict not in ("skipped", "error")]
    judged = [] if report.command == "calibrate" else judged
    return judged, [check for check in judged if check.method == "sampled" or check.alpha]


def _least_sensitive(sampled: Sequence[CheckResult]) -> CheckResult | None:
    """The sampled pass that leaves room for the largest bug, or None if none passed with a guarantee."""
    passed = [check for check in sampled if check.ruled_out]
    return max(passed, key=lambda check: (check.ruled_out or 0) / check.scale, default=None)


def guarantee(report: Report) -> str:
    """A sentence or two for the end of a run, on what its checks could have missed. It holds no text of the user's."""
    judged, sampled = _judged(report)
    if not sampled:
        methods = sorted({"exact", *(check.method for check in judged)}, key=lambda method: (method != "exact", method))
        return f"Every check was {' or '.join(methods)}, so none can flake." if judged else ""
    is_one = len(sampled) == 1
    text = "One check was sampled." if is_one else f"{len(sampled):,} checks were sampled."
    if (weakest := _least_sensitive(sampled)) and weakest.ruled_out:
        bug = f"a bug that shows in under {_percent(weakest.ruled_out, 2)} of runs"
        if weakest.type in _AVERAGES:
            bug = f"a bug that moves an average by under {weakest.ruled_out:.2g}"
        text += f" {'It' if is_one else 'They'} may miss {bug}."
    if unguaranteed := sum(check.verdict == "pass" and check.miss is None for check in sampled):
        text += f" {plural(unguaranteed, 'estimate')} passed with no guarantee."
    return text


def statistics(report: Report) -> str:
    """The run's shots, its chances of a wrong verdict each way, and its least sensitive check. Empty if exact."""
    judged, sampled = _judged(report)
    if not sampled:
        return ""
    estimates = sum(check.alpha is None for check in judged)
    unbounded = f", not counting {plural(estimates, 'estimate')} with no guarantee" if estimates else ""
    text = f"{plural(report.shots, 'shot')}. Chance of a false failure: at most {report.false_failure_bound:.3g}"
    text += f"{unbounded}."
    if weakest := _least_sensitive(sampled):
        miss = max(check.miss or 0 for check in sampled if check.ruled_out)
        text += (
            f" Chance of a missed bug: at most {miss:.3g}, for one as large as a check's `detect`. "
            f"The least sensitive check is {check_title(weakest)}, which rules out {number(weakest.ruled_out)}."
        )
    return printable(text)


def effort(check: CheckResult) -> str:
    """`exact`, `bounded` or the number of shots. Empty if the check wasn't judged."""
    if check.verdict in ("skipped", "error"):
        return ""
    return plural(check.shots, "shot") if check.method == "sampled" and check.shots else check.method


def method(check: CheckResult) -> str:
    return effort(check) + (f" ({check.simulator})" if check.simulator and effort(check) else "")


def measured(check: CheckResult) -> str:
    """The quantity that the check is about, with its interval and its limits. Empty if that is just the distance."""
    if check.value is None or check.quantity in (None, "distance"):
        return ""
    written = {limit for limit in check.value_limits if limit is not None}
    # A tight tolerance, or a near miss, would otherwise print as the same number twice.
    distinct = written if check.verdict == "pass" else written | {check.value}
    spelt = number if len(set(map(number, distinct))) == len(distinct) else "{:.12g}".format
    text = f"{check.quantity} {spelt(check.value)}"
    if check.value_interval:
        text += f" ({' to '.join(map(spelt, check.value_interval))})"
    limits = [spelt(limit) for limit in check.value_limits if limit is not None]
    if not limits:
        return text
    noun = "limits" if len(limits) == 2 else "limit" if check.value_limits[0] is None else "lower limit"
    return f"{text}, {noun} {' to '.join(limits)}"


def coverage(check: CheckResult) -> str:
    """How much the check saw: its inputs, the shots that counted, and what a pass ruled out."""
    parts = []
    if check.inputs_tried is not None:
        parts.append(f"{plural(check.inputs_tried, 'input')} tried, {check.inputs_left_out or 0:,} left out")
    if check.accepted is not None:
        parts.append(f"{_percent(check.accepted)} of shots accepted")
    if check.entry_tolerance is not None:
        parts.append(f"each entry within {number(check.entry_tolerance)}")
    if check.operator_distance is not None:
        parts.append(f"operator distance {number(check.operator_distance)}")
    if check.ruled_out and check.interval:
        parts.append(f"rules out a distance of {number(check.ruled_out)}")
    elif check.ruled_out:
        parts.append(f"rules out a bug in {_percent(check.ruled_out)} of runs")
    return "; ".join(parts)


def _with_coverage(text: str, check: CheckResult) -> str:
    return "; ".join(filter(None, [text, coverage(check)]))


def result(check: CheckResult) -> str:
    """The check's cell in the brief table: what it measured, its limit, and how much it covered."""
    if (quantity := measured(check)) or check.distance is None or check.allow is None:
        return _with_coverage(quantity, check)
    interval = (
        f" ({' to '.join(map(number, check.interval))})"
        if check.interval and check.method in ("sampled", "bounded")
        else ""
    )
    return _with_coverage(f"distance {number(check.distance)}{interval}, limit {number(check.allow)}", check)


def check_cells(check: CheckResult) -> list[str]:
    """The check's row in a table of `CHECK_COLUMNS`."""
    numbers = (check.distance, check.allow, check.detect if check.method == "sampled" else None, check.headroom)
    found = _with_coverage(measured(check), check)
    return [check.verdict.upper(), check.test, check.name, check.stage, method(check), found, *map(number, numbers)]


def budget_rows(report: Report) -> Iterator[list[str]]:
    for test, checks in report.budgets.items():
        for name, budget in checks.items():
            numbers = (budget.drift, budget.margin, budget.allow, budget.detect)
            yield [test, name, *map(number, numbers), f"{budget.shots:,}" if budget.shots else "exact"]


def check_title(check: CheckResult) -> str:
    return f"{check.test} / {check.name} ({check.stage})"


def _percent(share: float, digits: int = 4) -> str:
    return f"{float(f'{100 * share:.{digits}g}'):g}%"


def _findings(check: CheckResult, *, verbose: bool) -> Iterator[str]:
    """Sentences on what the check measured. The confidence interval of a distance is given only if `verbose`."""
    is_exact = check.method in ("exact", "probed")
    how = " (computed exactly)" if check.method == "exact" else ""
    if check.method == "sampled" and check.shots:
        how = f" (from {plural(check.shots, 'shot')})"
    if check.quantity == DISALLOWED and check.value is not None and check.allow is not None:
        limit = f"at most {_percent(check.allow)} may" if check.allow else "none may"
        yield f"{_percent(check.value)} of shots give a disallowed outcome, and {limit}{how}."
    elif quantity := measured(check):
        yield f"Found {quantity}{how}."
    if not check.interval or check.distance is None:
        return
    low, high = map(number, check.interval)
    if check.method == "bounded":
        yield f"The distance is certainly between {low} and {high}, and at most {number(check.allow)} is allowed."
    elif not measured(check):
        yield f"The distance is {number(check.distance)}{how}, and at most {number(check.allow)} is allowed."
    if verbose and check.method != "bounded" and not is_exact:
        thresholds = f"allow is {number(check.allow)} and detect is {number(check.detect)}"
        yield f"The true distance is between {low} and {high}; {thresholds}."


def _evidence(check: CheckResult, *, verbose: bool) -> list[str]:
    """What is wrong and where in the program, and then what was expected and what was found."""
    lines = [*filter(None, [check.witness]), *_findings(check, verbose=verbose)]
    basis = "" if check.basis == "Z" else f", in the {check.basis} basis"
    lines.insert(min(1, len(lines)), f"Expected {check.expectation}{basis}.")
    if check.verdict == "fail" and (where := place(*(check.blamed or (check.program_file, check.program_line)))):
        lines[0] = lines[0] if where in lines[0] else f"{where}: {lines[0]}"
    if seen := coverage(check):
        lines.append(f"{seen[0].upper()}{seen[1:]}.")
    lines += check.branches.sentences() if check.branches else ()
    if check.faults:
        lines += [*(witness.text for witness in check.faults.witnesses[1:]), *check.faults.line_sentences()]
    return lines


def summarise_check(check: CheckResult) -> list[str]:
    """All the sentences about one check, for a page that draws its outcomes itself."""
    return [*_evidence(check, verbose=True), *check.notes]


def explain_check(check: CheckResult, alike: Sequence[CheckResult] = (), *, verbose: bool = False) -> str:
    """The text of a failure: what is wrong and where, the evidence, and what to do.

    `alike` are other checks that fail in the same way, and are only named.
    """
    paragraphs = [_evidence(check, verbose=verbose)]
    if alike:
        paragraphs[0].append(f"The same goes for {', '.join(map(check_title, alike))}.")
    if check.outcomes:
        tags = [f"Outcomes are made of the tags {', '.join(check.tags)}."] if any(check.tags) else []
        paragraphs.append([*_bars(check.outcomes), *tags])
    paragraphs.append([*check.notes, *([f"Replay: {check.replay}"] if check.replay else [])])
    return printable("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def alike_failures(checks: Sequence[CheckResult]) -> list[list[CheckResult]]:
    """The failed checks, grouped so that one bug is explained once.

    Checks are alike if they blame the same line. So are the rows of a matrix and the two passes, for one assertion.
    """
    groups: dict[object, list[CheckResult]] = {}
    for check in checks:
        if check.failed:
            cause = check.blamed or (check.program_file, check.program_line, check.file, check.line, check.name)
            groups.setdefault((check.verdict, check.type, cause), []).append(check)
    return list(groups.values())


def surprise(share: Share) -> float:
    """How far an outcome's share is from what was expected, for ranking which outcomes to show."""
    if share.expected is not None:
        return abs(share.observed - share.expected)
    return share.observed + (share.unwanted and share.observed > 0)


def _share(value: float) -> str:
    return f"{value:.1e}" if 0 < value < 1e-3 else f"{value:.4f}"


def _bars(shares: Sequence[Share]) -> Iterator[str]:
    rows = sorted(shares, key=lambda share: -round(surprise(share), 6))[:_OUTCOMES_SHOWN]
    scale = max(max(share.observed, share.expected or 0) for share in rows) or 1
    width = max(len("outcome"), *(min(len(share.outcome), 80) for share in rows))
    compared = any(share.expected is not None for share in rows)

    def cell(value: float | None) -> str:
        length = 0 if not value else max(round(value / scale * _BAR_WIDTH), value > 1e-9)
        return f"{'' if value is None else _share(value):<7} {'█' * length:<{_BAR_WIDTH}} "

    yield f"{'outcome':<{width}}  " + (f"{'expected':<{_BAR_WIDTH + 9}}" if compared else "") + "observed"
    for share in rows:
        cells = (cell(share.expected) if compared else "") + cell(share.observed)
        remark = "not allowed" if share.unwanted and share.observed else ""
        yield f"{share.outcome[:80]:<{width}}  {cells}{remark}".rstrip()
    if len(shares) > len(rows):
        yield f"... and {plural(len(shares) - len(rows), 'more outcome')}"


def place(file: str | None, line: int | None) -> str:
    return place_text(file, line or 1) if file else ""


def explain_problem(problem: Problem) -> str:
    lines = [problem.message]
    if problem.text and problem.text not in (problem.detail or ""):
        in_cell = cell_and_line(problem.file or "", problem.line or 1)
        lines.append(f"{in_cell[1] if in_cell else problem.line} | {problem.text}")
    if problem.detail:
        lines.append(problem.detail)
    if problem.help:
        lines.append(f"Help: {problem.help}")
    return printable("\n".join(lines))


def explain_mutant(mutant: MutantResult, margin: int = 0) -> str:
    lines = [f"The suite doesn't notice this bug: {mutant.description}."] if mutant.verdict == "missed" else []
    lines += filter(None, [mutant.message])
    if remedy := next((remedy for remedy in mutant.remedies if remedy.yaml == mutant.advice), None):
        lines += [f"Add this to the assertions of {mutant.test}:", "", remedy.pasteable(margin)]
    if mutant.replay and mutant.verdict == "missed":
        lines += ["", f"Replay: {mutant.replay}"]
    return printable("\n".join(lines))


def mutant_outcome(mutant: MutantResult) -> str:
    if mutant.verdict == "error":
        return "see the error"
    return f"by {', '.join(mutant.caught_by)}" if mutant.caught_by else mutant.message or ""


def passing_notes(report: Report) -> Iterator[str]:
    """Notes on checks that aren't explained as failures."""
    for check in report.checks:
        if not check.failed:
            yield from (printable(f"{check_title(check)}: {note}") for note in check.notes)


def repair_blocks(report: Report, most: int) -> Iterator[tuple[str, str]]:
    """For each failing test, a title and the diffs of its likeliest repairs, or why it has none."""
    for search in report.repair_searches or ():
        repairs = [repair for repair in report.repairs if repair.test == search.test]
        parts = [
            f"{rank}. {place(repair.file, repair.line)}: {repair.description}\n{repair.diff}"
            for rank, repair in enumerate(repairs, 1)
        ]
        if len(parts) > most:
            parts[most:] = [f"... and {len(parts) - most} more. See them with --verbose, or in the JSON report."]
        title = f"{search.test}: {len(repairs) or 'none'} of {plural(search.tried, 'edit')} would make it pass"
        yield printable(title), printable("\n".join([*parts, *search.notes]).rstrip())
