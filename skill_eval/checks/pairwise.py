"""The `pairwise` check: the judge compares an output with the control's."""

from typing import Literal

from skill_eval.checks.base import ExternalCheck


class Pairwise(ExternalCheck):
    """Passes when the judge prefers the output to the control's, going by the row's description.

    The loader replaces it with a `Judged` check whose task is "compare", so no loaded row holds one.
    """

    graded_by = "judge"

    type: Literal["pairwise"]
