"""Deciding whether a file is the user's, to be reloaded and mutated, or a library's, to be imported once.

A file is a library's only on evidence. Taking the user's code for a library would leave it out of mutation in
silence, while the opposite mistake shows itself as an error or a missed mutant.
"""

import contextlib
import csv
import functools
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from urllib.parse import unquote, urlparse

_ENVIRONMENT_FOLDERS = tuple(
    f"{Path(str(folder)).resolve()}{os.sep}"
    for folder in (
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[2],
    )
)
_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")


@functools.cache
def in_environment(filename: str) -> bool:
    """Whether this file is Python's, Shotgate's, in site-packages or in an archive, and so no program's own."""
    if filename.startswith(_ENVIRONMENT_FOLDERS):
        return True
    file = Path(filename).resolve()
    return str(file).startswith(_ENVIRONMENT_FOLDERS) or any(
        folder.name in ("site-packages", "dist-packages") or (folder.suffix and folder.is_file())
        for folder in file.parents
    )


def package_root(file: Path) -> Path:
    """The folder that holds this file's top-level package, or the file itself if it is in no package."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def search_path(file: Path | None, suite_folder: Path, working_folder: Path | None = None) -> list[Path]:
    """The folders that a program can import from without their being installed, in the order searched."""
    project = _nearest(file.parent if file else suite_folder, _PROJECT_MARKERS)
    roots = [root for root in (project, working_folder or Path.cwd(), suite_folder.parent) if root]
    folders = [*([package_root(file), file.parent] if file else []), suite_folder]
    folders += [folder for root in roots for folder in (root / "src", root)]
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def _nearest(start: Path, markers: Iterable[str]) -> Path | None:
    return next((f for f in (start, *start.parents) if any((f / name).exists() for name in markers)), None)


def _top_level(file: Path) -> Path:
    root = package_root(file)
    return root / file.relative_to(root).parts[0]


class _Installations:
    """What installers have recorded of the distributions that they put outside site-packages."""

    def __init__(self) -> None:
        self._records: dict[Path, dict[str, Path]] = {}
        self.distribution_of = functools.cache(self._distribution_of)

    def _distribution_of(self, filename: str) -> Path | None:
        """The .dist-info folder whose RECORD lists this file, or something in this folder."""
        path = Path(filename).resolve()
        for folder in path.parents:
            if folder not in self._records:
                self._records[folder] = self._read_records(folder)
            if (listed := self._records[folder]) and (found := listed.get(path.relative_to(folder).as_posix())):
                return found
        return None

    @staticmethod
    def _read_records(folder: Path) -> dict[str, Path]:
        listed: dict[str, Path] = {}
        for record in folder.glob("*.dist-info/RECORD"):
            distribution = record.parent
            for row in csv.reader(record.read_text(encoding="utf-8", errors="replace").splitlines()):
                name = row[0] if row else ""
                while name and name not in listed:
                    listed[name] = distribution
                    name = name.rpartition("/")[0]
        return listed

    @functools.cached_property
    def compiled_editables(self) -> list[Path]:
        """The source folders of editable installs with compiled parts, which may be built somewhere else."""
        folders = []
        for distribution in metadata.distributions():
            origin = json.loads(distribution.read_text("direct_url.json") or "{}")
            editable = origin.get("dir_info", {}).get("editable")
            if editable and "root-is-purelib: false" in (distribution.read_text("WHEEL") or "").lower():
                folders.append(Path(unquote(urlparse(origin["url"]).path)).resolve())
        return folders


_installed = _Installations()


class _Project:
    """The folders that hold one program, its suite and their helpers."""

    def __init__(self, sources: Iterable[Path], suite_folder: Path, importable: Iterable[Path]) -> None:
        starts = {suite_folder, *sources}
        marked = (_nearest(start, markers) for start in starts for markers in (_PROJECT_MARKERS, [".git"]))
        self.folders = {Path.cwd(), *starts, *filter(None, marked)}
        # These include the folder above the suite's, which may hold other projects too.
        self.importable = set(importable)

    def holds(self, file: Path) -> bool:
        return not self.folders.isdisjoint((file, *file.parents)) or package_root(file) in self.importable

    def is_foreign_checkout(self, file: Path) -> bool:
        """Whether the file is in another repository, nested in this project as a submodule is."""
        repository = _nearest(file.parent, [".git"])
        return repository not in self.folders and bool(repository and self.folders.intersection(repository.parents))


class _Ownership:
    """Says which files are the user's. Without a project, all are that no installer recorded."""

    def __init__(self, project: _Project | None = None, own_files: Iterable[Path] = ()) -> None:
        self._project = project
        self._own_distributions = {_installed.distribution_of(str(file)) for file in own_files}
        entries = {Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
        self._python_path = entries - project.importable if project else set()
        self.is_users = functools.cache(self._is_users)
        self._holds_extension = functools.cache(_holds_extension)

    def _is_users(self, filename: str) -> bool:
        if in_environment(filename):
            return False
        if distribution := _installed.distribution_of(filename):
            return distribution in self._own_distributions
        if self._project is None:
            return True
        file = Path(filename).resolve()
        # A link in the project to a file elsewhere is part of the project.
        if self._project.holds(file) or self._project.holds(Path(os.path.normpath(Path(filename).absolute()))):
            return not (self._project.is_foreign_checkout(file) and self._has_compiled_parts(file))
        return self._python_path.isdisjoint(file.parents) and not self._has_compiled_parts(file)

    def _has_compiled_parts(self, file: Path) -> bool:
        return self._holds_extension(_top_level(file)) or any(
            folder in file.parents for folder in _installed.compiled_editables
        )


def _holds_extension(package: Path) -> bool:
    names = (name for _, _, names in package.walk() for name in names)
    return any(name.endswith(tuple(EXTENSION_SUFFIXES)) for name in names)


_ownership = _Ownership()


def is_users(filename: str) -> bool:
    """Whether this file is the user's own, and neither a library's nor Shotgate's.

    The answer depends on which program is being loaded, so ask inside `owning` or `fresh_imports`.
    """
    if filename.startswith("<"):
        return not filename.startswith("<frozen")
    return _ownership.is_users(filename)


@contextlib.contextmanager
def owning(
    file: Path | None, suite_folder: Path, *, module: str | None = None, edited: Iterable[Path] = ()
) -> Iterator[None]:
    """Inside, `is_users` answers for the program in `file`, or else in the module named `module`.

    The program's own package is the user's even if it was installed like a library. So are the packages of the
    `edited` files, in which the user has planted a mutant.
    """
    global _ownership
    programs = dict(_locate(module)) if module else {}
    if file:
        programs[file.resolve()] = package_root(file.resolve())
    edited = [edited_file.resolve() for edited_file in edited]
    sources = (*programs.values(), *map(_top_level, edited))
    importable = tuple(folder.resolve() for folder in search_path(file, suite_folder))
    outer, surroundings = _ownership, (os.getpid(), Path.cwd(), os.environ.get("PYTHONPATH"))
    _ownership = _ownership_of(sources, suite_folder.resolve(), importable, (*programs, *edited), surroundings)
    try:
        yield
    finally:
        _ownership = outer


@functools.lru_cache(maxsize=16)
def _ownership_of(
    sources: tuple[Path, ...], suite_folder: Path, importable: tuple[Path, ...], own_files: tuple[Path, ...], _: object
) -> _Ownership:
    """The `_Ownership` of a project. It is cached, as a `for_all` loads the same files again for each value.

    The last argument is only a cache key, so that a new worker or another working folder looks afresh.
    """
    return _Ownership(_Project(sources, suite_folder, importable), own_files)


def _locate(module: str) -> Iterator[tuple[Path, Path]]:
    """A file or folder of this module's package, and the folder that it is imported from. Nothing is run."""
    top, *rest = module.split(".")
    spec = next((spec for finder in sys.meta_path if (spec := finder.find_spec(top, None))), None)
    if spec and spec.origin and spec.has_location:
        file = Path(spec.origin).resolve()
        yield file, package_root(file)
    elif spec:
        # A package with no __init__.py may be spread over several folders, some of them libraries'.
        for folder in (Path(folder).resolve() for folder in spec.submodule_search_locations or ()):
            path = folder.joinpath(*rest)
            yield from (
                (candidate, folder.parent) for candidate in (path, path.with_suffix(".py")) if candidate.exists()
            )
