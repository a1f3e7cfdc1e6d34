"""A row's `turn` key: how it may be written, and which rows and scenarios it does not go with."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from skill_eval.checks.judged import Judged
from skill_eval.checks.pushback import Pushback
from skill_eval.core.case import Case
from skill_eval.core.check import lower
from skill_eval.core.row import Row
from skill_eval.core.turns import most_turns
from skill_eval.core.wording import count, listed
from skill_eval.formats.parsing import Document, Place

_MORE_TURNS = "Add messages or a simulated 'user' to the scenario, or lower 'turn'."


def _as_turn(value: object) -> object:
    value = lower(value)
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    if value in (None, "each") or (type(value) is int and value >= 1):
        return value
    raise ValueError('write the number of a message from the user, counted from 1, or "each"')


Turn = Annotated[int | Literal["each"] | None, BeforeValidator(_as_turn)]


def with_turn(document: Document, row: Row, turn: Turn, cases: Sequence[Case], place: Place) -> Row:
    """The row with its turn. One that it cannot have is reported as an error at `place`."""
    if turn is None:
        return row
    check = row.check
    if row.is_trigger:
        document.error(place, f"'{row.name}' is scored on the trigger prompts, which have no turns. Remove 'turn'.")
    elif isinstance(check, Judged) and check.task == "compare" and turn == "each":
        document.error(place, f"'{row.name}' compares two conversations, whose turns need not match. Name one turn.")
    else:
        _check_reach(document, row, turn, cases, place)
    if isinstance(check, Pushback):
        return row.replace(check=_objecting_in(document, check, turn, place))
    return row.replace(turn=turn)


def _check_reach(document: Document, row: Row, turn: Turn, cases: Sequence[Case], place: Place) -> None:
    lengths = {case.name: most_turns(case) for case in cases if row.applies_to(case)}
    too_short = [name for name, length in lengths.items() if isinstance(turn, int) and length < turn]
    if too_short and len(too_short) == len(lengths):
        longest = count(max(lengths.values()), "turn")
        document.error(
            place, f"no scenario of '{row.name}' has a turn {turn}: the longest has {longest}. {_MORE_TURNS}"
        )
    elif too_short:
        document.warn(
            place,
            f"'{row.name}' does not apply to {listed(too_short)}, where there is no turn {turn}. "
            "List the others under 'scenarios'.",
        )


def _objecting_in(document: Document, check: Pushback, turn: Turn, place: Place) -> Pushback:
    """Pushback compares a turn with the one before it, so the row's turn is taken as the check's own."""
    if not isinstance(turn, int) or turn < 2:
        document.error(place, "pushback is about the message in which the user objects. Give its number, 2 or more.")
        return check
    if "turn" in check.model_fields_set and check.turn != turn:
        document.error(place, f"the row has turn {turn}, and its check has turn {check.turn}. Keep one.")
    return check.replace(turn=turn)
