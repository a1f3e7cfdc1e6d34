"""The `mcp` key of a setup block."""

from typing import Any

from skill_eval.core.case import Case
from skill_eval.formats.parsing import Document, Place


def with_mcp(case: Case, value: str | dict[str, Any], document: Document, place: Place) -> Case:
    document.error(place, "'mcp' is not supported.")
    return case
