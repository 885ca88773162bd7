"""Which of the job's variables each process gets. A job's `env` may point at the repository's files."""

import os
import re
from collections.abc import Mapping

from shotgate._workers.inside import WORKERS_PYTHON_PATH

# Listed by name, since too many others make git, OpenSSL or a shell load code or settings.
_TRUSTED = {
    *("GITHUB_OUTPUT", "TMPDIR", "LANG"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"),
}
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_WITHHELD = (
    *("INPUT_", "ACTIONS_", "GH_TOKEN", "GITHUB_TOKEN"),
    *("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"),
)
_PYTHONS_OWN = re.compile("PYTHON(?!HASHSEED)[A-Z]")


def take_job_variables() -> dict[str, str]:
    """Return this process's variables, and leave it and its children only those that are safe beside the token."""
    job = dict(os.environ)
    for name in job.keys() - _TRUSTED:
        del os.environ[name]
    os.environ["PATH"] = _SYSTEM_PATH
    return job


def with_path_for_workers(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables, with PYTHONPATH under the name that only workers read."""
    variables = dict(environ)
    if path := variables.pop("PYTHONPATH", ""):
        variables[WORKERS_PYTHON_PATH] = path
    return variables


def for_users_code(job: Mapping[str, str], token: str) -> dict[str, str]:
    """The variables for pip and the command: no secrets, and none that sets up the job's own Python."""
    return {
        name: value
        for name, value in with_path_for_workers(job).items()
        if not (name.startswith(_WITHHELD) or _PYTHONS_OWN.match(name) or (token and token in value))
    }
