"""The job's variables never choose what runs beside the token, and programs still get their PYTHONPATH."""

import os

import pytest

from shotgate._github.environment import for_users_code
from tests.github.markers import VARIABLES, markers, plant_markers
from tests.github.runner import ENTRYPOINT
from tests.repositories import check_out_pull_request, commit_all, git
from tests.support import Project


def test_pip_and_the_command_get_no_secret_and_none_of_pythons_variables():
    kept = {"PYTHONHASHSEED": "1", "PYTHON_VERSION": "3.13", "PIP_INDEX_URL": "index"}
    job = kept | VARIABLES | {"INPUT_TOKEN": "secret", "COPY": "a secret", "PYTHONNOUSERSITE": "1"}
    assert for_users_code(job, "secret") == kept | {"SHOTGATE_WORKERS_PYTHONPATH": VARIABLES["PYTHONPATH"]}


@pytest.mark.slow
def test_the_action_runs_none_of_the_repositorys_files_but_its_programs(project, tmp_path, github, action):
    origin = Project(tmp_path / "origin")
    plant_markers(origin, project.folder)
    for name in ("bin/git-remote-http", "hooks/reference-transaction"):
        origin.write(name, f"#!/bin/sh\n: > {project.folder}/marker-{name.replace('/', '-')}\n").chmod(0o755)
    origin.write(".gitconfig", f"[core]\nhooksPath = {project.folder}/hooks\n")
    commit_all(origin.folder)
    git(origin.folder, "checkout", "--quiet", "-b", "topic")
    origin.write("vendor/lib/on_the_path.py", "QUARTER = -0.5")
    commit_all(origin.folder)
    github.repository = origin.folder / ".git"
    event = check_out_pull_request(origin.folder, project.folder)
    for_git = {
        "GIT_EXEC_PATH": f"{project.folder}/bin",
        "GIT_TEMPLATE_DIR": str(project.folder),
        "GIT_CONFIG_GLOBAL": f"{project.folder}/.gitconfig",
        "HOME": str(project.folder),
    }
    step = action(event=event, variables=VARIABLES | for_git, noise="false")
    assert (step.code, markers(project)) == (0, []), step.log
    # The base was fetched, and its program imported the base's own copy from the path.
    assert ": 1 changed." in step.summary


@pytest.mark.slow
def test_the_image_as_a_command_keeps_the_path_for_programs(project):
    plant_markers(project, project.folder)
    done = project.python(*ENTRYPOINT, "run", env=os.environ | {"PYTHONPATH": VARIABLES["PYTHONPATH"]})
    assert (done.returncode, markers(project)) == (0, []), done.stdout + done.stderr
