"""Makes the export of a set's saved runs: their evidence masked, and their trials and grades sealed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.content.documents import read_content
from skill_eval.content.inputs import chunks_of
from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import CaseEvidence, Evidence, Preview
from skill_eval.core.results import Results, TrialAddress
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import LARGE_BYTES
from skill_eval.engine.stored_trials import LastWithListing
from skill_eval.kinds.registry import kind_of_results
from skill_eval.project.target import Target
from skill_eval.storage.export_file import ExportedRun, ExportFile, SealedEntry
from skill_eval.storage.results import read_results, required_folders, why_stale
from skill_eval.storage.sealing import MAX_ENTRY_BYTES, sealed, stays_in_its_folder
from skill_eval.storage.store import SharedSection, Store, name_of
from skill_eval.workflows.sharing.contents import RunContents, read_contents
from skill_eval.workflows.sharing.private import Private, secret_values, texts_of

HAS_CREDENTIAL = "what may be a real credential is in it"
HAS_HOME = "the path of your home folder is in it"
UNSEARCHED = "a file in it cannot be searched for credentials"
NOT_PORTABLE = "it is too large, or has a file name that another machine would refuse"
GONE = "the store no longer has it"
NO_PREVIEW = Preview(note="No preview: it may show a credential, and a picture cannot be masked.")


@dataclass
class RunExport:
    """What became of one saved run."""

    results: Results
    folder: Path
    has_evidence: bool = False
    knows_trials: bool = False
    """Whether the store says which of its trials were this run's."""
    trials: int = 0
    grades: int = 0
    left_out: dict[str, list[TrialAddress]] = field(default_factory=lambda: defaultdict(list))
    """The trials that cannot be reused elsewhere, by the reason."""


@dataclass(frozen=True)
class Export:
    runs: list[RunExport]
    file: ExportFile | None
    """None if the store has the evidence of no run."""


def export_of(target: Target, variables: Mapping[str, str], with_trials: bool = True) -> Export:
    """`variables` are this machine's, among which are its credentials."""
    store, runs, exported = Store(), [], {}
    entries: dict[tuple[str, str], SealedEntry] = {}
    with store.lock(target.evals):
        for folder in required_folders(target.evals):
            run = RunExport(read_results(folder), folder)
            runs.append(run)
            if evidence := store.get("evidence", run.results.technical.run_id, Evidence):
                exporter = RunExporter(run, evidence, target, store, variables)
                exported[run.results.technical.run_id] = exporter.exported(with_trials)
                entries |= {(entry.section, entry.name): entry for entry in exporter.entries}
    return Export(runs, ExportFile(runs=list(exported.values()), entries=list(entries.values())) if exported else None)


class RunExporter:
    """Exports one run. Once it has, `private` knows every credential in that run."""

    def __init__(
        self, run: RunExport, evidence: Evidence, target: Target, store: Store, variables: Mapping[str, str]
    ) -> None:
        self._run, self._evidence, self._store = run, evidence, store
        self._contents = read_contents(run.results.technical.run_id, store)
        self._describe_call = agent_for(Settings.of()).describe_call
        self.entries: list[SealedEntry] = []
        planted, of_servers = (self._contents.secrets, self._contents.server_variables) if self._contents else ([], [])
        inputs = "\n".join(_input_texts(evidence, run.results, target))
        self.private = Private(secret_values(variables, of_servers), planted, inputs, Path.home())

    def exported(self, with_trials: bool) -> ExportedRun:
        run, technical = self._run, self._run.results.technical
        run.has_evidence, run.knows_trials = True, self._contents is not None
        # The evidence is cut short, perhaps in the middle of a credential. So the whole transcripts are read first.
        for _, transcript in self._transcripts():
            self.private.learn(texts_of(transcript.replace(trace=())))
        self.private.learn(_readable(self._evidence))
        refused = {transcript.id: why for _, transcript in self._transcripts() if (why := self._why_not(transcript))}
        trials = self._seal_trials(self._contents, refused) if self._contents and with_trials else []
        with_credential = {id_ for id_, why in refused.items() if why == HAS_CREDENTIAL}
        cases = [self._shareable(case, with_credential) for case in self._evidence.cases]
        return ExportedRun(
            run_id=technical.run_id,
            name=technical.scope.subject,
            target=technical.scope.target or technical.scope.subject,
            date=technical.date,
            agent=technical.scope.agent,
            cli_version=technical.scope.cli_version,
            evidence=self.private.masked(self._evidence.replace(cases=cases)),
            trials=trials,
        )

    def _transcripts(self) -> Iterator[tuple[str, Transcript]]:
        """The run's stored trials with their keys. A later run may have put another trial under one of those keys."""
        if (contents := self._contents) is None:
            return
        for key in contents.trial_keys:
            transcript = self._store.get("trials", key, Transcript, self._describe_call)
            if transcript and transcript.id in contents.trials:
                yield key, transcript

    def _why_not(self, transcript: Transcript) -> str | None:
        """Why a trial cannot be passed on as it is. Changing it instead could change its grades."""
        text = "\n".join(dict.fromkeys(texts_of(transcript)))
        if self.private.has_foreign_credential(text):
            return HAS_CREDENTIAL
        if self.private.has_home(text):
            return HAS_HOME
        files = (each for changes in (transcript.changes, *transcript.checkpoints) for each in changes.items())
        if any(data and read_content(path, data).unread for path, data in files):
            return UNSEARCHED
        if not stays_in_its_folder(transcript) or len(transcript.model_dump_json().encode()) >= MAX_ENTRY_BYTES:
            return NOT_PORTABLE
        return None

    def _seal_trials(self, contents: RunContents, refused: Mapping[str, str]) -> list[str]:
        """Seals the trials and all that goes with them. Returns the names of the trials' entries."""
        keys = {}
        for key, transcript in self._transcripts():
            if transcript.id not in refused:
                keys[transcript.id] = key
                self._seal("trials", key, transcript.model_dump_json().encode())
        for id_, address in contents.trials.items():
            if id_ not in keys:
                self._run.left_out[refused.get(id_, GONE)].append(address)
        carried = set(keys.values())
        for key in (key for key in contents.trial_keys if key not in carried):
            if (last := self._store.get("trials", key, LastWithListing)) and last.key in carried:
                self._seal("trials", key, last.model_dump_json().encode())
        for key in contents.grade_keys:
            if (grade := self._store.content("grades", key)) and not self._is_private(grade):
                self._seal("grades", key, grade)
                self._run.grades += 1
        for key in contents.image_keys:
            if pages := self._store.content("images", key):
                self._seal("images", key, pages)
        self._run.trials = len(keys)
        return sorted(map(name_of, carried))

    def _is_private(self, grade: bytes) -> bool:
        try:
            text = "\n".join(texts_of(json.loads(grade)))
        except ValueError:
            return True
        return self.private.has_foreign_credential(text) or self.private.has_home(text)

    def _seal(self, section: SharedSection, key: str, content: bytes) -> None:
        self.entries.append(SealedEntry(section=section, name=name_of(key), data=sealed(section, key, content)))

    def _shareable(self, case: CaseEvidence, with_credential: set[str]) -> CaseEvidence:
        """The case without pictures that may show a credential, and without the ids that would open its grades."""
        trials = []
        for trial in case.trials:
            text = "\n".join(texts_of(trial.replace(previews={})))
            if trial.transcript_id in with_credential or self.private.has_credential(text):
                trial = trial.replace(previews=dict.fromkeys(trial.previews, NO_PREVIEW))
            trials.append(trial.replace(transcript_id=""))
        shown = {path for path in case.previews if not self.private.has_credential(case.inputs.get(path, ""))}
        previews = {path: preview if path in shown else NO_PREVIEW for path, preview in case.previews.items()}
        return case.replace(trials=trials, previews=previews)


def _readable(evidence: Evidence) -> Iterator[str]:
    """The texts of the evidence, without its pictures."""
    for case in evidence.cases:
        yield from texts_of(case.replace(previews={}, trials=[trial.replace(previews={}) for trial in case.trials]))
    yield from texts_of(evidence.replace(cases=[]))


def _input_texts(evidence: Evidence, results: Results, target: Target) -> Iterator[str]:
    """What the run was given, as far as that is still known."""
    for case in evidence.cases:
        yield from (*case.prompts, *case.inputs.values())
    with suppress(UsageError):
        suite = kind_of_results(results).load_again(target)
        if suite and not why_stale(results, suite):
            trees = [suite.subject.files if suite.subject else {}, *(case.environment.files for case in suite.cases)]
            files = {blob.digest: (path, blob) for tree in trees for path, blob in tree.items()}
            for path, blob in files.values():
                if blob.kind == "file" and blob.size <= LARGE_BYTES:
                    yield "".join(chunks_of(path, blob))
