"""A transcript and its case, for tests of one check."""

from pydantic import TypeAdapter

from skill_eval.grading.rules import grade_row
from skill_eval.grading.scene import Inputs, Scene
from skill_eval.model.checks import Check
from skill_eval.model.files import Blob
from skill_eval.model.suite import Case, Row
from skill_eval.model.trial import Said, ToolCall, Transcript


def transcript(reply="Done.", calls=(), changes=None, status="ok", earlier=()):
    """A call is (tool, input) or (tool, input, output), or a text said on the way. A change of None deletes the file.

    `earlier` holds the replies to earlier prompts.
    """
    steps = [
        Said(text=call)
        if isinstance(call, str)
        else ToolCall(**dict(zip(("name", "input", "output"), call, strict=False)))
        for call in (*earlier, *calls)
    ]
    return Transcript(
        status=status,
        steps=[*steps, Said(text=reply)],
        replies=[*earlier, reply] if status == "ok" else earlier,
        last_message=reply,
        changes={path: text.encode() if isinstance(text, str) else text for path, text in (changes or {}).items()},
    )


def row_and_scene(check, reply="Done.", prompt="Do it.", files=None, controls=(), category="quality", **more):
    case = Case(name="case", prompts=(prompt,), files={path: Blob.of(text) for path, text in (files or {}).items()})
    row = Row(name="row", category=category, max_score=1, check=TypeAdapter(Check).validate_python(check))
    return row, Scene(Inputs(case), transcript(reply, **more), tuple(map(transcript, controls)))


def graded(*arguments, **more):
    return grade_row(*row_and_scene(*arguments, **more))
