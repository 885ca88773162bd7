"""Finding Guppy functions by reading, and loading only what they need."""

import ast
import subprocess
import textwrap
import types
from pathlib import Path

import pytest

from shotgate._errors import ShotgateError
from shotgate._sources.guppy.importing import fresh_imports
from shotgate._sources.scripts.dependencies import DependencyFinder
from shotgate._sources.scripts.functions import SourceIndex
from shotgate._sources.scripts.running import define_on_demand
from shotgate._sources.scripts.statements import ScriptFile
from tests.support import only

LIBRARY = """
from guppylang import guppy as g
from .gates import *
from . import more

TURNS = [0.1]
TURNS.append(0.2)

@g
def outer(q: qubit) -> None:
    "Its docstring."
    flip(q)
    more.turn(q, TURNS)

@g.struct
class Box:
    @g
    def used(self) -> None: ...
    @g
    def unused(self) -> None: pass

@g
def _boxed(box: "Box") -> None:
    box.used()

def make(n):
    @g.comptime
    def made() -> None: ...
    return made

def make_three():
    return make(3)

def plain():
    return 1

three = make(3)
"""


@pytest.fixture
def library(project):
    project.write("lib/__init__.py", "")
    project.write("lib/main.py", LIBRARY)
    project.program("@guppy\ndef flip(q: qubit) -> None:\n    x(q)\n", "lib/gates.py")
    project.program("@guppy\ndef turn(q: qubit) -> None:\n    t(q)\n", "lib/more.py")
    return project


def digests():
    found = SourceIndex([])
    return {function.name: DependencyFinder(found).of(function).digest for function in found.functions}


def test_it_finds_functions_methods_and_factories_but_not_what_git_ignores(library):
    subprocess.run(["git", "init", "-q"], check=True)
    library.write(".gitignore", "build/\n")
    library.write("build/main.py", LIBRARY)
    library.write("broken.py", "\ndef (")
    found = SourceIndex([])
    functions = {function.name: function for function in found.functions}
    assert [(function.name, function.kind) for function in found.functions if function.file.name == "main.py"] == [
        *[("outer", "function"), ("Box.used", "method"), ("Box.unused", "method"), ("_boxed", "function")],
        *[("make", "factory"), ("make_three", "factory"), ("three", "value")],
    ]
    assert (functions["outer"].line, functions["outer"].lines) == (10, range(9, 14))
    assert [callee.name for callee in DependencyFinder(found).of(functions["outer"]).callees] == ["flip", "turn"]
    assert [(error.location.file.name, error.location.line) for error in found.unreadable.values()] == [
        ("broken.py", 2)
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("main", '"Its docstring."', "# A comment.\n", set()),
        ("main", "append(0.2)", "append(0.3)", {"outer"}),
        ("gates", "    x(q)", "    y(q)", {"flip", "outer"}),
        ("more", "    t(q)", "    s(q)", {"turn", "outer"}),
        ("gates", " x, y, z", " y as x", {"flip", "outer"}),
        ("main", "-> None: pass", "-> None: return", {"Box.unused"}),
        ("main", "def used(self) -> None: ...", "def used(self) -> None: pass", {"Box.used", "_boxed"}),
        ("main", "def made() -> None: ...", "def made() -> None: pass", {"make", "make_three", "three"}),
    ],
)
def test_a_digest_changes_with_all_that_a_function_needs(library, file, old, new, changed):
    before = digests()
    library.edit(f"lib/{file}.py", old, new)
    assert {name for name, digest in digests().items() if digest != before[name]} == changed


def value_of(source, *names):
    module = types.ModuleType("script")
    define_on_demand(module, ScriptFile(textwrap.dedent(source), Path("script.py")))
    return [getattr(module, name) for name in names][-1]


@pytest.mark.parametrize(
    "source",
    [
        "x = []\nfor i in range(9):\n    1 / 0\n    if i == 3: break\n    x.append(i)",
        "x = [0, 0, 0]\n1 / 0\ndef fill(table, n):\n    for i in range(n): table[i] = i\nfill(x, 3)",
        "import not_installed\nn = 3\nx = list(range(n))\nn = 1 / 0\nnot_installed.submit(x)",
        "try:\n    from not_installed import x\n    1 / 0\nexcept ImportError:\n    x = [0, 1, 2]",
        "x = [0]\ndef grow():\n    global x\n    x = [0, 1]\ngrow()\nx += [2]\nprint(x, 1 / 0)",
        "import random\nx = [0, 1, 2]\nif __name__ == '__main__':\n    random.shuffle(x)",
        "def make():\n    return list(range(n))\nn = 3\nx = make()\nfor n in [1]: main.emulator(n).run()",
    ],
)
def test_only_the_statements_that_a_name_needs_are_run(source):
    assert value_of(source, "x") == [0, 1, 2]


def test_names_get_the_same_values_in_whichever_order_they_are_asked_for():
    source = "import random\nrng = random.Random(1)\nn = 1\na = rng.random() + n\nn = 2\nb = rng.random() + n"
    exec(compile(ast.parse(source), "script.py", "exec"), whole := {})
    assert [value_of(source, "b", "a"), value_of(source, "a", "b")] == [whole["a"], whole["b"]]


def test_a_definition_that_needs_a_run_is_refused():
    with pytest.raises(ShotgateError, match="runs a program") as refusal:
        value_of("def go():\n    return backend.process_circuit(1)\nshots = go()\nx = shots + 1", "x")
    assert refusal.value.location.line == 3
    hidden = "from selene_sim.instance import SeleneInstance\nstart = SeleneInstance.run_shots\n"
    with pytest.raises(ShotgateError, match="runs a program"):
        value_of(hidden + "try:\n    x = start(None)\nexcept Exception:\n    x = 0", "x")


@pytest.mark.parametrize(
    "source",
    [
        "from jobs import launch\nx = [1]\nlaunch(x)",
        "import jobs\nx = [1]\njobs.later(x)",
        "import jobs\nclass Sweep(list):\n    def go(self): jobs.launch(self)\nx = Sweep([1])\nx.go()",
        "import jobs\nclass Settings:\n    job = jobs.backend.submit()\nx = Settings",
        "import jobs\ndef x(job=jobs.launch([])): pass",
    ],
)
def test_a_job_is_not_submitted_through_other_code(project, source):
    backend = "class backend:\n    def submit(): open('submitted', 'w').close()\n"
    project.write("jobs.py", backend + "def launch(turns): backend.submit()\ndef later(turns): launch(turns)")
    project.write("a.py", source)
    with fresh_imports(file := project.folder / "a.py", project.folder, {}, definitions_only=True) as importer:
        if "[1]" in source:
            assert importer.import_file(file).x == [1]
        else:
            with pytest.raises(ShotgateError, match="runs a program"):
                _ = importer.import_file(file).x
    assert not Path("submitted").exists()


def test_a_module_that_a_script_imports_submits_nothing_either(project):
    submit = "open('submitted', 'w').close()\n"
    project.write("a.py", f"from b import *\n{submit}x = y + 1")
    project.write("b.py", f"import c\ny = c.z + 1\n{submit}")
    project.write("c.py", f"from d import fill\n{submit}table = []\nfill(table)\nz = table[0]")
    project.write("d.py", "def fill(table): table.append(1)")
    with fresh_imports(file := project.folder / "a.py", project.folder, {}, definitions_only=True) as importer:
        assert importer.import_file(file).x == 3
    assert not Path("submitted").exists()


def test_a_package_may_give_a_function_the_name_of_its_module(project):
    project.write("lib/__init__.py", "from .qft import qft\nimport not_installed")
    project.write("lib/qft.py", "def qft(): return 1")
    project.write("a.py", "from lib.qft import qft as first\nfrom lib import qft\nx = first() + qft()")
    with fresh_imports(file := project.folder / "a.py", project.folder, {}, definitions_only=True) as importer:
        assert importer.import_file(file).x == 2


def test_a_suite_can_load_only_the_definitions(project):
    source = """
    import gates
    open("submitted", "w").close()
    @guppy
    def main() -> None:
        q = qubit()
        gates.flip(q)
        result("q", measure(q).read())
    result = main.emulator(1).run()
    """
    project.program("@guppy\ndef flip(q: qubit) -> None:\n    x(q)\n", "suites/gates.py")
    assert project.gate(source, only("1"), load="definitions").verdicts == ["pass"]
    assert not Path("submitted").exists()
