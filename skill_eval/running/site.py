"""The facts about one machine that a trial needs but must not carry."""

from pathlib import Path

from skill_eval.model.record import Record


class Site(Record):
    scratch: Path
    """Holds the staged files and every trial's folder. It is removed when the run ends."""
    hidden: tuple[Path, ...]
    """Folders that Bash may not read."""
    secret_variables: tuple[str, ...]
    helpers: dict[str, str]
    priced: bool

    @property
    def blobs(self) -> Path:
        return self.scratch / "blobs"
