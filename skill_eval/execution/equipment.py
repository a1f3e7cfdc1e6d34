"""Lays a toolbox out for commands to use: an agent's, a setup command or a command check."""

import os
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.core.files import staged
from skill_eval.core.toolbox import Packages, Toolbox
from skill_eval.execution.packages import NODE, PYTHON, VENV_PROGRAMS, folder_of
from skill_eval.execution.programs import places_for
from skill_eval.system.disk import write_tree


@dataclass
class Equipment:
    variables: dict[str, str] = field(default_factory=dict)
    """PATH, and whatever else leads to the packages."""
    readable: list[Path] = field(default_factory=list)
    """What a sandbox has to show, read-only."""
    portable_names: dict[Path, str] = field(default_factory=dict)
    """What a transcript calls the folders of this machine."""

    def put_on_path(self, folder: Path) -> None:
        """Puts the folder before those that are there already."""
        rest = self.variables.get("PATH", os.environ.get("PATH", os.defpath))
        self.variables["PATH"] = f"{folder}{os.pathsep}{rest}"


def equip(
    toolbox: Toolbox, folder: Path, own: Path, packages: Path, private: Collection[Path], blobs: Path | None = None
) -> Equipment:
    """`folder` holds the workspace, and `own` takes the set's programs. The packages must have been installed.

    `blobs` is where the files' content was staged, if it was.
    """
    runtimes = [] if toolbox.node.is_empty else ["node", "npm", "npx"]
    equipment = Equipment(readable=places_for([*toolbox.requires, *runtimes], private))
    if user_base := next((place.parent for place in equipment.readable if place.parent.name == ".local"), None):
        equipment.variables["PYTHONUSERBASE"] = str(user_base)  # where `pip install --user` put a program's modules
    if not toolbox.node.is_empty:
        _add_node(equipment, folder_of(NODE, toolbox.node, packages), folder)
    if not toolbox.python.is_empty:
        _add_python(equipment, folder_of(PYTHON, toolbox.python, packages), toolbox.python)
    for number, files in reversed(list(enumerate(toolbox.path, start=1))):
        (programs := own / f"bin{number}").mkdir()
        write_tree(programs, staged(files, blobs) if blobs else files)
        equipment.put_on_path(programs)
        equipment.readable.append(programs)
    return equipment


def _add_python(equipment: Equipment, environment: Path, packages: Packages) -> None:
    equipment.put_on_path(environment / VENV_PROGRAMS)
    equipment.variables["VIRTUAL_ENV"] = str(environment)
    equipment.readable += [environment, *dict.fromkeys([Path(sys.base_prefix), Path(sys.base_prefix).resolve()])]
    equipment.portable_names[environment] = "/packages/python"
    if packages.inline:
        equipment.variables |= {
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": str(environment / "wheels"),
            "UV_PYTHON": str(environment / VENV_PROGRAMS / "python"),
        }


def _add_node(equipment: Equipment, prefix: Path, folder: Path) -> None:
    modules = prefix / "lib/node_modules"
    equipment.put_on_path(modules / ".bin")
    equipment.variables |= {"NODE_PATH": str(modules), "npm_config_prefix": str(prefix)}
    equipment.readable.append(prefix)
    equipment.portable_names[prefix] = "/packages/node"
    # `import` ignores NODE_PATH, and looks in the folders above the script. Windows lets few users make a link.
    if os.name == "posix":
        (folder / "node_modules").symlink_to(modules)
