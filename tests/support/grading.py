"""A transcript and its case, for tests of one check."""

from skill_eval.agents.claude_code.tools import CALLED_NAMES, tool_call
from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import grade_row
from skill_eval.checks.judged import Judged
from skill_eval.checks.registry import check_class
from skill_eval.content.inputs import Inputs
from skill_eval.core.files import Blob
from skill_eval.core.row import Row
from skill_eval.core.transcript import Said, Transcript
from skill_eval.kinds.review.check import ReviewPart
from tests.support.cases import make_case

UNREGISTERED = {"judged": Judged, "review": ReviewPart}


def transcript(reply="Done.", calls=(), changes=None, status="ok", earlier=()):
    """A transcript that ends in `reply`.

    A call is (tool, input) or (tool, input, output), or a text said on the way. A change of None deletes the file.
    `earlier` holds the replies to earlier prompts.
    """
    steps = [Said(text=call) if isinstance(call, str) else tool_call(*call) for call in (*earlier, *calls)]
    return Transcript(
        status=status,
        steps=[*steps, Said(text=reply)],
        replies=[*earlier, reply] if status == "ok" else earlier,
        last_message=reply,
        changes={path: text.encode() if isinstance(text, str) else text for path, text in (changes or {}).items()},
    )


def row_and_context(check, reply="Done.", prompt="Do it.", files=None, controls=(), category="quality", **more):
    case = make_case(
        name="case", prompts=(prompt,), files={path: Blob.of(text) for path, text in (files or {}).items()}
    )
    record = UNREGISTERED.get(check["type"]) or check_class(check["type"])
    row = Row(name="row", category=category, max_score=1, check=record.model_validate(check))
    return row, GradingContext(
        Inputs(case), transcript(reply, **more), tuple(map(transcript, controls)), tool_names=CALLED_NAMES
    )


def graded(*arguments, **more):
    """The grade of a check, written as in criteria.json. The arguments are those of `row_and_context`."""
    return grade_row(*row_and_context(*arguments, **more))
