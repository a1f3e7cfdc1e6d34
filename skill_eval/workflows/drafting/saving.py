"""Writes a draft: as a new set, as a patch for a native set, or as a set of its own beside one in another format."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from skill_eval.content.patches import Change
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.suite import Suite
from skill_eval.formats.native.format import Native
from skill_eval.formats.parsing import find
from skill_eval.project.target import Target
from skill_eval.project.variants import Patch, write_patch
from skill_eval.storage.folders import missing_git_rules
from skill_eval.system.disk import write_together
from skill_eval.workflows.advising import advice_folder
from skill_eval.workflows.drafting.set_text import CRITERIA, SCENARIOS, NewSet


@dataclass(frozen=True)
class SavedDraft:
    files: list[Path]
    patch: Patch | None = None
    apart: Path | None = None
    """The folder of a set that the skill's name does not lead to."""


def save_draft(new: NewSet, target: Target, existing: Suite | None, suite: Suite) -> SavedDraft:
    """No file that exists is replaced, even one that was made while the model was writing."""
    present = {name: find(target.evals, name) for name in (SCENARIOS, CRITERIA)}
    if existing is None and not any(present.values()):
        return SavedDraft(_write_set(new, target.evals))
    folder = advice_folder(suite, DEFAULT_AGENT)
    if existing is None or not isinstance(target.format, Native):
        apart = _free_path(folder, "additions", "")
        return SavedDraft(_write_set(new, apart), apart=apart)
    before = {name: path.read_bytes() if path else None for name, path in present.items()}
    after = new.texts(*((text or b"").decode() for text in before.values()))
    changes: dict[Path, Change] = {
        (path or target.evals / name).resolve(): (before[name], after[name].encode(errors="replace"))
        for name, path in present.items()
    }
    path = _free_path(folder, "additions", ".patch")
    return SavedDraft([path], write_patch(path, changes, target.evals))


def _write_set(new: NewSet, folder: Path) -> list[Path]:
    files = {folder / name: text.encode(errors="replace") for name, text in new.texts().items()}
    write_together(files | missing_git_rules(folder))
    return list(files)


def _free_path(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}{suffix}" if number == 1 else f"{stem}-{number}{suffix}" for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())
