"""The package as users install it, outside the checkout."""

import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.install


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_gates_a_suite(project, tmp_path, source):
    if source == "wheel":
        uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", "--constraint", ROOT / "requirements.lock", package)
    project.examples("bell")
    command = [tmp_path / "venv/bin/shotgate", "run", "--html", "report.html"]
    assert [subprocess.run([*command, *more]).returncode for more in ([], ["--mutant", "bell:phase"])] == [0, 1]
    assert "x-correlated" in (project.folder / "report.html").read_text()
