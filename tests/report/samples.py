from shotgate._report.model import CheckResult, MutantResult, Problem, Report, Share

HOSTILE = "a|b`c\n::error::forged ##[error]forged @octocat <script>x</script> ``` [l](x) \x1b[31m\0 [bold]"


def check(test="t", verdict="pass", **fields):
    shares = [Share(outcome="00", observed=0.7, expected=0.5), Share(outcome="11", observed=0.3, expected=0.5)]
    defaults = {"name": "c", "type": "distribution_tvd", "basis": "Z", "stage": "ideal", "file": "s.yaml", "line": 3}
    figures = {"shots": 99, "distance": 0.2, "interval": (0.1, 0.3), "allow": 0.02, "detect": 0.08, "outcomes": shares}
    return CheckResult(test=test, verdict=verdict, **defaults | figures | fields)


def hostile_report():
    text = HOSTILE
    return Report(
        checks=[check(text, "fail", name=text, tags=[text], notes=[text], file=text), check(text, notes=[text])],
        mutants=[MutantResult(test=text, name=text, kind="planted", verdict="missed", file=text, line=1, message=text)],
        errors=[Problem(message=text, help=text, test=text, file=text, line=1, text=text, detail=text)],
    )
