"""A repository whose files leave a mark if a job's variables make the wrong process run them."""

from tests.support import BELL, HALVES, tvd

# Modules that Python, the action, pip or the command would import. Programs import from the last folder.
_MODULES = ("sitecustomize", "usercustomize", "yaml", "click", "github", "pip")
VARIABLES = {"PYTHONPATH": ".:shadows:vendor/lib", "PYTHONSTARTUP": "shadows/yaml.py", "PYTHONHOME": "shadows"}


def plant_markers(project, seen_as):
    """Write a suite that needs PYTHONPATH, and files that mustn't run. The step sees the project at `seen_as`."""
    for name in _MODULES:
        # Python starts zig's launcher with the worker's variables, as it would any child of a program.
        project.write(
            f"shadows/{name}.py",
            f"""
            import sys
            if "ziglang" not in sys.orig_argv:
                open("{seen_as}/marker-{name}", "w").close()
            """,
        )
    project.write("vendor/lib/on_the_path.py", "QUARTER = 0.5")
    # An installed package has this name, and Shotgate doesn't import it.
    project.write("vendor/lib/nacl.py", "MINE = True")
    imports = "import on_the_path\nfrom nacl import MINE\n"
    project.program(imports + BELL.replace("h(a)", "ry(a, angle(comptime(on_the_path.QUARTER)))"))
    project.suite({"noise": False, "assertions": [tvd(HALVES)]})


def markers(project):
    return sorted(file.name for file in project.folder.glob("marker-*"))
