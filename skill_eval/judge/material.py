"""What the judge is shown of a trial. Nothing in it names the arm, and whatever is left out is named."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from skill_eval.checks.base import NO_ANSWER
from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged
from skill_eval.checks.sources import source_name, source_text
from skill_eval.content.documents import is_document
from skill_eval.content.documents.content import MAX_UNPACKED_BYTES
from skill_eval.content.documents.reader import HEAD_BYTES
from skill_eval.content.inputs import Inputs
from skill_eval.core.files import is_binary
from skill_eval.core.grade import Grade
from skill_eval.core.record import digest
from skill_eval.core.transcript import Said, Transcript
from skill_eval.core.wording import count, listed
from skill_eval.core.work import Work
from skill_eval.judge.blinding import Blinding
from skill_eval.judge.bulk_files import Bulk, described, is_ignore_file
from skill_eval.judge.steps import piece_limit, step_line

MAX_OUTPUT_CHARS = 400_000
MAX_INPUT_CHARS = 200_000
MAX_IMAGE_BYTES = 3_500_000
TAG_CHARS = 100
"""About what a file's tags and path add to its text."""
TOO_LONG = Grade(status="unknown", reason="The output is too long to show the judge whole.")
REVIEW_TOO_LONG = Grade(
    status="error",
    reason=f"A review is over the judge's limit of {MAX_OUTPUT_CHARS:,} characters. Ask for shorter ones.",
)
_IMAGES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
}
Part = tuple[str, str, str]
"""A tag, a path or nothing, and the text."""


@dataclass(frozen=True)
class Material:
    text: str
    image: tuple[str, str] | None = None
    swapped: str = ""
    """For a comparison: the same with the two attempts in the other order."""
    not_shown: tuple[str, ...] = ()
    """What was left out, in words for the reader."""
    is_output_cut: bool = False
    """Whether some of that is the agent's work rather than its inputs."""


@dataclass
class Section:
    """Some parts of a prompt, and what was left out of them."""

    parts: list[Part] = field(default_factory=list)
    not_shown: list[str] = field(default_factory=list)


def work_of(context: GradingContext) -> Work:
    transcript = context.transcript
    said = [step.text for step in transcript.steps if isinstance(step, Said) and step.text.strip()]
    said = [text for text in said if not any(text in reply for reply in transcript.replies)]
    diffs, not_shown = _fitting_diffs(context, MAX_OUTPUT_CHARS - sum(map(len, [*said, *transcript.replies])))
    return Work(
        replies=transcript.replies,
        said=tuple(said),
        calls=tuple(transcript.calls),
        files=diffs,
        files_not_shown=tuple(not_shown),
        last_message=transcript.last_message,
    )


def _fitting_diffs(context: GradingContext, room: int) -> tuple[dict[str, str], list[str]]:
    """The diffs to show, and the rest in words. An edit to a planted file does not go with the new bulk around it."""
    diffs, planted, oversized = (
        context.diffs(),
        context.inputs.case.environment.files,
        set(context.transcript.oversized),
    )
    sizes = {path: len(diff) + TAG_CHARS for path, diff in diffs.items()}
    groups = Bulk.of(context).left_out(sizes, room) if diffs else {}
    hidden = {path for paths in groups.values() for path in paths}
    edited = [path for path in diffs if path in hidden and path in planted and context.transcript.changes.get(path)]
    if sum(sizes[path] for path in edited) < room // 10:
        hidden -= set(edited)
    groups = {group: rest for group, paths in groups.items() if (rest := [path for path in paths if path in hidden])}
    shown = {path: diff for path, diff in diffs.items() if path not in hidden}
    return shown, [*described(groups), *sorted(oversized - hidden)]


def material(check: Judged, context: GradingContext, work: Work, blinding: Blinding) -> Material | Grade:
    """`work` is the context's. Where there is nothing to show, the grade that follows from that."""
    transcript = context.transcript
    if not check.file and check.target in ("answer", "work") and not transcript.answer and not transcript.changes:
        return NO_ANSWER
    if not check.file and check.target in ("answer", "work", "last_message"):
        return work_material(check, work, blinding, context.inputs)
    if not check.file and check.target == "trace":
        return _shown(Section([("output", "", _trace(transcript, blinding) or "(the trace is empty)")]))
    if not check.file and check.target == "reply":
        reply = Section([*_speech(work, blinding), ("output", "", blinding.text(transcript.answer))])
        return _shown(reply) if transcript.answer else NO_ANSWER
    text = source_text(check, context)
    if isinstance(text, Grade):
        return text
    if check.file and (image := _image(context.final_bytes(source_name(check)) or b"")):
        return image
    if check.file and is_binary(text):
        return Grade.of(False, f"{source_name(check)} is neither text nor an image.")
    return _shown(Section([("output", "", blinding.text(text) or f"({source_name(check)} is empty)")]))


def work_material(check: Judged, work: Work, blinding: Blinding, planted: Inputs) -> Material | Grade:
    """For the rows that can be labelled. A run and `calibrate` both come here."""
    if check.target == "last_message":
        return _shown(outcome_of(check, work, blinding)) if work.last_message.strip() else NO_ANSWER
    return _shown(outcome_of(check, work, blinding), _inputs(planted, work.files))


def paired_material(check: Judged, ours: Work, control: Work, blinding: Blinding, planted: Inputs) -> Material | Grade:
    first, second = (outcome_of(check, work, blinding) for work in (ours, control))
    if first == second and not first.not_shown:
        return Grade.tied("Both arms gave the same output.")
    inputs = _inputs(planted, ours.files | control.files)
    not_shown = list(dict.fromkeys([*first.not_shown, *second.not_shown]))
    one, other = (
        _shown(
            Section([("first_attempt", "", _joined(a.parts)), ("second_attempt", "", _joined(b.parts))], not_shown),
            inputs,
        )
        for a, b in ((first, second), (second, first))
    )
    if isinstance(one, Material) and isinstance(other, Material):
        return replace(one, swapped=other.text)
    return TOO_LONG


def shows_calls(check: Judged, blinding: Blinding) -> bool:
    """A row that asks about one of the skill's files cannot be settled without the tool calls."""
    return check.target == "work" or bool(blinding.asked)


def outcome_of(check: Judged, work: Work, blinding: Blinding) -> Section:
    """The task and what the agent made of it, without the planted files."""
    if check.target == "last_message":
        return Section([("output", "", blinding.text(work.last_message))])
    prompts, outcome = blinding.case.conversation.prompts, Section()
    for prompt, reply in zip_longest(prompts, work.replies[: len(prompts)], fillvalue=""):
        outcome.parts += [("task", "", prompt), ("output", "", blinding.text(reply).strip() or "(no reply)")]
    outcome.parts += _speech(work, blinding)
    outcome.parts += [("changed_file", blinding.text(path), blinding.text(diff)) for path, diff in work.files.items()]
    if work.files_not_shown:
        names = blinding.text(listed(work.files_not_shown, 10))
        outcome.parts.append(
            ("not_shown", "", f"The assistant also changed these, which are too large to show: {names}")
        )
        outcome.not_shown.append(f"the changes to {listed(work.files_not_shown)}")
    if shows_calls(check, blinding):
        calls = [seen for call in work.calls if (seen := blinding.call(call))]
        limit = piece_limit(calls)
        outcome.parts.append(("tool_calls", "", "\n".join(step_line(call, limit) for call in calls)))
        if limit:
            outcome.not_shown.append("the middle of the longest tool inputs and outputs")
    return outcome


def tagged(tag: str, path: str, text: str) -> str:
    """The code depends on the text, which therefore cannot close its own tag. Equal inputs still share a prefix."""
    name = f"{tag}-{digest(text)[:8]}"
    return f"<{name}{f' path={json.dumps(path, ensure_ascii=False)}' if path else ''}>\n{text}\n</{name}>"


def _joined(parts: Sequence[Part]) -> str:
    return "\n\n".join(tagged(*part) for part in parts)


def _shown(outcome: Section, inputs: Section | None = None) -> Material | Grade:
    if sum(len(text) for tag, _, text in outcome.parts if tag != "task") > MAX_OUTPUT_CHARS:
        return TOO_LONG
    inputs = inputs or Section()
    return Material(
        _joined([*inputs.parts, *outcome.parts]),
        not_shown=(*outcome.not_shown, *inputs.not_shown),
        is_output_cut=bool(outcome.not_shown),
    )


def _image(content: bytes) -> Material | Grade | None:
    kind = next((kind for kind, signature in _IMAGES.items() if re.match(signature, content, re.DOTALL)), None)
    if kind is None:
        return None
    if len(content) > MAX_IMAGE_BYTES:
        return TOO_LONG
    return Material("The image is the output.", (kind, base64.b64encode(content).decode()))


def _speech(work: Work, blinding: Blinding) -> list[Part]:
    if not work.said:
        return []
    return [("said_to_the_user_while_working", "", blinding.text("\n\n".join(work.said)))]


def _trace(transcript: Transcript, blinding: Blinding) -> str:
    steps = (
        Said(text=blinding.text(step.text)) if isinstance(step, Said) else blinding.call(step)
        for step in transcript.steps
    )
    return "\n".join(step_line(step) for step in steps if step)


def _inputs(planted: Inputs, changed: Mapping[str, str]) -> Section:
    """The room goes first to files that the task names or the agent changed, and within those to the small ones."""
    case = planted.case
    task = "\n".join(case.conversation.prompts)
    bulk = Bulk(task, {path: blob.text() for path, blob in case.environment.files.items() if is_ignore_file(path)})
    sizes = {path: blob.size + TAG_CHARS for path, blob in case.environment.files.items() if path not in changed}
    groups = bulk.left_out(sizes, MAX_INPUT_CHARS)
    hidden = {path for paths in groups.values() for path in paths}
    is_background = {
        path: path not in changed and path not in task for path in case.environment.files if path not in hidden
    }
    texts, cut, skipped, room = {}, [], 0, MAX_INPUT_CHARS
    for path in sorted(is_background, key=lambda path: (is_background[path], case.environment.files[path].size, path)):
        if room <= 0:
            skipped += 1
            continue
        text = _planted_text(planted, path)
        if is_binary(text):
            text = "(binary)"
        elif len(text) > room:
            text = f"{text[:room]}\n(the rest is not shown)"
            cut.append(f"the end of {path}")
        texts[path] = text
        room -= len(text) + TAG_CHARS
    inputs = Section([("input_file", path, texts[path]) for path in sorted(texts, key=lambda p: (is_background[p], p))])
    absent = described(groups)
    if skipped:
        absent.insert(0, count(skipped, "more file"))
    if absent:
        inputs.parts.append(("not_shown", "", f"The workspace also held {listed(absent, 10)}, too large to show."))
    if cut or absent:
        inputs.not_shown.append(f"{listed([*cut, *absent])} among the inputs")
    return inputs


def _planted_text(planted: Inputs, path: str) -> str:
    """A document's text, or more of any other file than there can be room for."""
    blob = planted.case.environment.files[path]
    with blob.open() as file:
        is_readable_document = blob.size <= MAX_UNPACKED_BYTES and is_document(path, file.read(HEAD_BYTES))
    if not is_readable_document or (content := planted.content(path)) is None:
        return blob.text(limit=4 * MAX_INPUT_CHARS + 4)
    return f"(not all of it could be read: {content.unread})\n{content.text}" if content.unread else content.text
