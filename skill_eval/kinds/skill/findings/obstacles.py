"""The finding on what the harness put in the trials' way."""

from collections.abc import Iterator, Sequence

from skill_eval.core.results import Action, Obstacle, TrialAddress
from skill_eval.core.wording import count, listed
from skill_eval.report.addresses import worst_trial
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of

_QUESTION = "Did the trials have what they needed?"
_LABEL = "Supply what the trials lacked"
_SHOWN = 4


def assess_obstacles(run: ScoredRun) -> Iterator[Assessment]:
    obstacles = run.technical.obstacles
    if named := [each for each in obstacles if each.blocking]:
        yield _not_scored(run, named)
    elif named := [each for each in obstacles if each.foreseen]:
        yield _in_doubt(run, named)
    if others := [each for each in obstacles if each.trials and each not in named]:
        sentences = [f"{_described(each)} {each.remedy}" for each in others[:_SHOWN]]
        answer = " ".join(["Yes, though not enough to take a score away.", *sentences, *_rest(others)])
        question = (
            "Did anything else get in the way?" if len(others) < len(obstacles) else "Did anything get in the way?"
        )
        yield Assessment(finding_of("INFO", question, answer, count(len(others), "obstacle"), _shown_by(run, others)))


def _not_scored(run: ScoredRun, obstacles: Sequence[Obstacle]) -> Assessment:
    unscored = next(item.what for item in run.technical.pending if item.is_obstacle)
    answer = " ".join(["No.", *map(_described, obstacles[:_SHOWN]), *_rest(obstacles), f"Not scored: {unscored}."])
    return Assessment(
        finding_of("UNKNOWN", _QUESTION, answer, "not scored", _shown_by(run, obstacles)),
        "INCOMPLETE",
        f"No verdict on {run.name}: its trials lacked {_names(obstacles)}.",
        _action(run, obstacles),
    )


def _in_doubt(run: ScoredRun, obstacles: Sequence[Obstacle]) -> Assessment:
    cases = list(dict.fromkeys(case for each in obstacles for case in each.cases))
    sentences = [each.problem for each in obstacles[:_SHOWN]]
    answer = " ".join(["Perhaps not.", *sentences, *_rest(obstacles), f"Rows failed in {listed(cases)}."])
    finding, action = (
        finding_of("WARN", _QUESTION, answer, "in doubt", _shown_by(run, obstacles)),
        _action(run, obstacles),
    )
    if any(delta.effect == "better" for delta in run.technical.overall_deltas[:1]):
        return Assessment(finding, action=action, leads_actions=True)
    headline = f"{run.name} may have lost points only because its trials lacked {_names(obstacles)}."
    return Assessment(finding, "WARN", headline, action, leads_actions=True)


def _action(run: ScoredRun, obstacles: Sequence[Obstacle]) -> Action:
    who = "agent" if run.plan.settings.comparison.noise else run.noun
    otherwise = f"If the {who} is meant to cope without, list {_names(obstacles)} under expect_obstacles."
    return Action(label=_LABEL, detail=f"{run.technical.obstacle_remedy} {otherwise}")


def _shown_by(run: ScoredRun, obstacles: Sequence[Obstacle]) -> TrialAddress | None:
    first = obstacles[0]
    return first.shown_by or worst_trial(run.technical, case=next(iter(first.cases), None))


def _names(obstacles: Sequence[Obstacle]) -> str:
    return listed(list(dict.fromkeys(each.what for each in obstacles)))


def _described(obstacle: Obstacle) -> str:
    if not obstacle.trials:
        return obstacle.problem
    return f"{obstacle.problem} That struck {count(obstacle.trials, 'trial')} in {listed(obstacle.cases)}."


def _rest(obstacles: Sequence[Obstacle]) -> list[str]:
    more = len(obstacles) - _SHOWN
    return [f"The report's technical detail lists {more} more."] if more > 0 else []
