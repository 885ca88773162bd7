"""Which functions `diff` takes to have changed. Nothing here is compiled."""

import ast
import re
from pathlib import Path

import pytest

from shotgate._changes.functions import edits
from shotgate._changes.functions.changed import changed_functions
from shotgate._sources.revision import checked_out
from tests.repositories import commit_all


def using(value, name="f"):
    return f"\n@guppy\ndef {name}(q: qubit) -> None:\n    rz(q, angle(comptime({value})))\n"


def changed(project):
    """For each changed function: `compared`, `new`, `removed`, or why it can't be compared."""
    with checked_out("HEAD", project.folder) as revision:
        found, _ = changed_functions([], revision)

    def kind(change):
        return "compared" if change.old and change.new else "new" if change.new else "removed"

    return {change.function.name: change.problem.message if change.problem else kind(change) for change in found}


def changed_by_edit(project, files):
    """`OLD|NEW` in angle brackets marks an edit."""
    for version in (r"\1", r"\2"):
        for name, text in files.items():
            project.write(name, re.sub(r"<(.*?)\|(.*?)>", version, text))
        if version == r"\1":
            commit_all(project.folder)
    return changed(project)


CONSTANT = "TURN = <0.5|0.25>"
GATES = "from guppylang import guppy\n@guppy\ndef a(q): x(q)\n@guppy\ndef b(q): y(q)\n"
REGISTER = "TABLE = {}\ndef register(function):\n    TABLE[function.__name__] = function\n"


@pytest.mark.parametrize(
    "files",
    [
        {"lib.py": "import sys\nsys.path.append('far')\nfrom c import TURN" + using("TURN"), "far/c.py": CONSTANT},
        {"lib.py": "import sys\nsys.path.append('<a|b>')\nfrom installed import TURN" + using("TURN")},
        {"lib.py": "from pkg.c import TURN" + using("TURN"), "a/src/pkg/c.py": CONSTANT, "a/src/pkg/__init__.py": ""},
        {"lib.py": "import c" + using("getattr(c, 'TU' + 'RN')"), "c.py": CONSTANT},
        {"lib.py": "import importlib" + using("importlib.import_module('c').TURN"), "c.py": CONSTANT},
        {"lib.py": "from <a|b> import *\nfrom <b|a> import *" + using("TURN"), "a.py": "TURN = 1", "b.py": "TURN = 2"},
        {"lib.py": REGISTER + "@register\ndef turn(): return <1|2>" + using("TABLE['turn']()")},
        {"lib.py": "T = float(open('data/turn.txt').read())" + using("T"), "data/turn.txt": "<1|2>"},
        {"lib.py": "T = float(open(f'{NAME}.txt').read())" + using("T"), "turn.txt": "<1|2>"},
        {"lib.py": "T = sum(map(load, Path('data').iterdir()))" + using("T"), "data/a": "<1|2>"},
        {"lib.py": "def kernel(f): return guppy(f)\n@kernel\ndef f(q: qubit): <x|y>(q)"},
        {"lib.py": "kernel = guppy\n@kernel\ndef f(q: qubit): <x|y>(q)"},
        {"lib.py": "<@guppy|from installed import g as f>\n<def f(): pass|>"},
        {"lib.py": "import own\n@own.kernel\ndef f(q: qubit): <x|y>(q)", "own.py": "kernel = guppy"},
        {"lib.py": "kernel = guppy\ndef f():\n  @kernel\n  def made(q): <x|y>(q)\n  return made"},
        {"lib.py": "N = <1|2>\nRow = guppy.type_alias('Row', 'array[qubit, N]')\n@guppy\ndef f(qs: Row): pass"},
        {"lib.py": "import makers\nf = makers.make(<1|2>)", "makers.py": "def make(n): return guppy(g)"},
        {"lib.py": GATES + "def f(n): return <a|b> if n else a"},
        {"lib.py": GATES + "f = <a|b>"},
        {"lib.py": GATES + "FAST = <True|False>\nf = a if FAST else b"},
        {"lib.py": GATES + "<f = a|@guppy>\n<|def f(q): z(q)>"},
        {"pkg/gates.py": GATES, "pkg/__init__.py": "from .gates import <a|b> as f"},
    ],
)
def test_a_function_changes_with_whatever_it_depends_on(project, files):
    assert changed_by_edit(project, files) == {"f": "compared"}


@pytest.mark.parametrize(
    "files",
    [
        {"lib.py": "T = float(open('turn.txt').read())" + using("T"), "turn.txt": "1", "notes.txt": "<1|2>"},
        {"lib.py": "import math" + using("math.TURN"), "pkg/math.py": CONSTANT, "pkg/__init__.py": ""},
        {"lib.py": using("1") + "print(f.emulator(<1|2>).run())"},
        {"test_lib.py": "def test_it():\n    @guppy\n    def inner(): <x|y>(q)\n    inner.compile()"},
    ],
)
def test_other_edits_change_no_function(project, files):
    assert changed_by_edit(project, files) == {}


@pytest.mark.parametrize(
    "statement",
    [
        "import c\nc.TURNS = [<1|2>]",
        "from c import TURNS\nTURNS.append(<1|2>)",
        "from c import add\nadd(<1|2>)",
        "import c; turn = <1|2>\nc.TURNS = [turn]",
        "import c, d\nc.TURNS = [d.TURN]",
    ],
)
def test_an_edit_to_another_modules_value_is_not_overlooked(project, statement):
    files = {"c.py": "TURNS = []\ndef add(turn): TURNS.append(turn)" + using("sum(TURNS)"), "setup_c.py": statement}
    assert changed_by_edit(project, files | {"d.py": CONSTANT})["f"].startswith(
        "It reads `TURNS`, which an edited statement at setup_c.py:2"
    )


@pytest.mark.parametrize(
    ("name", "opening"),
    [("Maker.make", "class Maker:\n  def make(self):"), ("run", "def run():"), ("inner", "if __name__ == '__main__':")],
)
def test_an_edited_function_that_no_name_leads_to_is_listed(project, name, opening):
    found = changed_by_edit(project, {"lib.py": opening + "\n    @guppy\n    def inner(): <x|y>(q)"})
    assert found[name].startswith("It holds a Guppy function that no name leads to")


def test_a_function_is_still_compared_if_another_module_only_fills_its_cache(project):
    helper = "CACHE = {}\ndef turn(n): return CACHE.setdefault(n, <1|2>)"
    files = {"c.py": helper + using("turn(1)"), "script.py": "import c\nc.turn(3)"}
    assert changed_by_edit(project, files) == {"f": "compared"}


def test_another_name_for_an_edited_function_is_not_listed_too(project):
    files = {"pkg/lib.py": using("<1|2>") + "g = f", "pkg/__init__.py": "from .lib import f as h"}
    assert changed_by_edit(project, files) == {"f": "compared"}


def test_an_overload_is_listed_when_its_variants_are_other_ones(project):
    overloads = "@guppy.overload(<a, b|b, a>)\ndef f(): ...\n@guppy.overload(a, c)\ndef g(): ..."
    found = changed_by_edit(project, {"lib.py": GATES + overloads + using("<1|2>", "c")})
    assert (found.keys(), found["f"].startswith("It is overloaded")) == ({"f", "c"}, True)


@pytest.mark.parametrize(("library", "listed"), [("installed", {"Box.turn", "f"}), ("guppylang.std", {"Box.turn"})])
def test_a_library_may_call_any_method_of_a_struct(project, library, listed):
    struct = "@guppy.struct\nclass Box:\n  @guppy\n  def turn(self, q): <x|y>(q)\n"
    source = f"from {library} import apply\n{struct}@guppy\ndef f(q): apply(Box(), q)"
    assert changed_by_edit(project, {"lib.py": source}).keys() == listed


def test_the_old_version_imports_nothing_from_the_work_tree(project):
    files = {"c.py": "TURN = 1", "a/b/pyproject.toml": "", "a/b/lib.py": "from c import TURN" + using("TURN")}
    assert changed_by_edit(project, files | {"notes.txt": "<1|2>"}) == {}


def test_moved_functions_of_one_name_are_paired_by_their_paths_or_not_at_all(project):
    for name in ("old/a.py", "old/b.py", "c.py", "d.py"):
        project.write(name, using("1", "f" if "/" in name else "g"))
    commit_all(project.folder)
    for old, new in (("old", "new"), ("c.py", "e.py"), ("d.py", "h.py")):
        Path(old).rename(new)
    found = changed(project)
    assert found == {"f": "compared", "g": "It may have moved from c.py or d.py, but others share its name."}


BRANCHING = """def f(qs, n):
    h(qs[0])
    for i in range(n):
        x(qs[i])
    if n > 40:
        turn(qs[0])
        panic("too wide")
"""


@pytest.mark.parametrize(
    ("old", "new", "names", "lines"),
    [
        ("h(", "z(", [], set()),
        ("x(", "z(", [], {4}),
        ("40", "50", [], {6, 7}),
        ("qs", "register", [], set()),
        ("too wide", "wide", [], set()),
        ("", "", ["turn"], {6}),
    ],
)
def test_the_edited_lines_that_may_not_run(old, new, names, lines):
    before, after = (ast.parse(text).body[0] for text in (BRANCHING, BRANCHING.replace(old, new)))
    assert edits.conditional_edits(before, after, names) == (lines, lines)


def test_thresholds_are_found_through_constants():
    code = ast.parse(
        "LIMIT = 9\ndef f(k, n):\n  cut = 11\n  return k == -42 or min(n, LIMIT) < cut or k % 16 or k * 99"
    )
    assert set(edits.thresholds(code.body[1:], edits.named_numbers(code.body))) == {-42, 9, 11, 16}
