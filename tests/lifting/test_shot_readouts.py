"""One lift serves every shot's basis only where no shot could need another."""

from dataclasses import replace

from shotgate._lifting.programs import FIRST_ATTEMPTS
from shotgate._lifting.shot_readouts import ShotReadouts
from shotgate._model.basis import Basis
from tests.lifting import generated
from tests.support import only

# Each runs after `m` is measured, and before `q` is. True where one read-out holds for all shots.
BODIES = {
    "twirl": (True, "if rng.random_int_bounded(3) == 2:\n    z(q)"),
    "random angle": (True, "rz(q, angle(rng.random_float()))"),
    "late gate": (True, "if get_current_shot() > 5000:\n    z(q)"),
    "steers in every shot": (True, "turn = rng.random_float()\nif m:\n    rz(q, angle(1.0 + turn))"),
    "steers late": (False, "if m and get_current_shot() > 5000:\n    z(q)"),
    "steers on a rare draw": (False, "if rng.random_int() == 12345 and m:\n    z(q)"),
    "moves the generator": (False, "if m:\n    rng.random_int()\nif rng.random_int_bounded(1000) == 7:\n    z(q)"),
    "skips draws": (False, "rng.random_advance(int(m))\nif rng.random_int_bounded(1000) == 7:\n    z(q)"),
    "steers on one draw, and is reported on another": (
        False,
        "n, draw = measure(qubit()).read(), rng.random_int()\n"
        "if draw == 1 and n:\n    z(q)\nif draw == 2:\n    output('n', n)",
    ),
    "measures on a draw": (False, "if rng.random_int_bounded(1000) == 7:\n    measure(qubit()).read()"),
}
MAIN = """
from guppylang.std.qsystem.utils import get_current_shot

@guppy
def main(which: int) -> None:
    rng, coin, q = RNG(get_current_shot()), qubit(), qubit()
    h(coin)
    m = measure(coin).read()
{}    rng.discard()
    output("m", m)
    output("q", measure(q).read())
"""


def test_a_read_out_is_shared_only_if_no_draw_or_shot_number_changes_it(project):
    def work(build):
        found = {}
        for number, name in enumerate(BODIES):
            readouts = ShotReadouts(replace(build.own, arguments={"which": number}), Basis(letters="X"))
            found[name] = readouts._of_all_shots(FIRST_ATTEMPTS) is not None
        return found

    cases = "".join(
        f"    if which == {number}:\n" + "".join(f"        {line}\n" for line in body.split("\n"))
        for number, (_, body) in enumerate(BODIES.values())
    )
    source = generated.HEAD + MAIN.format(cases)
    found = project.in_worker(source, {"args": {"which": 0}, "assertions": [only("exit")]}, work)
    assert found == {name: is_shared for name, (is_shared, _) in BODIES.items()}
