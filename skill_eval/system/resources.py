"""Finds the templates and the slash commands that come with skill-eval."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).parents[1]


def resource_folder(name: Literal["templates", "skills"]) -> Path:
    """A wheel carries the folder inside the package, and a checkout has it beside the package."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name
