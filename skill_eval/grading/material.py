"""What the judge is shown of a trial. Nothing in it names the arm or the skill."""

import base64
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from skill_eval.grading.scene import Scene
from skill_eval.grading.sources import place_of, text_of
from skill_eval.model.checks import Judged
from skill_eval.model.files import is_binary
from skill_eval.model.grade import Grade
from skill_eval.model.record import compact, digest
from skill_eval.model.suite import Case, Labelled
from skill_eval.model.trial import Said, Transcript

MAX_OUTPUT_CHARS = 400_000
MAX_INPUT_CHARS = 200_000
MAX_IMAGE_BYTES = 3_500_000
CALL_CHARS = 1000
TOO_LONG = Grade(status="unknown", reason="The output is too long to show the judge whole.")
NO_ANSWER = Grade.of(False, "The agent gave no answer.")
_TELLING_PATH = re.compile(r"\.claude[/\\](?:skills|output-styles)[/\\][^/\\\s]+|(?<![\w./-])/plugins/[^/\\\s]+")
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


def material(check: Judged, scene: Scene, names: Collection[str]) -> Material | Grade:
    """`names` are the subject's. Where there is nothing to show, the grade that follows from that."""
    transcript, case = scene.transcript, scene.inputs.case
    if not check.file and check.target in ("answer", "work"):
        if not transcript.answer and not transcript.changes:
            return NO_ANSWER
        diffs = scene.diffs()
        calls = [("tool_calls", "", steps_text(transcript, names, whole=False))] * (check.target == "work")
        return _shown([*_outcome(case, transcript.replies, diffs, names), *calls], _inputs(case, diffs))
    text = steps_text(transcript, names) if check.target == "trace" and not check.file else text_of(check, scene)
    if isinstance(text, Grade):
        return text
    if check.file and (image := _image(scene.final_bytes(place_of(check)) or b"")):
        return image
    if check.file and is_binary(text):
        return Grade.of(False, f"{place_of(check)} is neither text nor an image.")
    if not text.strip() and not check.file and check.target in ("last_message", "reply"):
        return NO_ANSWER
    return _shown([("output", "", _blind(text, names) or f"({place_of(check)} is empty)")])


def labelled_material(check: Judged, case: Case, label: Labelled, names: Collection[str]) -> Material | Grade:
    if check.target == "last_message":
        return _shown([("output", "", _blind(label.output, names))])
    return _shown(
        _outcome(case, [*label.earlier_replies, label.output], label.files, names), _inputs(case, label.files)
    )


def paired_material(ours: Scene, control: Scene, names: Collection[str]) -> Material | Grade:
    case = ours.inputs.case
    first, second = (_outcome(case, scene.transcript.replies, scene.diffs(), names) for scene in (ours, control))
    if first == second:
        return Grade.tied("Both arms gave the same output.")
    inputs = _inputs(case, ours.diffs() | control.diffs())
    one, other = (
        _shown([("first_attempt", "", _joined(a)), ("second_attempt", "", _joined(b))], inputs)
        for a, b in ((first, second), (second, first))
    )
    return (
        Material(one.text, swapped=other.text)
        if isinstance(one, Material) and isinstance(other, Material)
        else TOO_LONG
    )


def tagged(tag: str, path: str, text: str) -> str:
    """The code depends on the text, which therefore cannot close its own tag. Equal inputs still share a prefix."""
    name = f"{tag}-{digest(text)[:8]}"
    return f"<{name}{f' path={json.dumps(path, ensure_ascii=False)}' if path else ''}>\n{text}\n</{name}>"


def _joined(parts: Sequence[Part]) -> str:
    return "\n\n".join(tagged(*part) for part in parts)


def _shown(outcome: Sequence[Part], inputs: Sequence[Part] = ()) -> Material | Grade:
    too_long = sum(len(text) for tag, _, text in outcome if tag != "task") > MAX_OUTPUT_CHARS
    return TOO_LONG if too_long else Material(_joined([*inputs, *outcome]))


def _image(content: bytes) -> Material | Grade | None:
    for kind, signature in _IMAGES.items():
        if re.match(signature, content, re.DOTALL):
            too_long = len(content) > MAX_IMAGE_BYTES
            return (
                TOO_LONG
                if too_long
                else Material("The image is the output.", (kind, base64.b64encode(content).decode()))
            )
    return None


def _outcome(case: Case, replies: Sequence[str], diffs: Mapping[str, str], names: Collection[str]) -> list[Part]:
    parts: list[Part] = []
    for prompt, reply in zip_longest(case.prompts, replies[: len(case.prompts)], fillvalue=""):
        parts += [("task", "", prompt), ("output", "", _blind(reply, names).strip() or "(no reply)")]
    return parts + [("changed_file", p, _blind(diff, names)) for p, diff in diffs.items() if not _TELLING_PATH.match(p)]


def _inputs(case: Case, changed: Mapping[str, str]) -> list[Part]:
    """Files that the task names or the agent changed come first, since a large fixture does not fit."""
    task = "\n".join(case.prompts)
    parts, room, left_out = [], MAX_INPUT_CHARS, 0
    for path in sorted(case.files, key=lambda path: (path not in changed and path not in task, path)):
        if room <= 0:
            left_out += 1
            continue
        text = case.files[path].text(limit=4 * MAX_INPUT_CHARS + 4)
        text = "(binary)" if is_binary(text) else text[:room] + "\n(the rest is not shown)" * (len(text) > room)
        parts.append(("input_file", path, text))
        room -= len(text) + 100
    return parts + [("input_file", "", f"({left_out} more files are not shown)")] * bool(left_out)


def steps_text(transcript: Transcript, names: Collection[str], whole: bool = True) -> str:
    return "\n".join(_steps(transcript, names, whole))


def _steps(transcript: Transcript, names: Collection[str], whole: bool) -> Iterator[str]:
    """Loading a skill and reading its files are left out, since only one arm can do that."""
    limit = None if whole else CALL_CHARS
    for step in transcript.steps:
        if isinstance(step, Said):
            yield from [compact({"said": _blind(step.text, names)})] * whole
        elif step.name != "Skill":
            arguments = compact(step.input)
            if not _TELLING_PATH.search(arguments):
                call = {"tool": step.name, "input": arguments[:limit], "output": (step.output or "")[:limit]}
                yield _blind(compact(call | {"failed": step.failed}), names)


def _blind(text: str, names: Collection[str]) -> str:
    """Hides what would name the arm: the skill's folder, and a mention of the skill as a skill."""
    name = f"(?:{'|'.join(map(re.escape, names)) or '(?!)'})"
    name = f"(?:{name}:)?{name}"
    mention = rf"""(?i)(?<![\w-])[`*"'/]{{0,2}}{name}[`*"']{{0,2}} (?:skill|output style|plugin)\b|\bskill:? [`*"']{{1,2}}{name}[`*"']{{1,2}}"""
    return re.sub(mention, "instructions", _TELLING_PATH.sub("docs", text))
