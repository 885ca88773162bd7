"""The image's entry: the action when GitHub starts it, and the command otherwise. Start it with `python -I`."""

import os
import sys

from shotgate._github.environment import take_job_variables, with_path_for_workers

if __name__ == "__main__":
    if len(sys.argv) == 1 and {"GITHUB_ACTIONS", "GITHUB_WORKSPACE"} & os.environ.keys():
        # Before the imports, as some libraries read their variables when they load.
        job = take_job_variables()

        from shotgate._github.action import main

        sys.exit(main(job))

    # The command has no token, and needs what isolation hides: packages installed with `pip install --user`.
    os.execve(
        sys.executable, [sys.executable, "-P", "-m", "shotgate", *sys.argv[1:]], with_path_for_workers(os.environ)
    )
