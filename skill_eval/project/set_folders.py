"""The folders in which eval sets are kept."""

from pathlib import Path

from skill_eval.formats.registry import format_of

SET_FOLDERS = ("evals", "skill-evals", "evaluations")


def set_folders_in(home: Path) -> list[Path]:
    """The folders directly in `home` that have a name for sets, in any letter case. evals/ comes first."""
    try:
        found = [path for path in home.iterdir() if path.name.lower() in SET_FOLDERS and path.is_dir()]
    except OSError:
        return []
    return sorted(found, key=lambda path: (SET_FOLDERS.index(path.name.lower()), path.name))


def sets_within(subject: Path) -> list[Path]:
    """The folders of sets in a skill or plugin, apart from evals/. Like that one, they are never installed."""
    homes = [subject, *subject.glob("skills/*"), *subject.glob("skills/*/*")]
    folders = (folder for home in homes for folder in set_folders_in(home) if folder.name.lower() != "evals")
    return [folder for folder in folders if _holds_a_set(folder)]


def _holds_a_set(folder: Path) -> bool:
    return any(format_of(path) for path in (folder, *folder.iterdir()) if path.is_dir())
