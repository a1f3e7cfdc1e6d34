"""One run's view of the store: its trials' transcripts, and the attempts that were never graded."""

from dataclasses import dataclass

from skill_eval.agents.protocol import Connection
from skill_eval.core.keys import trial_key
from skill_eval.core.transcript import DescribeCall, Transcript
from skill_eval.core.trial import Trial
from skill_eval.storage.store import Section, Store


@dataclass(frozen=True)
class StoredTrials:
    store: Store
    connection: Connection
    describe_call: DescribeCall
    cluster: str | None

    def get(self, trial: Trial, section: Section = "trials") -> Transcript | None:
        return self.store.get(section, self._key(trial), Transcript, self.describe_call)

    def put(self, trial: Trial, transcript: Transcript, section: Section = "trials") -> None:
        self.store.put(section, self._key(trial), transcript)

    def drop(self, trial: Trial, section: Section = "trials") -> None:
        self.store.drop(section, self._key(trial))

    def _key(self, trial: Trial) -> str:
        sent = trial.replace(model=self.connection.model_id(trial.model))
        return trial_key(sent, self.connection.version, self.connection.endpoint, self.cluster)
