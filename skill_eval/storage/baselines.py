"""One baseline for each model. The main model's is results.json, and every other's is in by-model/."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import Results, Scope
from skill_eval.storage.folders import PAGE, RESULTS, RUN_OUTPUTS, model_folder, model_folders
from skill_eval.storage.results import UNREADABLE_BASELINE, Damaged, parse_results
from skill_eval.system.git import git


@dataclass(frozen=True)
class Place:
    """Where a full run's outputs go, and what that does to those of other runs."""

    folder: Path
    main_model: str | None = None
    """The model whose results stay in results.json, if this run's go elsewhere."""
    former_main_model: str | None = None
    """The model whose results leave results.json to make room."""
    moved: dict[Path, bytes] = field(default_factory=dict)
    """That model's outputs, by their new paths."""
    obsolete: tuple[Path, ...] = ()
    """The files that have been moved or superseded."""


@dataclass(frozen=True)
class _Copy:
    """A results.json, as the working tree or the last commit has it."""

    content: bytes
    results: Results

    @property
    def scope(self) -> Scope:
        return self.results.technical.scope

    @property
    def model(self) -> str:
        return self.scope.run_model

    @property
    def date(self) -> str:
        return self.results.technical.date

    def is_of(self, model: str) -> bool:
        return plain_name(self.model) == plain_name(model)


def read_model_baseline(home: Path, model: str) -> tuple[Results | None, list[str]]:
    """The results to compare a run on this model with, and a warning if they cannot be read.

    The committed ones come before the saved ones. Either may be in either place, as they can have moved since the commit.
    """
    folders = (home, model_folder(home, model))
    present = [folder for folder in folders if (folder / RESULTS).is_file()]
    if not present:
        return None, []
    saved = [_saved(folder) for folder in present]
    for copies in ([_committed(home, folder) for folder in folders], saved):
        if found := [copy for copy in copies if copy and copy.is_of(model)]:
            return max(found, key=lambda copy: copy.date).results, []
    return None, [UNREADABLE_BASELINE] if None in saved else []


def saved_results(place: Place, model: str) -> Results | None:
    """The results that a run on this model would replace. None if there are none, or if other files have to move."""
    copy = None if place.moved or place.obsolete else _saved(place.folder)
    return copy.results if copy and copy.is_of(model) else None


def place_for(home: Path, model: str, replaces: Callable[[Scope], bool]) -> Place:
    """The place of a full run on this model. `replaces` is asked whether it takes results.json from another model."""
    own, has_main = model_folder(home, model), (home / RESULTS).is_file()
    main = (_saved(home) or _committed(home, home)) if has_main else None
    if main is None or main.is_of(model):
        return Place(home, obsolete=_outputs_in(own))
    if not replaces(main.scope):
        return Place(own, main_model=main.model)
    aside, leaving = model_folder(home, main.model), _outputs_in(home)
    moved = {aside / path.name: path.read_bytes() for path in leaving} | {aside / RESULTS: main.content}
    if (there := _saved(aside)) and there.date > main.date:
        moved = {}  # a merge brought later results of that model
    return Place(home, former_main_model=main.model, moved=moved, obsolete=(*leaving, *_outputs_in(own)))


def folder_named_by(home: Path, model: str) -> Path | None:
    """The folder in by-model/ that a value of --model leads to, without asking what an alias means on this machine."""
    if (own := model_folder(home, model)) in (folders := model_folders(home)):
        return own
    # A gateway's own name for the model is known only from the run that asked for it.
    dates = {}
    for folder in folders:
        with suppress(UsageError):  # a newer release wrote it
            if (copy := _saved(folder)) and copy.scope.asked_model == model:
                dates[folder] = copy.date
    return max(dates, key=dates.__getitem__, default=None)


def remove_obsolete(place: Place, written: set[Path]) -> None:
    """Deletes the obsolete files that were not just written again, and the folders that this leaves empty."""
    for path in set(place.obsolete) - written:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()


def _outputs_in(folder: Path) -> tuple[Path, ...]:
    """The files that describe one run."""
    return tuple(path for pattern in (*RUN_OUTPUTS, PAGE) for path in folder.glob(pattern) if path.is_file())


def _saved(folder: Path) -> _Copy | None:
    path = folder / RESULTS
    return _parsed(path.read_bytes(), path) if path.is_file() else None


def _committed(home: Path, folder: Path) -> _Copy | None:
    path = folder / RESULTS
    content = git(home, "show", f"HEAD:./{path.relative_to(home).as_posix()}")
    return _parsed(content, path) if content else None


def _parsed(content: bytes, path: Path) -> _Copy | None:
    try:
        return _Copy(content, parse_results(content, path))
    except Damaged:
        return None
