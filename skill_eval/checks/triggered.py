"""The check of the two rows that score the trigger prompts."""

from typing import Literal

from skill_eval.checks.base import ExternalCheck
from skill_eval.core.check import RULE


class Triggered(ExternalCheck):
    """Scores whether the skill loads for the right prompts. analysis/triggers.py does that, over all of the trials."""

    default_category = "trigger"
    scores_triggers = True

    type: Literal["triggered"]
    measure: Literal["recall", "precision"]

    def wanted(self) -> dict[str, str]:
        if self.measure == "recall":
            return {RULE: "The skill loads for each prompt that should fire."}
        return {RULE: "The skill does not load for any prompt that should not fire."}


TRIGGER_ROWS = {
    "trigger_recall_should_fire": Triggered(type="triggered", measure="recall"),
    "trigger_precision_near_miss": Triggered(type="triggered", measure="precision"),
}
