"""Finds the versions of a subject that past runs measured: in the store, or else in git. Each is checked by its digest."""

from collections.abc import Sequence
from functools import cached_property

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.files import Blob, Tree
from skill_eval.core.history import Checkout, HistoryLine
from skill_eval.core.measurement import Measurement
from skill_eval.core.record import digest
from skill_eval.core.suite import Suite
from skill_eval.core.version import __version__
from skill_eval.engine.edits import diffs_between
from skill_eval.engine.masking import masked, suite_secrets
from skill_eval.project.committed import commits_that_recorded, is_commit_id, last_edit, subject_at
from skill_eval.report.page_context import Edit
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.folders import output_folder
from skill_eval.storage.store import Store
from skill_eval.storage.versions import CommittedVersion, KeptVersion, keep_version, read_version
from skill_eval.system.git import repository_of
from skill_eval.system.snapshot import commit_of

_NOT_KEPT = "(changed; it is binary or too large to show)"


def record_version(measurement: Measurement, store: Store) -> Checkout | None:
    """Keeps the version that a full run measured, and says where in git the run was made."""
    plan, subject = measurement.plan, measurement.plan.suite.subject
    if plan.partial or not (subject and subject.files):
        return None
    versions = PastVersions(store, plan.suite, measurement.secrets)
    if read_version(store, subject.digest) is None:
        keep_version(store, subject, versions.mask)
    repository, commit = repository_of(subject.path), None
    if subject.kind == "prompt":  # a replay's arm is described by its ref, unless it is the working tree
        commit = commit_of(repository, next(arm.description for arm in plan.arms if arm.name == plan.focus))
    if commit := commit or commit_of(repository, "HEAD"):
        committed = versions.in_commit(commit)
        return Checkout(commit, uncommitted=committed is None or committed.digest != subject.digest)
    return None


class PastVersions:
    """Without a suite it reads only the store. Without `secrets` it searches the suite for them, once they are needed."""

    def __init__(self, store: Store, suite: Suite | None, secrets: Sequence[str] | None = None) -> None:
        self._store, self._given_secrets = store, secrets
        self._suite = suite if suite and suite.subject and suite.subject.files else None
        self._versions: dict[str, KeptVersion | None] = {}
        self._commits: dict[str, CommittedVersion | None] = {}
        self._recorded_in: dict[str, dict[tuple[str, str], str]] = {}

    def edit_between(self, before: HistoryLine, after: HistoryLine) -> Edit:
        committed = self._commit_with_version_of(after)
        new = self._version_of(after)
        old = self._version_of(before) if new else None
        diffs = self._diffs(old, new) if old and new else None
        if committed is None:
            return Edit(diffs)
        return Edit(diffs, committed[1].edited_in, self.mask(committed[1].title))

    def mask(self, text: str) -> str:
        return masked(text, self._secrets)

    def in_commit(self, commit: str) -> CommittedVersion | None:
        """What a commit has, which git is asked only once; None if this clone lacks the commit."""
        if commit not in self._commits:
            stored = self._store.get("versions", self._key(commit), CommittedVersion)
            self._commits[commit] = stored or self._read_commit(commit)
        return self._commits[commit]

    @cached_property
    def _secrets(self) -> Sequence[str]:
        if self._given_secrets is not None:
            return self._given_secrets
        return suite_secrets(self._suite) if self._suite else ()

    def _commit_that_recorded(self, line: HistoryLine) -> str:
        agent = line.agent_name or DEFAULT_AGENT
        if self._suite is None or agent not in agents_with_folders(self._suite.folder):
            return ""
        if agent not in self._recorded_in:
            self._recorded_in[agent] = commits_that_recorded(output_folder(self._suite.folder, agent))
        return self._recorded_in[agent].get((line.date, line.skill_digest), "")

    @cached_property
    def _reading(self) -> str:
        """What besides the commit decides how a version is read. The set does, as files that quote it are left out."""
        assert self._suite and self._suite.subject
        subject = self._suite.subject
        layers = sorted(subject.files) if subject.kind == "prompt" else []
        return digest(str(subject.path), layers, self._suite.digest, __version__)

    def _key(self, commit: str) -> str:
        return f"{commit} {self._reading}"

    def _commit_with_version_of(self, line: HistoryLine) -> tuple[str, CommittedVersion] | None:
        """The run's own commit or else the one that added its line, whichever has the version that it measured."""
        if line.commit and not line.uncommitted and (found := self._if_it_has(line.commit, line.skill_digest)):
            return found
        return self._if_it_has(self._commit_that_recorded(line), line.skill_digest)

    def _if_it_has(self, commit: str, wanted: str) -> tuple[str, CommittedVersion] | None:
        found = self.in_commit(commit) if self._suite and is_commit_id(commit) else None
        return (commit, found) if found and found.digest == wanted else None

    def _version_of(self, line: HistoryLine) -> KeptVersion | None:
        wanted = line.skill_digest
        if self._kept(wanted) is None and (committed := self._commit_with_version_of(line)) and not self._kept(wanted):
            self._read_commit(committed[0])  # the store knew the commit, but its files have been pruned
        return self._kept(wanted)

    def _kept(self, wanted: str) -> KeptVersion | None:
        if wanted not in self._versions:
            self._versions[wanted] = read_version(self._store, wanted)
        return self._versions[wanted]

    def _read_commit(self, commit: str) -> CommittedVersion | None:
        assert self._suite and self._suite.subject
        if not commit_of(repository_of(self._suite.subject.path), commit):
            return None
        found = CommittedVersion(digest=None)
        if subject := subject_at(commit, self._suite):
            self._versions[subject.digest] = self._kept(subject.digest) or keep_version(self._store, subject, self.mask)
            edited_in, title = last_edit(commit, self._suite) or ("", "")
            found = CommittedVersion(digest=subject.digest, edited_in=edited_in, title=self.mask(title))
        # A deeper fetch may yet show the last edit.
        if found.edited_in or found.digest is None:
            self._store.put("versions", self._key(commit), found)
        return found

    def _diffs(self, old: KeptVersion, new: KeptVersion) -> dict[str, str]:
        before, after = ({path: file.digest for path, file in version.files.items()} for version in (old, new))
        changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        not_kept = {path for each in (old, new) for path, file in each.files.items() if file.text is None}
        diffs = diffs_between(self._tree(old, changed), self._tree(new, changed))
        return {self.mask(path): _NOT_KEPT if path in not_kept else diff for path, diff in diffs.items()}

    def _tree(self, version: KeptVersion, paths: set[str]) -> Tree:
        """Some of a version's files. They are masked again, as the set may have gained a secret since they were kept."""
        files = ((path, file) for path, file in version.files.items() if path in paths)
        return {path: Blob.of(self.mask(file.text or "")).replace(digest=file.digest) for path, file in files}
