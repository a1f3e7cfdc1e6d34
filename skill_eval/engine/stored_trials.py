"""One run's view of the store: its trials' transcripts, and the attempts that were never graded."""

from dataclasses import dataclass, field

from skill_eval.agents.protocol import Connection
from skill_eval.core.keys import listing_key, trial_key
from skill_eval.core.plan import Group
from skill_eval.core.record import Record
from skill_eval.core.transcript import DescribeCall, Transcript
from skill_eval.core.trial import Trial
from skill_eval.engine.files_seen import may_have_seen_edit
from skill_eval.engine.obstacles import Obstacles
from skill_eval.storage.store import Section, Store


class LastWithListing(Record):
    """Leads from a trigger trial's listing to the latest trial that had it, whatever the rest of the subject said."""

    key: str
    files: dict[str, str]
    """The digest of each of the subject's files in that trial, by place."""


@dataclass(frozen=True)
class StoredTrials:
    store: Store
    connection: Connection
    describe_call: DescribeCall
    cluster: str | None
    _users: dict[str, str] = field(default_factory=dict)
    """By the key of each transcript that this run has, the key of the one trial that it stands for."""

    def reusable(self, group: Group, obstacles: Obstacles | None) -> dict[str, Transcript]:
        """The transcripts that --reuse takes for this group, by arm."""
        stored = {arm: found for arm, trial in group.trials.items() if (found := self.get(trial))}
        if obstacles is None or not group.case.is_scenario:
            return stored
        return {arm: found for arm, found in stored.items() if obstacles.may_reuse(group.case, arm, found)}

    def get(self, trial: Trial, section: Section = "trials") -> Transcript | None:
        """The trial's own transcript, or else one of a trial that differed only in what its agent never saw."""
        key = self._key(trial)
        own = self.store.get(section, key, Transcript, self.describe_call)
        if section != "trials" or not trial.listing:
            return own
        if own:
            return own if self._users.setdefault(key, key) == key else None
        if (last := self._last_with_listing(trial)) is None:
            return None
        other = self.store.get(section, last.key, Transcript, self.describe_call)
        if other is None or may_have_seen_edit(other, last.files, trial):
            return None
        return other if self._users.setdefault(last.key, key) == key else None

    def put(self, trial: Trial, transcript: Transcript, section: Section = "trials") -> None:
        key = self._key(trial)
        self.store.put(section, key, transcript)
        if section == "trials" and trial.listing:
            self._users[key] = key
            self._file_under_listing(trial)

    def note_reuse(self, trial: Trial) -> None:
        """Lets a transcript that was stored without its listing outlast the next edit too."""
        if trial.listing and self._last_with_listing(trial) is None:
            self._file_under_listing(trial)

    def drop(self, trial: Trial, section: Section = "trials") -> None:
        key = self._key(trial)
        for stored in {key, *(source for source, user in self._users.items() if user == key)}:
            self.store.drop(section, stored)

    def _last_with_listing(self, trial: Trial) -> LastWithListing | None:
        return self.store.get("trials", self._listing_key(trial), LastWithListing)

    def _file_under_listing(self, trial: Trial) -> None:
        files = {place: blob.digest for place, blob in trial.subject_files.items()}
        self.store.put("trials", self._listing_key(trial), LastWithListing(key=self._key(trial), files=files))

    def _key(self, trial: Trial) -> str:
        return trial_key(self.as_sent(trial), self.connection.version, self.connection.endpoint, self.cluster)

    def _listing_key(self, trial: Trial) -> str:
        return listing_key(self.as_sent(trial), self.connection.version, self.connection.endpoint, self.cluster)

    def as_sent(self, trial: Trial) -> Trial:
        """The trial as the agent gets it: under the name by which its model is run."""
        return trial.replace(model=self.connection.model_id(trial.model))
