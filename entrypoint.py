"""The image's entry: the action when GitHub starts it, and the command otherwise."""

import os
import sys

if __name__ == "__main__":
    if len(sys.argv) == 1 and {"GITHUB_ACTIONS", "GITHUB_WORKSPACE"} & os.environ.keys():
        from shotgate._github.action import main as action

        sys.exit(action())

    from shotgate._cli.main import main as command

    command()
