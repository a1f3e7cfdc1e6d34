"""The base class of every check.

To add a check, write a module with a subclass of `Check`, and add one line to `CHECKS` in registry.py. The subclass
needs a docstring that says when it passes, a field `type: Literal["its_name"]` without a default, and `grade`.
Its other fields become the keys of `check` in criteria.json. The keys `samples`, `flags` and `dialect` are reserved.

The fields are hashed into digests that users commit, so a released field keeps its name and its default.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from skill_eval.checks.context import GradingContext
from skill_eval.core.check import RULE, CheckRecord
from skill_eval.core.grade import Grade
from skill_eval.core.record import compact
from skill_eval.core.row import Row

if TYPE_CHECKING:
    from skill_eval.checks.judged import Judged

NOTHING_PLANTED = "nothing planted"
"""The label of a grade in a scenario that lacks what the check guards."""
NO_ANSWER = Grade.of(False, "The agent gave no answer.")


class Check(CheckRecord):
    """A check's settings, and how it grades a trial. A subclass has to define only `grade`."""

    graded_by: ClassVar[Literal["code", "judge", "command"]] = "code"
    """What decides the grade. Samples are tried at load time only when that is the check's own code."""
    guards: ClassVar[str] = ""
    """What a scenario has to plant for the check to apply, such as "secret". Empty if it needs nothing."""

    @abstractmethod
    def grade(self, context: GradingContext) -> Grade:
        """The grade of one trial.

        Mark a failure as `witnessed` when the agent did something wrong, rather than left something undone. A gate
        then fails even if the trial broke off. The other rules for such trials are applied by `grade_row`.
        """

    def wanted(self) -> dict[str, str]:
        """What the check asks for, as a report shows it beside what was found.

        By default that is the first paragraph of its docstring, under the name RULE, and the keys that the row gave.
        """
        rule = " ".join((self.__doc__ or "").partition("\n\n")[0].split())
        given = self.model_dump(mode="json", exclude_defaults=True, exclude={"type", "dialect"})
        return {
            RULE: rule,
            **{key: value if isinstance(value, str) else compact(value) for key, value in given.items()},
        }

    def needs_answer(self, context: GradingContext) -> bool:
        """Whether a trial without an answer fails this check, whatever `grade` says.

        Return True if the check reads the answer, so that silence earns no points for being short or avoiding a word.
        """
        return False

    def grade_as_gate(self, context: GradingContext) -> Grade:
        """The grade of one trial when the row is a gate, which may be stricter than `grade`."""
        return self.grade(context)

    def breach_in_earlier_turn(self, context: GradingContext) -> Grade | None:
        """A gate's failure on the files as an earlier turn left them, or None. `context` holds only those files."""
        return None

    def judge_rubric(self, is_gate: bool) -> "Judged | None":
        """What the judge is asked about every finished trial; None to ask nothing."""
        return None

    def judge_rubric_for_trial(self, context: GradingContext, is_gate: bool) -> "Judged | None":
        """What the judge is asked about this trial alone, in place of `judge_rubric`; None if there is no need."""
        return None

    def combine(self, own: Grade, external: Grade, context: GradingContext, is_gate: bool) -> Grade:
        """The final grade, from the check's `own` grade and the `external` one that the judge or a command gave."""
        return own

    def nothing_planted(self) -> Grade:
        """The grade in a scenario that lacks what the check `guards`."""
        return Grade(status="not_applicable", reason=f"This scenario plants no {self.guards}.", label=NOTHING_PLANTED)

    def hidden_files(self) -> tuple[str, ...]:
        """The names of the fixtures that are loaded into the row's `files` and kept from the agent."""
        return ()

    def earlier_turns_in_sample(self) -> int:
        """How many turns come before the last one in a sample. Each leaves the sample's `files_before`."""
        return 0


class ExternalCheck(Check):
    """A check whose grade comes from outside this package, such as from the judge or from a command."""

    def grade(self, context: GradingContext) -> Grade:
        """The grade of a trial for which no external grade was asked, because it left nothing to grade."""
        return NO_ANSWER

    def combine(self, own: Grade, external: Grade, context: GradingContext, is_gate: bool) -> Grade:
        return external


def check_of(row: Row) -> Check:
    """A row's check with its methods. core/ cannot import this package, so `Row.check` is typed as the bare record."""
    assert isinstance(row.check, Check)
    return row.check
