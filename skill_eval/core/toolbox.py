"""The programs and packages that a trial's commands can use, besides those of the system."""

from skill_eval.core.files import Tree
from skill_eval.core.record import Record


class Packages(Record):
    """What one ecosystem's installer is asked for."""

    wanted: tuple[str, ...] = ()
    """Requirements, as the installer takes them."""
    installed: tuple[str, ...] = ()
    """Every package with its exact version. Empty until they have been installed."""


class Toolbox(Record):
    path: tuple[Tree, ...] = ()
    """The files of each folder that goes first on PATH."""
    python: Packages = Packages()
    node: Packages = Packages()
    requires: tuple[str, ...] = ()
    """Programs of the machine, which stay in reach even where the sandbox hides their folder."""
