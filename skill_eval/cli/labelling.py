"""Builds calibration.jsonl from stored transcripts. The person sees neither the arm nor the judge's verdict."""

import random
import sys

from skill_eval.cli.console import say
from skill_eval.formats.labels import LABELS_FILE
from skill_eval.formats.source import find
from skill_eval.model.checks import Judged
from skill_eval.model.errors import UsageError, short_path
from skill_eval.model.evidence import CaseEvidence, Evidence
from skill_eval.model.suite import Labelled, Suite
from skill_eval.model.wording import count
from skill_eval.report.saved import newest_first, read_results
from skill_eval.store import Store
from skill_eval.system.disk import with_line, write_together

_KEYS = {"p": "pass", "f": "fail", "s": "skip", "q": "quit"}


def label_outputs(suite: Suite) -> None:
    results = read_results(newest_first(suite.folder)[0])
    evidence = Store().get("evidence", results.technical.run_id, Evidence)
    if evidence is None:
        raise UsageError(
            f"The last run's transcripts are not in this machine's store. Run: skill-eval run {suite.name}"
        )
    path = find(suite.folder, LABELS_FILE) or suite.folder / LABELS_FILE
    queue, added = _unlabelled(suite, evidence), 0
    for number, (case, check, draft) in enumerate(queue, start=1):
        say(f"\n--- {number} of {len(queue)}: {case.name} ---", bold=True)
        _show(case, check, draft)
        if (answer := _ask()) == "quit":
            break
        if answer != "skip":
            write_together({path: with_line(path, draft.replace(label=answer).model_dump_json(exclude_defaults=True))})
            added += 1
    say(f"\nAdded {count(added, 'label')} to {short_path(path)}. Test the judge: skill-eval calibrate {suite.name}")


def _unlabelled(suite: Suite, evidence: Evidence) -> list[tuple[CaseEvidence, Judged, Labelled]]:
    def identity(label: Labelled) -> str:
        return label.model_dump_json(exclude={"label", "labelled_by"})

    judged = {row.name: row.check for row in suite.rows if isinstance(row.check, Judged) and row.check.can_be_labelled}
    seen = set(map(identity, suite.labels.values()))
    queue = []
    for case in evidence.cases:
        for trial in (trial for trial in case.trials if trial.status == "ok" and trial.replies):
            for row in (row for row in trial.grades if row in judged):
                *earlier, output = trial.replies
                draft = Labelled(
                    scenario=case.name,
                    row=row,
                    output=output,
                    label="pass",
                    files=trial.diffs,
                    earlier_replies=tuple(earlier),
                )
                if identity(draft) not in seen:
                    seen.add(identity(draft))
                    queue.append((case, judged[row], draft))
    random.shuffle(queue)
    return queue


def _show(case: CaseEvidence, check: Judged, draft: Labelled) -> None:
    parts = [(f"Input {path}", text) for path, text in case.inputs.items()]
    for prompt, reply in zip(case.prompts, [*draft.earlier_replies, draft.output], strict=False):
        parts += [("Task", prompt), ("Output", reply)]
    parts += [(f"Changed {path}", diff) for path, diff in draft.files.items()]
    parts += [(f"Criterion {draft.row}", check.rubric), ("Pass", check.passes), ("Fail", check.fails)]
    for title, text in parts:
        if text:
            say(f"{title}:", "cyan")
            say(text.rstrip())


def _ask() -> str:
    while True:
        say("[p]ass, [f]ail, [s]kip or [q]uit?", bold=True)
        line = sys.stdin.readline()
        answer = _KEYS.get(line.strip().lower()[:1]) if line else "quit"
        if answer:
            return answer
