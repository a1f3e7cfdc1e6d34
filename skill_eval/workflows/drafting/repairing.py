"""Asks for a draft, and sends it back with its problems until it has none or stops getting better."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from skill_eval.core.settings import Settings
from skill_eval.core.wording import count, listed
from skill_eval.engine.writer import NotWritten, Writer
from skill_eval.workflows.drafting.answer import Draft
from skill_eval.workflows.drafting.first_try import failed_setups
from skill_eval.workflows.drafting.validation import Validation, Validator

MOST_REPAIRS = 3


@dataclass(frozen=True)
class Repaired:
    draft: Draft
    validation: Validation
    repairs: int
    warnings: list[str]


def write_and_repair(writer: Writer, validator: Validator, settings: Settings, say: Callable[[str], None]) -> Repaired:
    """Raises NotWritten if nothing of the draft can be made to load."""

    def validated(draft: Draft) -> Validation:
        found = validator.validate(draft)
        return replace(found, unbuilt=failed_setups(found.suite, settings, say)) if found.suite else found

    brief = validator.brief
    best = writer.write(brief.question(), Draft)
    validation, repairs, warnings = validated(best), 0, []
    while validation.problems and repairs < (1 if brief.is_short else MOST_REPAIRS):
        say(f"The draft has {count(len(validation.problems), 'problem')}. Asking for a repair.")
        try:
            mended = writer.write(brief.question(best, validation.problems, repairs), Draft)
        except NotWritten as error:
            warnings.append(f"The draft could not be repaired. {error}")
            break
        repairs += 1
        if (again := validated(mended)).badness < validation.badness:
            best, validation = mended, again
        elif not validation.errors:
            break
    if errors := validation.errors:
        best, lost = validator.salvaged(best)
        validation = validated(best)
        if validation.suite is None or (brief.fewest_scenarios and not validation.suite.scenarios):
            advice = warnings[0] if warnings else "Try again, or with another --model."
            raise NotWritten(f"The draft does not pass `check`: {' '.join(errors[:3])} {advice}")
        warnings.append(f"Left out, since they did not pass `check`: {listed(lost, most=20)}.")
    return Repaired(best, validation, repairs, [*warnings, *validation.flaws])
