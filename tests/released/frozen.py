"""Reads what freeze.py stored, and puts it back into a project."""

import json
from functools import cache
from pathlib import Path

from tests.released.projects import KINDS
from tests.support.reviews import make_example


@cache
def frozen(name):
    return json.loads((Path(__file__).parent / "v1" / f"{name}.json").read_bytes())


def restore(kind, project, commit=True):
    """Returns the folder that holds the results."""
    data = frozen(kind)
    if kind in ("review", "replay"):
        make_example(project)
    for name, text in data["files"].items():
        project.write(name, text)
    for name in data["executable"]:
        (project.root / name).chmod(0o755)
    project.env["SKILL_EVAL_CACHE"] = str(project.home / "cache")
    for name, text in data["evidence"].items():
        project.write(project.home / "cache/store" / name, text)
    if commit:
        project.commit()
    return project.root / KINDS[kind].outputs
