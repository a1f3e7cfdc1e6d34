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
from skill_eval.core.record import Record
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.formats.contents import MAX_CASES
from skill_eval.formats.parsing import Notes, find, read_yaml
from skill_eval.judge.material import tagged
from skill_eval.kinds.replay.baselines import read_baseline, read_flaky
from skill_eval.kinds.replay.layers import Source, arms_at, find_repos, prompt_root, read_repos
from skill_eval.kinds.review.corpus import Filled, Repo, Sha
from skill_eval.storage.folders import FLAKY, output_folder
from skill_eval.storage.store import cache_folder
from skill_eval.system.clones import cached_source, source_url, standalone_clone
from skill_eval.system.disk import exact_tree, typed_path
from skill_eval.system.git import diff_of
from skill_eval.system.snapshot import commit_of

MAX_TURNS, TIMEOUT_S = 100, 1500
PATCH = ".eval-diff.patch"
"""The file in the workspace that holds the change."""
TASK = f"""\
Review the change in {PATCH}, by the guidance above. The working directory holds the repository as it stands after the \
change. Post nothing and write nothing: reply with your findings, each with its file and what goes wrong."""


class Fixture(Record):
    model_config = ConfigDict(extra="allow")
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    source_repo: Repo
    pr: Annotated[int, Field(ge=0)] | None = None
    base_sha: Sha
    reviewed_sha: Sha
    defect: Filled
    title: str = Field("", validation_alias=AliasChoices("title", "pr_title"))
    body: str = Field("", validation_alias=AliasChoices("body", "pr_body"))


@dataclass
class ReplaySource:
    """Making one validates everything that needs no clone."""

    fixtures: str
    refs: Sequence[str]
    settings: Settings
    baseline: Path | None = None
    repos: Path | None = None
    prompts: Path | None = None
    will_update: bool = False

    def __post_init__(self) -> None:
        self._notes = notes = Notes()
        self.folder, self._glob, paths = _find(self.fixtures)
        self._read = {path: fixture for path in paths if (fixture := _fixture(path, notes))}
        repos = (self.repos or find_repos(self.folder)).resolve()
        self._sources = read_repos(repos, notes)
        for path, fixture in self._read.items() if self._sources else ():
            if fixture.source_repo.lower() not in self._sources:
                notes.error(
                    path, None, f"{repos.name} has no entry for {fixture.source_repo}. Add one, with its layers."
                )
        self.baseline = self.baseline or (repos.parent / "baseline.tsv" if self.will_update else None)
        is_new = self.will_update and self.baseline and not self.baseline.exists()
        self.saved = read_baseline(self.baseline, notes) if self.baseline and not is_new else {}
        if self.baseline and not self.will_update and not self.saved and not notes.errors:
            notes.error(
                self.baseline, None, "the baseline is empty, so it would gate nothing. Fill it with --update-baseline."
            )
        self._flaky = read_flaky(output_folder(self.folder, agent_for(self.settings).profile.name) / FLAKY, notes)
        notes.raise_errors()
        layers = list(dict.fromkeys(name for fixture in self._read.values() for name in self._source(fixture).layers))
        self._root = (self.prompts or prompt_root(repos, layers)).resolve()
        self._arms = arms_at(self.refs, self._root, layers, notes)
        for name in dict.fromkeys(fixture.source_repo.lower() for fixture in self._read.values()):
            for arm in self._arms:
                files = arm.subject.files if arm.subject else {}
                if not any(files[layer].text().strip() for layer in self._sources[name].layers if layer in files):
                    where = f"at {arm.description}, in {short_path(self._root)}"
                    notes.error(
                        repos, None, f"no layer of {name} has any text {where}. Mend the list, or pass --prompts."
                    )
        notes.raise_errors()

    def _source(self, fixture: Fixture) -> Source:
        return self._sources[fixture.source_repo.lower()]

    def selects(self, name: str) -> bool:
        globs = self.settings.selection.case
        by_flag = not globs or any(fnmatchcase(name.casefold(), each.casefold()) for each in globs)
        return by_flag and fnmatchcase(name, self._glob)

    def load(self, clones: Path) -> Suite:
        """Each fixture's clone is made in a folder of its name in `clones`."""
        with ThreadPoolExecutor(4) as pool:
            cases = list(pool.map(lambda path: self._case(path, self._read[path], clones), self._read))
        self._notes.raise_errors()
        checks = {
            f.id: Judged(type="judged", task="match", form="graded", target="reply", rubric=f.defect)
            for f in self._read.values()
        }
        if unused := sorted({key for fixture in self._read.values() for key in fixture.model_extra or ()}):
            self._notes.warn(self.folder, None, f"these keys of the fixtures have no effect: {', '.join(unused)}.")
        gated = {name: verdict for name, verdict in self.saved.items() if self.selects(name)}
        return Suite(
            name=self._root.name,
            folder=self.folder,
            target=short_path(self.folder) if self.folder.is_relative_to(Path.cwd()) else "",
            project=None,
            may_quote_subject=True,
            subject=self._arms[-1].subject,
            arms=self._arms,
            cases=tuple(cases),
            rows=tuple(Row(name=name, max_score=1, check=check, cases=(name,)) for name, check in checks.items()),
            warnings=tuple(f"{problem.file.name}: {problem.message}" for problem in self._notes.warnings),
            baseline=gated if self.baseline and not self.will_update else None,
            is_part=self._glob != "*",
        )

    def _case(self, path: Path, fixture: Fixture, clones: Path) -> Case:
        source = self._source(fixture)
        about = "\n\n".join(filter(None, [fixture.title, fixture.body]))
        parts = [f"# Checks for this repository\n\n{source.checks}" * bool(source.checks), TASK]
        parts += [f"The author describes it so:\n{tagged('description', '', about)}"] * bool(about)
        case = Case(
            name=fixture.id,
            conversation=Conversation(prompts=("\n\n".join(filter(None, parts)),), layers=tuple(source.layers)),
            environment=Environment(main_files=(PATCH,), loads_rules=False),
            tools=Tools(offered=READ_TOOLS, takes_grants=True),
            limits=Limits(max_turns=MAX_TURNS, timeout_s=TIMEOUT_S),
            needs_control=False,
            flaky=fixture.id in self._flaky,
        )
        if not self.selects(fixture.id):
            return case
        url, wanted = source.url or source_url(fixture.source_repo), (fixture.base_sha, fixture.reviewed_sha)
        cached = cached_source(cache_folder() / "repos", fixture.source_repo, url, fixture.pr, wanted)
        base, reviewed = (commit_of(cached, sha) for sha in wanted)
        if not base or not reviewed:
            fix = "Check the hash, `pr` and your git credentials, or give the repository a `url` in repos.yml."
            self._notes.error(
                path, None, f"{wanted[bool(base)]} could not be fetched from {fixture.source_repo}. {fix}"
            )
        elif not (patch := diff_of(cached, f"{base}..{reviewed}")):
            self._notes.error(
                path, None, "base_sha and reviewed_sha do not differ, so there is nothing to review. Mend one."
            )
        else:
            standalone_clone(cached, reviewed, clones / fixture.id)
            (clones / fixture.id / PATCH).unlink(missing_ok=True)
            (clones / fixture.id / PATCH).write_bytes(patch.encode())
            tree = exact_tree(clones / fixture.id)
            history = {name: blob for name, blob in tree.items() if name.startswith(".git/")}
            case = case.with_environment(
                files={n: b for n, b in tree.items() if n not in history}, repository=history, repository_key=reviewed
            )
        return case


def _find(typed: str) -> tuple[Path, str, list[Path]]:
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


def _fixture(path: Path, notes: Notes) -> Fixture | None:
    document = read_yaml(path, notes)
    fixture = document.validate(Fixture, document.data) if document else None
    if document and fixture and fixture.id != path.stem:
        document.error(("id",), f"the id '{fixture.id}' differs from the file's name. Make them match.")
    elif path.suffix != ".yml" and path.with_suffix(".yml").exists() and not path.with_suffix(".yml").samefile(path):
        notes.error(path, None, f"{path.stem}.yml has the same id. Keep one.")
    return fixture
