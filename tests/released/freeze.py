"""Stores what this checkout writes, as test data for later releases: python -m tests.released.freeze NEW_FOLDER

The model is the scripted one, so no figure in the data is a measurement.
"""

import inspect
import json
import sys
import tempfile
from pathlib import Path

import typer

import skill_eval
from tests.released.projects import KINDS, script_model, write_inputs
from tests.support.internals import app, setting_names
from tests.support.project import Project
from tests.support.server import Server


def interface():
    """Each command's flags and arguments, the configuration's keys, and the Python API."""
    commands = typer.main.get_command(app).commands
    return {
        "commands": {
            name: {
                spelling: "switch" if getattr(parameter, "is_flag", False) else parameter.param_type_name
                for parameter in command.params
                for spelling in (*parameter.opts, *parameter.secondary_opts)
            }
            for name, command in commands.items()
        },
        "settings": setting_names(),
        "api": sorted(skill_eval.__all__),
        "forecast": sorted(inspect.signature(skill_eval.Forecast).parameters),
    }


def freeze(kind, project, server):
    write_inputs(kind, project)
    script_model(kind, server)
    if kind == "native":
        assert project.cli("calibrate", "terse").code == 0
    for label in ("first", "second"):
        done = project.cli(*KINDS[kind].command, "--label", label, *(["--update-baseline"] if kind == "replay" else []))
        assert done.code == 0, done.text
    names = project.git("ls-files", "--others", "--exclude-standard").out.splitlines()
    store = next(project.home.rglob("store"))
    scope = json.loads((project.root / KINDS[kind].outputs / "results.json").read_bytes())["technical"]["scope"]
    return {
        "digests": {key: scope[key] for key in ("skill_digest", "set_digest", "setup_digest")},
        "files": {name: (project.root / name).read_text("utf-8") for name in names},
        "executable": [name for name in names if (project.root / name).stat().st_mode & 0o100],
        "evidence": {
            path.relative_to(store).as_posix(): path.read_text("utf-8") for path in store.glob("evidence/*/*")
        },
    }


def main(destination):
    destination.mkdir()
    frozen = {"interface": interface()}
    for kind in KINDS:
        with Server() as server, tempfile.TemporaryDirectory() as folder:
            frozen[kind] = freeze(kind, Project(Path(folder).resolve(), server), server)
    for name, data in frozen.items():
        (destination / f"{name}.json").write_text(json.dumps(data, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
