"""`basis` on entrypoints that measure for themselves. Each program leaves |+> or |-> to be read in X."""

import pytest

from shotgate._suite.noise import DEFAULT_NOISE
from tests.support import BOTH_METHODS, only

HEAD = """
from guppylang.std.quantum import functional
from pytket import Circuit
flip = guppy.load_pytket("flip", Circuit(1).X(0), use_arrays=False)

@guppy
def plus() -> qubit:
    q = qubit(); h(q)
    return q

@guppy
def minus() -> qubit:
    return functional.z(plus())

@guppy
def read(q: qubit @ owned) -> bool:
    return measure(q).read()

@guppy{}
def main() -> None:
"""
FIRST_LINE = HEAD.count("\n") + 1
PAIR = "qs = array(plus(), minus())\n"
ROTATED = {
    "single": 'output("a", measure(plus()).read()); output("b", minus().measure().read())',
    "array": PAIR + 'output("c", collect_measurements(measure_array(qs)))',
    "loop": PAIR + 'for q in qs: output("c", measure(q).read())',
    "reversed": "ms = collect_measurements(measure_array(array(minus(), plus())))\n"
    'output("a", ms[1]); output("b", ms[0])',
    "measured on either branch": "a = read(plus()); q = minus()\nif a: b = read(q)\nelse: b = read(q)\n"
    'output("a", a); output("b", b)',
    "classical branch": PAIR
    + 'for m in measure_array(qs):\n if m.read(): output("c", True)\n else: output("c", False)',
    # If `m` were rotated it would be 0, and the correction would be lost.
    "steering": "q = minus(); a = qubit(); x(a); m = measure(a).read()\nif m: z(q)\n"
    'm = measure(q).read(); output("a", m); output("b", measure(minus()).read())',
    "post-selection": PAIR
    + 'if measure(qubit()): exit("never", 1)\noutput("c", collect_measurements(measure_array(qs)))',
}


def program(body, decorator=""):
    return HEAD.format(decorator) + "".join(f"    {line}\n" for line in body.splitlines())


IN_X = only("01", basis="X"), only("00", "01", basis="XZ"), only("01", "11", basis="ZX")


@pytest.mark.parametrize("name", [pytest.param("single", marks=pytest.mark.contract), *list(ROTATED)[1:]])
def test_the_final_readout_is_rotated(project, name):
    assert project.judged(program(ROTATED[name]), *IN_X, variants=BOTH_METHODS) == [
        ["pass exact"] * 3,
        ["pass sampled"] * 3,
    ]


def test_comptime_containers_and_compiled_packages(project):
    body = 'found = {}\nfound.update({"b": read(minus())})\nfound["a"] = read(plus())\n'
    body += "for tag in found: output(tag, found[tag])"
    source = program(body, ".comptime") + "package = main.compile()\n"
    assert project.judged(source, *IN_X, program="prog.py:package") == [["pass exact"] * 3]


def test_the_y_basis_and_tags_when_sampled_and_noisy(project):
    source = program('q = plus(); s(q); output("a", read(q)); output("b", array(read(minus()), read(qubit())))')
    checks = only("010", basis={"a": "Y", "b": "XZ"}, allow=0.05), only("010", basis={"b": "XZ"}, allow=0.05)
    noisy = [{"noise": DEFAULT_NOISE, **method} for method in BOTH_METHODS]
    found = project.judged(source, *checks, variants=[*BOTH_METHODS, *noisy])
    assert found == [["pass exact", "fail exact"], ["pass sampled", "fail sampled"]] * 2


@pytest.mark.slow
def test_bell_pairs_in_a_loop_with_continue(project):
    body = (
        "for _ in range(3):\n a, b = plus(), qubit(); cx(a, b)\n first, second = read(a), read(b)\n"
        ' if first == second: continue\n output("differ", True)\noutput("last", read(minus()))'
    )
    agree = 'for _ in range(12):\n a, b = plus(), qubit(); cx(a, b)\n output("same", read(a) == read(b))'
    assert project.judged(program(agree), only("1" * 12, basis="X"), only("0" * 12, basis="Y")) == [["pass exact"] * 2]
    assert project.judged(program(body), only("1", basis="X", outputs="last")) == [["pass exact"]]


STEERED = 'q = plus(); m = read(plus()); output("bit", m)\nif m: {}\noutput("q", read(q))'


def test_a_tag_left_in_z_is_named_and_its_mapping_catches_a_dropped_correction(project):
    mutant = {"name": "dropped", "replace": "if m: z(q)", "with": "pass"}
    plain, by_tag = only("00", "11", basis="X"), only("00", "11", basis={"q": "X"}, name="by-tag")
    result = project.gate(
        program(STEERED.format("z(q)")), plain, by_tag, mutants=[mutant], options=["--verify-mutants"]
    )
    [warning] = result.report["warnings"]
    assert ("`bit` stays in Z" in warning["message"], warning["help"]) == (True, "Write `basis: {q: X}`.")
    assert (result.code, warning["weak"], result.mutants["dropped"]["caught_by"]) == (0, True, ["by-tag"])


def test_a_tag_that_only_the_reference_leaves_in_z_is_named(project):
    project.program(program(STEERED.format("z(q)")), "suites/reference.py")
    project.program(program(STEERED.format("pass")))
    reference = {
        "name": "reference",
        "program": "reference.py:main",
        "assertions": [only("00", "11", basis={"q": "X"})],
    }
    project.suite({"assertions": [{"type": "differential", "against": "reference", "basis": "X"}]}, reference)
    [warning] = project.shotgate("run").report["warnings"]
    assert "`bit` stays in Z" in warning["message"]


def test_a_herald_stays_in_z_whether_measured_or_returned(project):
    pair = "\n@guppy\ndef pair() -> tuple[qubit, qubit]:\n    a, b = plus(), plus(); cz(a, b)\n    return a, b\n"
    source = program('a, b = pair(); output("q0", read(a)); output("q1", read(b))') + pair
    check = only("1", basis="X", outputs="q1", given={"q0": 1})
    assert [project.judged(source, check, program=f"prog.py:{name}") for name in ("main", "pair")] == [
        [["pass exact"]]
    ] * 2


def test_what_cant_be_rotated_is_refused(project):
    body = STEERED.format("flip(q)") + '\noutput("n", int(read(plus())) + 2 * int(read(plus())))'
    refusals = {
        "also steers the rest of the shot": {"basis": {"bit": "X"}},
        "which the program never reports": {"basis": {"other": "X"}},
        "one letter for each value of `q`": {"basis": {"q": "XZ"}},
        "several measurements make up one value": {"basis": "XZX"},
        "also selects which shots count": {"basis": "X", "given": {"q": 0}},
    }
    [errors] = project.judged(program(body), *(only("exit", **fields) for fields in refusals.values()))
    assert [reason for reason, error in zip(refusals, errors, strict=True) if reason not in error] == [], errors


def test_letters_must_match_the_qubits_in_number(project):
    [[error]] = project.judged(program(ROTATED["loop"]), only("01", basis="XZX"))
    assert "one letter for each qubit" in error


@pytest.mark.contract
def test_a_refusal_names_the_line_that_measures(project):
    body = "q = plus(); other = measure(plus()).read()\nm = measure(plus()).read()\nif m: z(q)\n"
    body += 'output("m", m); output("o", other); discard(q)'
    error = project.gate(program(body), only("00", basis={"m": "X"})).error
    assert error.startswith(f"suites/prog.py:{FIRST_LINE + 1}: Can't change the basis")


def test_a_measurement_that_steers_only_on_a_rare_path_is_never_rotated_there(project):
    body = (
        "qs = array(qubit() for _ in range(16))\nfor i in range(16): h(qs[i]); z(qs[i])\nq = plus(); ones = 0\n"
        "for each in qs: ones += int(read(each))\nif ones == 16: z(q)\n"
        'output("ones", ones); output("q", read(q))'
    )
    # In Z all sixteen are almost never 1. Rotated they always would be, and would then flip `q`.
    for verdict in project.judged(
        program(body), only("1", basis="X", outputs="q"), variants=({}, {"method": "sampled"})
    ):
        assert not verdict[0].startswith("pass"), verdict


def test_every_qubit_behind_a_vote_is_rotated(project):
    body = 'ones = 0\nfor _ in range(21): ones += int(read(qubit() if wrong else plus()))\noutput("vote", ones > 5)'
    source = program(body).replace("main()", "main(wrong: bool)")
    checks = only("0", basis={"vote": "X"}, allow=0.05), only("0", basis="X", allow=0.05)
    variants = [{"args": {"wrong": wrong}, "method": "sampled"} for wrong in (False, True)]
    assert project.judged(source, *checks, variants=variants, args={"wrong": True}) == [
        ["pass sampled"] * 2,
        ["fail sampled"] * 2,
    ]


def test_log_lines_change_neither_the_letters_nor_the_read_out(project):
    body = 'a, b = read(plus()), read(qubit())\nif a: output("log", 1)\n'
    body += 'output("debug", b); output("m0", a); output("m1", b)'
    checks = [only("00", basis=basis) for basis in ("XZ", {"m0": "X"}, "ZX", "XXX")]
    [found] = project.judged(program(body), *checks, outputs=["m0", "m1"])
    assert (found[:3], "one letter for each qubit" in found[3]) == (["pass exact", "pass exact", "fail exact"], True)


def test_a_parity_is_never_half_rotated_and_branches_may_measure_in_any_order(project):
    body = "a, b, m = plus(), minus(), read(plus())\nif m: read(qubit()); q = read(a); r = read(b)\n"
    body += 'else: r = read(b); q = read(a)\noutput("q", q); output("parity", m ^ r)'
    checks = only("0", basis={"q": "X"}, outputs="q"), only("0", basis={"parity": "X"}, outputs="parity")
    [[rotated, refused]] = project.judged(program(body), *checks, optimization="minimal")
    assert (rotated, "also steers the rest of the shot" in refused) == ("pass exact", True)
