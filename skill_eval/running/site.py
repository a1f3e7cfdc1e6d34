"""The facts about one machine that a trial needs but must not carry."""

from pathlib import Path

from skill_eval.model.record import Record
from skill_eval.system.disk import remove_tree


class Site(Record):
    scratch: Path
    """Holds the staged files and every trial's folder. It is removed when the run ends."""
    tmp: Path
    """Holds the trials' temporary files, on a path short enough for the sandbox's sockets. It is removed too."""
    hidden: tuple[Path, ...]
    """Folders that Bash may not read."""
    secret_variables: tuple[str, ...]
    helpers: dict[str, str]
    listing_fraction: float | None
    priced: bool

    @property
    def blobs(self) -> Path:
        return self.scratch / "blobs"

    def remove(self) -> None:
        remove_tree(self.scratch)
        remove_tree(self.tmp)
