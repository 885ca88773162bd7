"""Rules of the layout that import-linter can't state."""

import ast
from collections import defaultdict

from tests.support import ROOT

MODULES = {file.relative_to(ROOT).as_posix(): ast.parse(file.read_text()) for file in ROOT.glob("shotgate/**/*.py")}


def imports_of(tree):
    """Every module that it names, even inside a function or under `TYPE_CHECKING`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_check_imports_a_backend_or_touches_amplitudes():
    allowed = ("shotgate._quantum.paulis", "shotgate._quantum.pauli_sums", "shotgate._quantum.bit_order")
    allowed += ("shotgate._quantum.spelling",)
    found = {
        (file, name)
        for file, tree in MODULES.items()
        for name in imports_of(tree)
        if file.startswith("shotgate/_checks/")
        and name.startswith(("shotgate._backends", "shotgate._selene", "shotgate._quantum"))
        and (not name.startswith(allowed) or name.endswith("with_paulis"))
    }
    assert not found


def test_no_modules_import_each_other_in_a_circle():
    files = {file.removesuffix(".py").replace("/", "."): tree for file, tree in MODULES.items()}
    left = {name: set(imports_of(tree)) & files.keys() for name, tree in files.items()}
    while done := {name for name, imported in left.items() if imported.isdisjoint(left)}:
        left = {name: imported for name, imported in left.items() if name not in done}
    assert not left


def test_each_type_name_means_one_thing():
    homes = defaultdict(list)
    for file, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef | ast.TypeAlias):
                homes[(node.name if isinstance(node, ast.ClassDef) else node.name.id).lstrip("_")].append(file)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
