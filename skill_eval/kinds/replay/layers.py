"""repos.yml, and the layers of review prompt that it lists, as each ref has them."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BeforeValidator, ConfigDict, Field

from skill_eval.core.digests import tree_form
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import Blob, as_text
from skill_eval.core.record import Record, digest
from skill_eval.core.subject import Subject
from skill_eval.core.suite import CONTROL, TREATMENT, Arm
from skill_eval.formats.parsing import Notes, find, read_text, read_yaml
from skill_eval.system.git import git, repository_of
from skill_eval.system.snapshot import commit_of

WORKING_TREE = "working tree"


class UnknownRef(UsageError):
    """A --ref names no commit."""


def _layer_name(name: str) -> str:
    path = PurePosixPath(name.strip())
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name or len(name.encode()) > 250:
        raise ValueError("a layer is a path below the prompts' folder, without .md")
    return str(path)


def _split_names(value: object) -> object:
    return value.replace(",", "\n").split() if isinstance(value, str) else value


def _joined_lines(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


class RepoEntry(Record):
    """One repository's entry in repos.yml."""

    model_config = ConfigDict(extra="allow")
    layers: Annotated[
        list[Annotated[str, AfterValidator(_layer_name)]], BeforeValidator(_split_names), Field(min_length=1)
    ]
    url: Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=2000)] = ""
    checks: Annotated[str, BeforeValidator(_joined_lines)] = Field(
        "", validation_alias=AliasChoices("checks", "repo_specific_checks", "repo-specific-checks")
    )


class _Repos(Record):
    model_config = ConfigDict(extra="ignore")
    repos: Annotated[dict[str, RepoEntry], Field(min_length=1)]


def find_repos(fixtures: Path) -> Path:
    here = Path.cwd().resolve()
    top = repository_of(here) or here
    for folder in (fixtures, fixtures.parent, here, here / "evals", top / "evals", top):
        if found := find(folder, "repos.yml") or find(folder, "repos.yaml"):
            return found
    raise UsageError("There is no repos.yml beside the fixtures or in evals/. Name it with --repos.")


def read_repos(path: Path, notes: Notes) -> dict[str, RepoEntry]:
    """The entries of repos.yml, by owner/name in lower case. A `url` that is a path starts at the file's folder."""
    document = read_yaml(path, notes)
    parsed = document.validate(_Repos, document.data) if document else None
    repos = parsed.repos if parsed else {}
    if unused := sorted({key for entry in repos.values() for key in entry.model_extra or ()}):
        notes.warn(path, None, f"these keys have no effect: {', '.join(unused)}.")
    return {name.lower(): _with_absolute_url(entry, path.parent) for name, entry in repos.items()}


def _with_absolute_url(entry: RepoEntry, folder: Path) -> RepoEntry:
    if not entry.url or ":" in entry.url:
        return entry
    return entry.replace(url=str((folder / entry.url).resolve()))


def prompt_root(repos: Path, layers: Sequence[str]) -> Path:
    """The nearest folder at or above repos.yml that has one of the layers; else the top of its repository."""
    top = repository_of(repos.parent) or repos.parent.parent
    above = [folder for folder in repos.parents if folder.is_relative_to(top)]
    return next((folder for folder in above if any((folder / f"{name}.md").is_file() for name in layers)), top)


def arms_at(refs: Sequence[str], root: Path, layers: Sequence[str], notes: Notes) -> tuple[Arm, ...]:
    """An arm for each ref, with the layers as they are there. The last is the treatment; without refs, the working tree."""
    arms = []
    for ref in dict.fromkeys(refs) or [WORKING_TREE]:
        commit = commit_of(repository_of(root), ref) if refs else None
        if refs and commit is None:
            raise UnknownRef(
                f"--ref {ref}: git knows no such commit in {short_path(root)}. Fetch it, or mend the name."
            )
        texts = {name: _read_layer(root, f"{name}.md", commit, notes) for name in layers}
        for name in (name for name, text in texts.items() if text is None):
            notes.warn(root / f"{name}.md", None, f"the layer '{name}' is missing at {ref}, and is skipped.")
        files = {name: Blob.of(text) for name, text in texts.items() if text is not None}
        subject = Subject(
            kind="prompt", name=root.name, path=root, body="", files=files, digest=digest(tree_form(files))
        )
        name = f"ref:{ref}" if ref in (CONTROL, TREATMENT) else ref
        description = ref if commit is None or commit.startswith(ref) else f"{ref}{_commit_suffix(commit)}"
        arms.append(Arm(name=name, subject=subject, description=description, commit=commit or ""))
    return (*arms[:-1], arms[-1].replace(name=TREATMENT))


def ref_of(arm: Arm) -> str:
    """An arm's ref as it was typed, which its description follows with the commit."""
    return arm.description.removesuffix(_commit_suffix(arm.commit))


def _commit_suffix(commit: str) -> str:
    return f" ({commit[:7]})"


def _read_layer(root: Path, name: str, commit: str | None, notes: Notes) -> str | None:
    if commit is None:
        return read_text(root / name, notes) if os.path.lexists(root / name) else None
    content = git(root, "cat-file", "blob", f"{commit}:./{name}")
    return None if content is None else as_text(content).replace("\r\n", "\n")
