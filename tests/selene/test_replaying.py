"""Replaying chosen shot numbers."""

from shotgate._selene.replaying import Replayer, Script
from tests.support import only

PROGRAM = """
from guppylang.std.qsystem.utils import get_current_shot

@guppy
def main() -> None:
    output("shot", get_current_shot())
    output("m", measure(qubit()).read())
"""


def test_shot_numbers_that_are_far_apart_are_replayed_without_those_between(project):
    scripts = [Script(bytes([result]), number) for number in (0, 3, 2000, 4000) for result in (0, 1)]

    def work(build):
        replayer = Replayer(build.own)
        shots = [dict(trace.shot.fields) for trace in replayer.run(scripts)]
        return [(shot["shot"].text, shot["m"].text) for shot in shots], len(replayer._known)

    reported, replayed = project.in_worker(PROGRAM, {"assertions": [only("exit")]}, work)
    assert reported == [(str(script.shot_number), str(script.record[0])) for script in scripts]
    assert replayed < 20
