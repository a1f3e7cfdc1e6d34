"""From `review AGENT` to a Suite."""

import os
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.record import Record
from skill_eval.core.review_results import Thresholds
from skill_eval.core.run_command import top_of_here
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.trees import real_path
from skill_eval.kinds.inputs import outside_repository
from skill_eval.kinds.review.config import review_settings
from skill_eval.kinds.review.corpus import (
    Entry,
    case_of,
    corpus_digest,
    defect_ids,
    defect_locations,
    read_corpus,
    read_entries,
)
from skill_eval.kinds.review.diffs import Diff
from skill_eval.kinds.review.reviewer import Reviewer, find_agent, read_agent
from skill_eval.system.git import repository_of

MARKERS = ".claude/session/reviews"
"""The folder in which a reviewer would leave an approval marker."""


class ReviewData(Record):
    """A review suite's `kind_data`."""

    thresholds: Thresholds
    defect_ids: dict[str, str]
    """The id of each known defect, by the name of the row that judges it."""
    defect_locations: dict[str, str] = {}
    corpus_digest: str | None = None
    outside: list[str] = []
    agent_file: str | None = None


@dataclass
class ReviewSource:
    """A review as the command line gives it: the reviewer, its corpus and the clone that has the commits."""

    agent: str
    corpus: Path | None
    repo: Path | None
    settings: Settings

    def __post_init__(self) -> None:
        here = Path.cwd().resolve()
        self.project = next((each for each in (here, *here.parents) if _is_project(each, here)), here)
        self.config = review_settings(self.project, self.settings)
        self.name = Path(self.agent).stem if self.agent.lower().endswith(".md") else Path(self.agent).name
        self.reports = real_path(self.project, self.config.reports_dir)
        folder = real_path(self.project, self.config.corpus_dir)
        self.file = self.corpus or find(folder, f"{self.name}.json") or folder / f"{self.name}.json"
        if self.repo and not self.repo.is_dir():
            raise UsageError(f"--repo {self.repo} is not a folder. Name a clone that holds the corpus's commits.")
        self.repository = (self.repo or self.project).resolve()

    @property
    def folder(self) -> Path:
        """Where the outputs go."""
        return self.reports / self.name

    def reviewer(self, notes: Notes) -> Reviewer:
        return read_agent(find_agent(self.agent, self.project, self.config.aliases), self.name, notes)

    def installed(self) -> Subject | None:
        """The agent that this one's name leads to. A file of that name elsewhere, such as a draft, shares its results."""
        try:
            return read_agent(find_agent(self.name, self.project, self.config.aliases), self.name, Notes()).subject
        except UsageError:
            return None

    def _namesake_warnings(self, measured: Subject) -> list[str]:
        if (installed := self.installed()) is None or installed.digest == measured.digest:
            return []
        this, other = (file_words(saved_path(each.path)) for each in (measured, installed))
        return [f"This measures {this}, and not {other}. A full run of either replaces the results of {self.name}."]

    def entries(self) -> list[Entry]:
        """The corpus's entries. No diff is read."""
        notes = Notes()
        entries = read_entries(self._existing_corpus(), notes)
        notes.raise_errors()
        return entries

    def _existing_corpus(self) -> Path:
        if not self.file.is_file():
            raise UsageError(f"There is no corpus {short_path(self.file)}. Write it, or name one with --corpus.")
        return self.file.resolve()

    def _entries(self, notes: Notes, online: bool) -> list[tuple[Entry, Diff | str]]:
        entries = read_corpus(self._existing_corpus(), self.repository, online, notes)
        notes.raise_errors()
        return entries

    def check(self) -> tuple[list[Entry], list[str]]:
        """Validates the corpus, and returns its entries and any warnings. Nothing is fetched, and the agent need not exist yet."""
        notes, absent = Notes(), []
        try:
            self.reviewer(notes)
        except UsageError as error:
            absent.append(str(error))
        return [entry for entry, _ in self._entries(notes, online=False)], [*absent, *map(str, notes.warnings)]

    def load(self, online: bool = True) -> Suite:
        """The review as a suite. Unless `online`, an entry whose diff is not in local git is left without rows."""
        notes = Notes()
        agent = self.reviewer(notes)
        entries = self._entries(notes, online)
        loaded = [case_of(entry, diff, agent) for entry, diff in entries]
        agent_path = Path(self.agent) if self.agent.lower().endswith(".md") else None
        data = ReviewData(
            thresholds=self.config.thresholds,
            defect_ids={row: name for entry, _ in entries for row, name in defect_ids(entry).items()},
            defect_locations={row: place for entry, _ in entries for row, place in defect_locations(entry).items()},
            corpus_digest=corpus_digest(entry for entry, _ in entries),
            outside=outside_repository(agent=agent_path, corpus=self.corpus),
            agent_file=saved_path(agent.subject.path),
        )
        warnings = [f"{problem.file.name}: {problem.message}" for problem in notes.warnings]
        folder, target = self.folder, ""
        if folder.is_relative_to(self.project):
            target = Path(os.path.relpath(folder, self.project)).as_posix()
        return Suite(
            name=self.name,
            kind="review",
            kind_data=data,
            folder=folder,
            target=target,
            own_target=self.agent,
            own_options={"corpus": self.corpus, "repo": self.repo},
            project=self.project,
            project_rules=False,
            may_quote_subject=True,
            subject=agent.subject,
            cases=tuple(case for case, _ in loaded),
            rows=tuple(row for _, rows in loaded for row in rows),
            warnings=(*self._namesake_warnings(agent.subject), *warnings),
            watched=tuple({root / MARKERS for root in (self.project, self.repository)}),
        )


def saved_path(path: Path) -> str:
    """The path from the top of the repository. Empty if it is outside, where it means nothing in another clone."""
    top = top_of_here()
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else ""


def file_words(saved: str) -> str:
    return saved or "a file outside the repository"


def _is_project(folder: Path, here: Path) -> bool:
    top = repository_of(here) or here
    return folder == top or (folder / ".claude/agents").is_dir() or (folder / "skill-eval.toml").is_file()
