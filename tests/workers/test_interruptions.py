"""However a run ends, it leaves no process or temporary folder, and no file changed."""

import functools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from shotgate._workers import inside
from shotgate._workers.pool import Task, Workers
from tests.support import BELL, HALVES, ROOT, tvd

ENDLESS = BELL.replace("h(a)", "while not project_z(a): pass")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


def processes(scratch):
    """Those that were started with this test's temporary folder, by id, with their command lines."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if str(scratch).encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_bytes()
        except OSError:
            continue
    return found


def eventually(condition):
    for _ in range(2400):
        if result := condition():
            return result
        time.sleep(0.05)
    return pytest.fail("it never happened")


def emulators(scratch):
    return [pid for pid, command in processes(scratch).items() if b"--configuration" in command]


@pytest.mark.parametrize("source", [ENDLESS, BELL + "while True: pass"], ids=["in a shot", "at import"])
def test_an_endless_loop_ends_at_the_timeout(project, scratch, source):
    assert "suite.yaml:4: Timed out after 2 s." in project.gate(source, tvd(HALVES), timeout=2, method="sampled").error
    eventually(lambda: not processes(scratch))
    assert not list(scratch.iterdir())


def test_a_crashed_worker_spoils_only_its_own_test(project, scratch):
    project.program(BELL)
    project.program(BELL + "import signal; signal.raise_signal(signal.SIGKILL)", "suites/crash.py")
    project.suite({"program": "crash.py:main", "assertions": [tvd(HALVES)]}, {"name": "u", "assertions": [tvd(HALVES)]})
    result = project.shotgate("run")
    assert result.verdicts == ["error", "pass"]
    assert "was ended by 'Killed'" in result.error
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("command", "stop", "code"),
    [("calibrate", signal.SIGINT, 130), ("calibrate", signal.SIGTERM, 130), ("mutate", signal.SIGKILL, -9)],
)
@pytest.mark.slow
def test_a_signal_in_mid_run(project, scratch, command, stop, code):
    # Under `mutate` the program is sound, and loops for ever once its x is deleted.
    project.program(ENDLESS.replace("while", "x(a)\n    while") if command == "mutate" else ENDLESS)
    project.suite({"method": "sampled", "assertions": [tvd({"11": 1})]})
    project.write("budgets.json", (ROOT / "budgets.json").read_bytes())
    before = {file: file.read_bytes() for file in project.folder.rglob("*") if file.is_file()}
    with subprocess.Popen([sys.executable, "-m", "shotgate", command], stdout=subprocess.DEVNULL) as process:
        try:

            def stuck():
                running = set(emulators(scratch))
                time.sleep(1)
                return running & set(emulators(scratch))

            eventually(stuck)
        finally:
            os.kill(process.pid, stop)
    assert process.returncode == code
    eventually(lambda: not processes(scratch) and not list(scratch.iterdir()))
    assert before == {file: file.read_bytes() for file in project.folder.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_an_interrupt_keeps_the_verdicts_of_mutants(project, scratch):
    project.program(BELL)
    stall = "h(a)\n    while not project_z(b): pass"
    mutants = [
        {"name": "quick", "replace": "h(a)", "with": "x(a)"},
        {"name": "stuck", "replace": "h(a)", "with": stall},
    ]
    project.suite({"method": "sampled", "assertions": [tvd(HALVES)], "mutants": mutants})
    command = [sys.executable, "-m", "shotgate", "run", "--verify-mutants", "-j", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            eventually(
                lambda: (running := set(emulators(scratch))) and (time.sleep(2) or running & set(emulators(scratch)))
            )
        finally:
            os.kill(process.pid, signal.SIGINT)
        output = process.stdout.read()
    assert [line.split()[:2] for line in output.splitlines() if "t:" in line] == [["CAUGHT", "t:quick"]]


def test_a_timeout_says_what_was_done_and_blames_only_a_shot_that_never_ends():
    def slow(*, sticks):
        for _ in range(5):
            inside.pulse().count(1)
        while True:
            inside.pulse().await_shot(waiting=True)
            time.sleep(100 if sticks else 0.001)
            inside.pulse().count(1)

    with Workers() as workers:
        stuck, busy = workers.map(
            "Noisy pass", [Task(functools.partial(slow, sticks=each), 2) for each in (True, False)]
        )
    assert "The phase was noisy pass, and 5 shots had ended." in stuck.message
    assert ("endless loop" in stuck.help, "endless loop" in busy.help) == (True, False)


def test_a_task_that_ends_its_worker_spares_the_rest_of_its_group():
    def task(number):
        return os._exit(3) if number == 1 else (number, os.getpid())

    with Workers(1) as workers:
        first, crashed, *rest = workers.map("", [Task(functools.partial(task, n), 60, group="rows") for n in range(16)])
    assert "exited with code 3" in crashed.message
    assert [number for number, _ in (first, *rest)] == [0, *range(2, 16)]
    assert len({pid for _, pid in rest}) == 4


def test_a_task_that_times_out_gives_the_result_that_it_last_kept():
    def task(results, seconds):
        for result in results:
            inside.keep_result(result)
        time.sleep(seconds)
        return "all"

    tasks = [Task(functools.partial(task, ["one", "two"], 600), 2), Task(functools.partial(task, ["one"], 0), 600)]
    with Workers() as workers:
        assert workers.map("Testing", tasks) == ["two", "all"]
