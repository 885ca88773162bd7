import shutil
import subprocess

import yaml

from tests.support import ROOT


def test_a_release_pins_the_image_by_digest_and_nothing_else(project):
    shutil.copy(ROOT / "action.yml", project.folder)
    image = "registry.example/shotgate/action@sha256:" + "0" * 64
    assert subprocess.run([ROOT / "scripts/pin-image", "shotgate/action:v1"], capture_output=True).returncode == 2
    subprocess.run([ROOT / "scripts/pin-image", image], check=True)
    on_main = yaml.safe_load((ROOT / "action.yml").read_text())
    released = yaml.safe_load((project.folder / "action.yml").read_text())
    assert released == on_main | {"runs": {"using": "docker", "image": f"docker://{image}"}}


def test_lock_files_hold_no_addresses():
    assert [file.name for file in ROOT.glob("*.lock") if "://" in file.read_text()] == []
