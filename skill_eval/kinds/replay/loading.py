"""From `replay FIXTURES` to a Suite: each past miss, in a clone that ends at the reviewed commit."""

import glob
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, ConfigDict, Field

from skill_eval.agents.claude_code.tools import READ_TOOLS
from skill_eval.agents.registry import agent_for
from skill_eval.checks.judged import Judged
from skill_eval.core.case import Case, Conversation, Environment, Limits, Tools
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.record import Record, digest
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.formats.contents import MAX_CASES
from skill_eval.formats.parsing import Notes, find, read_yaml
from skill_eval.judge.material import tagged
from skill_eval.kinds.inputs import outside_repository
from skill_eval.kinds.replay.baselines import read_baseline, read_flaky
from skill_eval.kinds.replay.layers import RepoEntry, arms_at, find_repos, prompt_root, read_repos
from skill_eval.kinds.review.corpus import Filled, Repo, Sha
from skill_eval.storage.folders import FLAKY, output_folder
from skill_eval.storage.store import cache_folder
from skill_eval.system.clones import cached_source, source_url, standalone_clone
from skill_eval.system.disk import exact_tree, typed_path
from skill_eval.system.git import diff_of
from skill_eval.system.snapshot import commit_of

MAX_TURNS, TIMEOUT_S = 100, 1500
GIT_READERS = ("Bash(git log *)", "Bash(git diff *)", "Bash(git show *)")
"""What --git-history allows."""
PATCH = ".eval-diff.patch"
"""The file in the workspace that holds the change."""
TASK = f"""\
Review the change in {PATCH}, by the guidance above. The working directory holds the repository as it stands after the \
change. Post nothing and write nothing: reply with your findings, each with its file and what goes wrong."""


class Fixture(Record):
    """An ID.yml file: a defect that a review once missed, and the commits to review again."""

    model_config = ConfigDict(extra="allow")
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    source_repo: Repo
    pr: Annotated[int, Field(ge=0)] | None = None
    base_sha: Sha
    reviewed_sha: Sha
    defect: Filled
    title: str = Field("", validation_alias=AliasChoices("title", "pr_title"))
    body: str = Field("", validation_alias=AliasChoices("body", "pr_body"))


class ReplayData(Record):
    """A replay suite's `kind_data`."""

    baseline: dict[str, str] | None = None
    """The verdicts that the run has to keep, by fixture id; None if it is held to no baseline."""
    flaky: frozenset[str] = frozenset()
    """The ids of the fixtures whose verdicts have split before."""
    defects: dict[str, str] = {}
    """Each fixture's description of its defect, by id."""
    fixtures_digest: str | None = None
    outside: list[str] = []


@dataclass
class ReplaySource:
    """A replay as the command line gives it. Making one validates everything that needs no clone."""

    fixtures: str
    refs: Sequence[str]
    settings: Settings
    baseline: Path | None = None
    repos: Path | None = None
    prompts: Path | None = None
    will_update: bool = False
    """Whether the run writes the baseline, instead of being held to it."""

    def __post_init__(self) -> None:
        self._notes = notes = Notes()
        self.folder, self._glob, paths = _find_fixtures(self.fixtures)
        self._by_path = {path: fixture for path in paths if (fixture := _read_fixture(path, notes))}
        repos = (self.repos or find_repos(self.folder)).resolve()
        self._repos = read_repos(repos, notes)
        self._check_repos_are_listed(repos)
        if self.baseline is None and self.will_update:
            self.baseline = repos.parent / "baseline.tsv"
        self.saved_verdicts = self._read_baseline()
        self._flaky = read_flaky(output_folder(self.folder, agent_for(self.settings).profile.name) / FLAKY, notes)
        notes.raise_errors()
        layers = list(dict.fromkeys(name for each in self._by_path.values() for name in self._repo_of(each).layers))
        self._root = (self.prompts or prompt_root(repos, layers)).resolve()
        self._arms = arms_at(self.refs, self._root, layers, notes)
        self._check_layers_have_text(repos)
        notes.raise_errors()

    @property
    def prompts_digest(self) -> str:
        """The digest of the layers under test."""
        assert self._arms[-1].subject
        return self._arms[-1].subject.digest

    @property
    def ids(self) -> list[str]:
        return [fixture.id for fixture in self._by_path.values()]

    @property
    def fixtures_digest(self) -> str:
        """The digest of what the fixtures have reviewed and scored. It needs no clone. Users commit it, so its parts stay."""
        parts = []
        for each in self._by_path.values():
            repo = self._repo_of(each)
            change = (each.source_repo.lower(), each.base_sha, each.reviewed_sha, each.title, each.body)
            parts.append((each.id, change, each.defect, repo.layers, repo.checks))
        return digest(parts)

    def selects(self, name: str) -> bool:
        """Whether this run takes the fixture of this id."""
        globs = self.settings.selection.case
        by_flag = not globs or any(fnmatchcase(name.casefold(), each.casefold()) for each in globs)
        return by_flag and fnmatchcase(name, self._glob)

    def load(self, clones: Path) -> Suite:
        """The replay as a suite. Each fixture's clone is made in a folder of its name in `clones`."""
        with ThreadPoolExecutor(4) as pool:
            cases = list(pool.map(lambda path: self._case(path, clones), self._by_path))
        self._notes.raise_errors()
        if unused := sorted({key for fixture in self._by_path.values() for key in fixture.model_extra or ()}):
            self._notes.warn(self.folder, None, f"these keys of the fixtures have no effect: {', '.join(unused)}.")
        baseline = None
        if self.baseline and not self.will_update:
            baseline = {name: verdict for name, verdict in self.saved_verdicts.items() if self.selects(name)}
        data = ReplayData(
            baseline=baseline,
            flaky=frozenset(self._flaky),
            defects={fixture.id: fixture.defect for fixture in self._by_path.values()},
            fixtures_digest=self.fixtures_digest,
            outside=outside_repository(repos=self.repos, prompts=self.prompts),
        )
        held_to = None if self.will_update else self.baseline
        return Suite(
            name=self._root.name,
            kind="replay",
            kind_data=data,
            folder=self.folder,
            target=short_path(self.folder) if self.folder.is_relative_to(Path.cwd()) else "",
            own_target=self.fixtures,
            own_options={"ref": tuple(self.refs), "baseline": held_to, "repos": self.repos, "prompts": self.prompts},
            project=None,
            may_quote_subject=True,
            subject=self._arms[-1].subject,
            arms=self._arms,
            cases=tuple(cases),
            rows=tuple(map(_row, self._by_path.values())),
            warnings=tuple(f"{problem.file.name}: {problem.message}" for problem in self._notes.warnings),
            is_part=self._glob != "*",
        )

    def _repo_of(self, fixture: Fixture) -> RepoEntry:
        return self._repos[fixture.source_repo.lower()]

    def _check_repos_are_listed(self, repos: Path) -> None:
        if not self._repos:
            return  # the file's own error has been noted
        for path, fixture in self._by_path.items():
            if fixture.source_repo.lower() not in self._repos:
                self._notes.error(
                    path, None, f"{repos.name} has no entry for {fixture.source_repo}. Add one, with its layers."
                )

    def _read_baseline(self) -> dict[str, str]:
        if self.baseline is None or (self.will_update and not self.baseline.exists()):
            return {}
        verdicts = read_baseline(self.baseline, self._notes)
        if not verdicts and not self.will_update and not self._notes.errors:
            self._notes.error(
                self.baseline, None, "the baseline is empty, so it would gate nothing. Fill it with --update-baseline."
            )
        return verdicts

    def _check_layers_have_text(self, repos: Path) -> None:
        for name in dict.fromkeys(fixture.source_repo.lower() for fixture in self._by_path.values()):
            for arm in self._arms:
                files = arm.subject.files if arm.subject else {}
                if not any(files[layer].text().strip() for layer in self._repos[name].layers if layer in files):
                    where = f"at {arm.description}, in {short_path(self._root)}"
                    self._notes.error(
                        repos, None, f"no layer of {name} has any text {where}. Mend the list, or pass --prompts."
                    )

    def _case(self, path: Path, clones: Path) -> Case:
        """The case of the fixture in this file. Only one that the run selects gets a workspace."""
        fixture = self._by_path[path]
        repo = self._repo_of(fixture)
        case = Case(
            name=fixture.id,
            conversation=Conversation(prompts=(_prompt(fixture, repo),), layers=tuple(repo.layers)),
            environment=Environment(main_files=(PATCH,), loads_rules=False),
            tools=Tools(offered=READ_TOOLS, takes_grants=True),
            limits=Limits(max_turns=MAX_TURNS, timeout_s=TIMEOUT_S),
            needs_control=False,
        )
        if not self.selects(fixture.id):
            return case
        return self._with_clone(case, path, clones / fixture.id)

    def _with_clone(self, case: Case, path: Path, clone: Path) -> Case:
        """The case with the reviewed commit and its patch as the workspace. If that fails, an error is noted."""
        fixture = self._by_path[path]
        url = self._repo_of(fixture).url or source_url(fixture.source_repo)
        wanted = (fixture.base_sha, fixture.reviewed_sha)
        cached = cached_source(cache_folder() / "repos", fixture.source_repo, url, fixture.pr, wanted)
        base, reviewed = (commit_of(cached, sha) for sha in wanted)
        if not base or not reviewed:
            missing = fixture.reviewed_sha if base else fixture.base_sha
            fix = "Check the hash, `pr` and your git credentials, or give the repository a `url` in repos.yml."
            self._notes.error(path, None, f"{missing} could not be fetched from {fixture.source_repo}. {fix}")
            return case
        if not (patch := diff_of(cached, f"{base}..{reviewed}")):
            self._notes.error(
                path, None, "base_sha and reviewed_sha do not differ, so there is nothing to review. Mend one."
            )
            return case
        standalone_clone(cached, reviewed, clone)
        (clone / PATCH).unlink(missing_ok=True)
        (clone / PATCH).write_bytes(patch.encode())
        tree = exact_tree(clone)
        history = {name: blob for name, blob in tree.items() if name.startswith(".git/")}
        files = {name: blob for name, blob in tree.items() if name not in history}
        return case.with_environment(files=files, repository=history, repository_key=reviewed)


def _prompt(fixture: Fixture, repo: RepoEntry) -> str:
    parts = []
    if repo.checks:
        parts.append(f"# Checks for this repository\n\n{repo.checks}")
    parts.append(TASK)
    if description := "\n\n".join(filter(None, [fixture.title, fixture.body])):
        parts.append(f"The author describes it so:\n{tagged('description', '', description)}")
    return "\n\n".join(parts)


def _row(fixture: Fixture) -> Row:
    check = Judged(type="judged", task="match", form="graded", target="reply", rubric=fixture.defect)
    return Row(name=fixture.id, max_score=1, check=check, cases=(fixture.id,))


def _find_fixtures(typed: str) -> tuple[Path, str, list[Path]]:
    """The fixtures' folder, the glob that their ids must match, and their files."""
    path = typed_path(typed)
    if path.is_dir():
        folder, pattern = (find(path, "fixtures") or path).resolve(), "*"
    else:
        stem = path.stem if path.suffix.lower() in (".yml", ".yaml") else path.name
        folder, pattern = path.parent.resolve(), glob.escape(stem) if path.is_file() else stem
    files = [file for file in sorted(folder.glob("*")) if file.suffix.lower() in (".yml", ".yaml")]
    files = [file for file in files if file.stem.lower() != "repos" and fnmatchcase(file.stem, pattern)]
    if not 0 < len(files) <= MAX_CASES:
        raise UsageError(
            f"{typed} names {len(files)} fixtures. Give a folder of 1 to {MAX_CASES:,} ID.yml files, one file, or a glob."
        )
    return folder, pattern, files


def _read_fixture(path: Path, notes: Notes) -> Fixture | None:
    document = read_yaml(path, notes)
    fixture = document.validate(Fixture, document.data) if document else None
    if document and fixture and fixture.id != path.stem:
        document.error(("id",), f"the id '{fixture.id}' differs from the file's name. Make them match.")
    elif path.suffix != ".yml" and path.with_suffix(".yml").exists() and not path.with_suffix(".yml").samefile(path):
        notes.error(path, None, f"{path.stem}.yml has the same id. Keep one.")
    return fixture
