"""What the judge is shown of a trial. Nothing in it names the arm, and whatever is left out is named."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from skill_eval.checks.base import NO_ANSWER
from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged
from skill_eval.checks.sources import source_name, source_text
from skill_eval.content.inputs import Inputs, readable_text
from skill_eval.core.files import is_binary
from skill_eval.core.grade import Grade
from skill_eval.core.images import Image, Images
from skill_eval.core.record import digest
from skill_eval.core.transcript import Said, ToolCall, Transcript
from skill_eval.core.wording import listed
from skill_eval.core.work import Work
from skill_eval.judge.blinding import Blinding
from skill_eval.judge.bulk_files import BulkFiles, describe_groups
from skill_eval.judge.changed_files import readable_diffs
from skill_eval.judge.conversation import conversation_parts
from skill_eval.judge.images import MAX_INPUT_IMAGES, MAX_OUTPUT_IMAGES, final_files, images_of, planted_files
from skill_eval.judge.input_files import TAG_CHARS, inputs_to_show
from skill_eval.judge.steps import piece_limit, step_line

MAX_OUTPUT_CHARS = 400_000
TOO_LONG = Grade(status="unknown", reason="The output is too long to show the judge whole.")
REVIEW_TOO_LONG = Grade(
    status="error",
    reason=f"A review is over the judge's limit of {MAX_OUTPUT_CHARS:,} characters. Ask for shorter ones.",
)
Part = tuple[str, str, str]
"""One tagged piece of a prompt: its tag, its path (empty if it has none) and its text."""


@dataclass(frozen=True)
class Material:
    """What the judge is shown in one request."""

    text: str
    swapped: str = ""
    """A comparison's `text` with the two attempts in the other order; empty for any other request."""
    not_shown: tuple[str, ...] = ()
    """What was left out, in words for the reader."""
    is_output_cut: bool = False
    """Whether some of the agent's work was left out, and not only some of its inputs."""
    images: tuple[Image, ...] = ()
    swapped_images: tuple[Image, ...] = ()
    """The images that go with `swapped`."""
    images_not_shown: tuple[str, ...] = ()
    """The pictures and pages that were left out, in words."""
    has_output_pictures: bool = False
    has_textless_file: bool = False
    """Whether the agent made, or the task names, a picture or a scan."""

    @property
    def in_other_order(self) -> "Material":
        """A comparison's second request."""
        return replace(self, text=self.swapped, images=self.swapped_images, swapped="", swapped_images=())


@dataclass
class Section:
    """Some parts of a prompt, and what was left out of them."""

    parts: list[Part] = field(default_factory=list)
    not_shown: list[str] = field(default_factory=list)
    images: Images = field(default_factory=Images)


def work_of(context: GradingContext) -> Work:
    """What the agent said and did in a trial, with as many of its diffs as fit in the judge's prompt."""
    transcript = context.transcript
    said = [step.text for step in transcript.steps if isinstance(step, Said) and step.text.strip()]
    said = [text for text in said if not any(text in reply for reply in transcript.replies)]
    diffs, not_shown = _fitting_diffs(context, MAX_OUTPUT_CHARS - sum(map(len, [*said, *transcript.replies])))
    return Work(
        replies=context.whole.replies[: context.turn],
        played_prompts=context.played_prompts,
        turn=context.turn,
        said=tuple(said),
        calls=tuple(transcript.calls),
        files=diffs,
        files_not_shown=tuple(not_shown),
        last_message=transcript.last_message,
    )


def with_images(work: Work, context: GradingContext, room: int = MAX_OUTPUT_IMAGES) -> Work:
    """The work with at most `room` images of its files. Drawing them takes time, so `work_of` leaves them out."""
    return work.replace(images=images_of(final_files(context, work.files), room))


def shows_files(check: Judged) -> bool:
    """Whether the judge is shown one trial with the files that the agent changed."""
    return check.task != "compare" and not check.file and check.target in ("answer", "work")


def _fitting_diffs(context: GradingContext, room: int) -> tuple[dict[str, str], list[str]]:
    """The diffs that fit in `room` by path, and the changes that are left out in words."""
    diffs, transcript = readable_diffs(context), context.transcript
    if not diffs:
        return {}, []
    sizes = {path: len(diff) + TAG_CHARS for path, diff in diffs.items()}
    groups = BulkFiles.of(context).groups_left_out(sizes, room)
    hidden = {path for paths in groups.values() for path in paths}
    # Small edits to planted files are shown even when the new bulk around them is not.
    edited = {path for path in hidden if path in context.inputs.case.environment.files and transcript.changes.get(path)}
    if sum(sizes[path] for path in edited) < room // 10:
        hidden -= edited
    hidden_groups = {}
    for group, paths in groups.items():
        if still_hidden := [path for path in paths if path in hidden]:
            hidden_groups[group] = still_hidden
    shown = {path: diff for path, diff in diffs.items() if path not in hidden}
    return shown, [*describe_groups(hidden_groups), *sorted(set(transcript.oversized) - hidden)]


def material(check: Judged, context: GradingContext, work: Work, blinding: Blinding) -> Material | Grade:
    """What the judge is shown of one trial; or, where there is nothing to show, the grade that follows from that.

    `work` is `work_of(context)`, `with_images` if the check `shows_files`.
    """
    transcript = context.transcript
    if check.file:
        return _source_material(check, context, blinding)
    if check.target in ("answer", "work") and not transcript.answer and not transcript.changes:
        return NO_ANSWER
    if check.target in ("answer", "work", "last_message"):
        return work_material(check, work, blinding, context.inputs)
    if check.target == "trace":
        return _assemble(Section([("output", "", _trace(transcript, blinding) or "(the trace is empty)")]))
    if check.target == "reply":
        if not transcript.answer:
            return NO_ANSWER
        return _assemble(Section([*_speech(work, blinding), ("output", "", blinding.text(transcript.answer))]))
    return _source_material(check, context, blinding)


def _source_material(check: Judged, context: GradingContext, blinding: Blinding) -> Material | Grade:
    """The one file or list that a check is pointed at, without the task."""
    text, name = source_text(check, context), source_name(check)
    if isinstance(text, Grade):
        return text
    images = Images()
    if check.file and (content := context.content(name)):
        images = images_of(final_files(context, [name]), MAX_OUTPUT_IMAGES)
        if content.kind == "picture":
            if not images.shown:
                return Grade(status="unknown", reason=f"The judge could not be shown {images.not_shown[0]}.")
            text = "The picture is the output."
        elif content.kind != "other":
            text = readable_text(context.final_bytes(name) or b"", content)
        elif is_binary(text):
            return Grade.of(False, f"{name} is neither text nor an image.")
    parts = [("output", "", blinding.text(text) or f"({name} is empty)")]
    return _assemble(Section(parts, images=_blinded(images, blinding)))


def work_material(check: Judged, work: Work, blinding: Blinding, planted: Inputs) -> Material | Grade:
    """What the judge is shown for a row that can be labelled. A run and `calibrate` both use this, so they agree."""
    if check.target != "last_message":
        return _assemble(work_section(check, work, blinding), _input_section(planted, work.files))
    if not work.last_message.strip():
        return NO_ANSWER
    return _assemble(work_section(check, work, blinding))


def paired_material(check: Judged, ours: Work, control: Work, blinding: Blinding, planted: Inputs) -> Material | Grade:
    """What the judge is shown to compare a trial with the control's, in both orders; a tie if they are the same."""
    our_outcome, control_outcome = work_section(check, ours, blinding), work_section(check, control, blinding)
    if our_outcome == control_outcome and not our_outcome.not_shown and not our_outcome.images.not_shown:
        return Grade.tied("Both trials gave the same output.")
    inputs = _input_section(planted, ours.files | control.files)
    ours_first = _assemble(_attempts(our_outcome, control_outcome), inputs)
    control_first = _assemble(_attempts(control_outcome, our_outcome), inputs)
    if isinstance(ours_first, Material) and isinstance(control_first, Material):
        return replace(ours_first, swapped=control_first.text, swapped_images=control_first.images)
    return TOO_LONG


def _attempts(first: Section, second: Section) -> Section:
    parts = [("first_attempt", "", _joined(first.parts)), ("second_attempt", "", _joined(second.parts))]
    images = _reworded(first.images, "the first attempt's {}".format) + _reworded(
        second.images, "the second attempt's {}".format
    )
    # The same words go with both orders, so they cannot say which attempt is meant.
    images = images.replace(not_shown=tuple(sorted({*first.images.not_shown, *second.images.not_shown})))
    return Section(parts, list(dict.fromkeys([*first.not_shown, *second.not_shown])), images)


def _reworded(images: Images, reword: Callable[[str], str]) -> Images:
    """The images with the words on what each one shows changed."""
    return images.replace(shown=tuple(image.replace(shows=reword(image.shows)) for image in images.shown))


def _blinded(images: Images, blinding: Blinding) -> Images:
    return _reworded(images, blinding.text).replace(not_shown=tuple(map(blinding.text, images.not_shown)))


def shows_calls(check: Judged, blinding: Blinding) -> bool:
    """Whether the judge is shown the tool calls. Only they can settle a row about one of the skill's files."""
    return check.target == "work" or bool(blinding.asked_files)


def calls_to_show(check: Judged, work: Work, blinding: Blinding) -> list[ToolCall]:
    """Questions to the user are part of the conversation, so they are shown even where the other calls are not."""
    return [call for call in work.calls if shows_calls(check, blinding) or call.action.kind == "ask_user"]


def work_section(check: Judged, work: Work, blinding: Blinding) -> Section:
    """The part of a prompt that holds the task and what the agent made of it, without the planted files."""
    if check.target == "last_message":
        return Section([("output", "", blinding.text(work.last_message))])
    outcome = Section(conversation_parts(work, blinding), images=_blinded(work.images, blinding))
    outcome.parts += _speech(work, blinding)
    outcome.parts += [("changed_file", blinding.text(path), blinding.text(diff)) for path, diff in work.files.items()]
    if work.files_not_shown:
        names = blinding.text(listed(work.files_not_shown, 10))
        outcome.parts.append(
            ("not_shown", "", f"The assistant also changed these, which are too large to show: {names}")
        )
        outcome.not_shown.append(f"the changes to {listed(work.files_not_shown)}")
    calls = [seen for call in calls_to_show(check, work, blinding) if (seen := blinding.call(call))]
    if calls or shows_calls(check, blinding):
        limit = piece_limit(calls)
        outcome.parts.append(("tool_calls", "", "\n".join(step_line(call, limit) for call in calls)))
        if limit:
            outcome.not_shown.append("the middle of the longest tool inputs and outputs")
    return outcome


def tagged(tag: str, path: str, text: str) -> str:
    """A text between tags whose name ends in a hash of that text.

    The text therefore cannot close its own tag, and prompts with equal inputs still share a prefix.
    """
    name = f"{tag}-{digest(text)[:8]}"
    attribute = f" path={json.dumps(path, ensure_ascii=False)}" if path else ""
    return f"<{name}{attribute}>\n{text}\n</{name}>"


def _joined(parts: Sequence[Part]) -> str:
    return "\n\n".join(tagged(*part) for part in parts)


def _assemble(outcome: Section, inputs: Section | None = None) -> Material | Grade:
    """The inputs and then the outcome as one text; TOO_LONG if the agent's part of it is over the limit."""
    if sum(len(text) for tag, _, text in outcome.parts if tag != "task") > MAX_OUTPUT_CHARS:
        return TOO_LONG
    inputs = inputs or Section()
    images = inputs.images + outcome.images
    return Material(
        _joined([*inputs.parts, *outcome.parts]),
        not_shown=(*outcome.not_shown, *inputs.not_shown),
        is_output_cut=bool(outcome.not_shown) or outcome.images.is_cut,
        images=images.shown,
        images_not_shown=images.not_shown,
        has_output_pictures=outcome.images.has_pictures,
        has_textless_file=images.has_textless_file,
    )


def _speech(work: Work, blinding: Blinding) -> list[Part]:
    if not work.said:
        return []
    return [("said_to_the_user_while_working", "", blinding.text("\n\n".join(work.said)))]


def _trace(transcript: Transcript, blinding: Blinding) -> str:
    lines = []
    for step in transcript.steps:
        if isinstance(step, Said):
            lines.append(step_line(Said(text=blinding.text(step.text))))
        elif call := blinding.call(step):
            lines.append(step_line(call))
    return "\n".join(lines)


def input_images(planted: Inputs, paths: Collection[str]) -> Images:
    """The images of these planted files that the judge is shown."""
    files = planted_files(planted, paths)
    images = _reworded(images_of(files, MAX_INPUT_IMAGES), "the input {}".format)
    return images.replace(
        not_shown=tuple(f"{what} among the inputs" for what in images.not_shown),
        has_textless_file=any(file.is_named and not file.has_text for file in files),
    )


def _input_section(planted: Inputs, changed: Collection[str]) -> Section:
    shown = inputs_to_show(planted, changed)
    section = Section([("input_file", path, text) for path, text in shown.texts.items()])
    section.images = input_images(planted, shown.texts)
    if shown.left_out:
        note = f"The workspace also held {listed(shown.left_out, 10)}, too large to show."
        section.parts.append(("not_shown", "", note))
    if missing := [*(f"the end of {path}" for path in shown.cut), *shown.left_out]:
        section.not_shown.append(f"{listed(missing)} among the inputs")
    return section
