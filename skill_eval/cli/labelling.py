"""Builds calibration.jsonl from stored transcripts. The person sees neither the arm nor the judge's verdict."""

import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.cli.console import say, say_quoted
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.evidence import Evidence
from skill_eval.core.run_command import command_for
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import count
from skill_eval.formats.labels import LABELS_FILE
from skill_eval.formats.parsing import find
from skill_eval.judge.material import Material
from skill_eval.report.calibration import calibrating_command
from skill_eval.report.commands import again_from
from skill_eval.storage.label_images import commit_images
from skill_eval.storage.results import folders_of, newest_first, read_results
from skill_eval.storage.store import Store
from skill_eval.system.disk import with_line, write_together
from skill_eval.workflows.labels import Draft, drafts

_KEYS = {"p": "pass", "f": "fail", "s": "skip", "q": "quit"}
_TITLES = {
    "task": "Task",
    "user_message": "Simulated user",
    "earlier_message": "Earlier message",
    "earlier_reply": "Earlier reply",
    "output": "Output",
    "said_to_the_user_while_working": "Said on the way",
    "changed_file": "Changed",
    "not_shown": "Not shown",
    "tool_calls": "Tool calls",
}


def _last_folder(suite: Suite, settings: Settings) -> Path:
    """That of the last run, on the chosen agent if one was chosen."""
    folders = newest_first(suite.folder)
    if "agent" not in settings.given:
        return folders[0]
    agent = agent_for(settings).profile.name
    if own := [folder for folder in folders if folder in folders_of(suite.folder, agent)]:
        return own[0]
    raise UsageError(
        f"No saved run was on {agent}, so there is nothing to label. Run it: {command_for(suite, settings)}"
    )


def label_outputs(suite: Suite, settings: Settings) -> None:
    results = read_results(_last_folder(suite, settings))
    store = Store()
    evidence = store.get("evidence", results.technical.run_id, Evidence)
    if evidence is None:
        again = replace(again_from(results), arguments=command_for(suite, settings).arguments)
        again = again.but(evals=settings.selection.evals)
        raise UsageError(f"The last run's transcripts are not in this machine's store. Make them again: {again}")
    path = find(suite.folder, LABELS_FILE) or suite.folder / LABELS_FILE
    queue, added = drafts(suite, evidence, store), 0
    random.shuffle(queue)
    for number, draft in enumerate(queue, start=1):
        say(f"\n--- {number} of {len(queue)}: {draft.label.scenario} ---", bold=True)
        with tempfile.TemporaryDirectory(prefix="label-", ignore_cleanup_errors=True) as folder:
            _show(draft, Path(folder))
            answer = _ask()
        if answer == "quit":
            break
        if answer != "skip":
            line = draft.label.replace(label=answer).model_dump_json(exclude_defaults=True)
            commit_images(draft.label.images.shown, suite.folder)
            write_together({path: with_line(path, line)})
            added += 1
    testing = calibrating_command(suite, settings)
    say(f"\nAdded {count(added, 'label')} to {short_path(path)}. Test the judge: {testing}")


def _show(draft: Draft, image_folder: Path) -> None:
    parts = [(f"Input {path}", text) for path, text in draft.inputs.items()]
    parts += [(f"{_TITLES[tag]} {path}".strip(), text) for tag, path, text in draft.parts]
    if isinstance(material := draft.material(), Material):
        parts.append(("Images, to open before you answer", _written_images(material, image_folder, draft)))
        parts.append(("Not shown", draft.mask("\n".join(material.images_not_shown))))
    check = draft.check
    parts += [(f"Criterion {draft.label.row}", check.rubric), ("Pass", check.passes), ("Fail", check.fails)]
    for title, text in parts:
        if text:
            say(f"{title}:", "cyan")
            say_quoted(text.rstrip())


def _written_images(material: Material, folder: Path, draft: Draft) -> str:
    """Writes the images that the judge is shown into a folder, and returns a line on each."""
    lines = []
    for number, image in enumerate(material.images, start=1):
        path = folder / f"{number:02}{Path(image.file_name).suffix}"
        path.write_bytes(image.data)
        lines.append(f"{path}  {draft.mask(image.shows)}")
    return "\n".join(lines)


def _ask() -> str:
    while True:
        say("[p]ass, [f]ail, [s]kip or [q]uit?", bold=True)
        line = sys.stdin.readline()
        answer = _KEYS.get(line.strip().lower()[:1]) if line else "quit"
        if answer:
            return answer
