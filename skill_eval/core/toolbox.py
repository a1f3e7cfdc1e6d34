"""The programs and packages that a trial's commands can use, besides those of the system."""

import re

from skill_eval.core.files import Tree
from skill_eval.core.record import Record


class Packages(Record):
    """What one ecosystem's installer is asked for."""

    wanted: tuple[str, ...] = ()
    """Requirements, as the installer takes them."""
    inline: tuple[tuple[str, ...], ...] = ()
    """The requirements of each script that declares its own. Two scripts' may conflict."""
    installed: tuple[str, ...] = ()
    """Every package with its exact version. Empty until they have been installed."""

    @property
    def is_empty(self) -> bool:
        return not (self.wanted or self.inline)


class Toolbox(Record):
    path: tuple[Tree, ...] = ()
    """The files of each folder that goes first on PATH."""
    python: Packages = Packages()
    node: Packages = Packages()
    requires: tuple[str, ...] = ()
    """Programs of the machine, which stay in reach even where the sandbox hides their folder."""


def package_key(requirement: str) -> str:
    """A package's name in one spelling, without its version or extras."""
    found = re.match(r"(@[\w.-]+/)?\w[\w.-]*", requirement.strip())
    return re.sub(r"[-_.]+", "-", found[0].lower()) if found else ""
