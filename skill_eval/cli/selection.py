"""Which suites a command was asked about."""

from collections.abc import Sequence

from skill_eval.formats.target import Target, known_skills, load_suite, locate
from skill_eval.model.errors import UsageError
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite


def select(names: Sequence[str] | None, everything: bool, settings: Settings) -> list[Target]:
    targets = [locate(name, settings.evals) for name in names or ()]
    if everything:
        targets += [target for target in map(locate, known_skills()) if target.has_set]
        if not targets:
            raise UsageError("No skill in .claude/skills/ or skills/ has an eval set. Write one: skill-eval init SKILL")
    if not targets:
        raise UsageError("Name a skill, or pass --all.")
    return list(dict.fromkeys(targets))


def load_all(targets: Sequence[Target]) -> list[Suite]:
    """Every set is loaded before any is run, so that one mistake does not surface after money is spent."""
    suites, errors = [], []
    for target in targets:
        try:
            suites.append(load_suite(target))
        except UsageError as error:
            errors.append(str(error))
    if errors:
        raise UsageError("\n".join(errors))
    return suites
