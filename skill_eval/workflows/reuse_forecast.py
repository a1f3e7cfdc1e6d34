"""What a run with --reuse would take from the store, and what it would have to buy. Nothing is run or written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.team import judge_of, member_of
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade
from skill_eval.core.keys import judged_grade_key
from skill_eval.core.plan import Group, Plan, Round
from skill_eval.core.transcript import NOT_RUN, Transcript
from skill_eval.engine.environments import with_inline_requirements
from skill_eval.engine.group_runner import requests_by_arm
from skill_eval.engine.judging import JudgeRequest, StoredGrade
from skill_eval.engine.rounds import first_round
from skill_eval.engine.stored_trials import StoredTrials
from skill_eval.execution.packages import if_installed
from skill_eval.judge.prompt import question
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class ReuseForecast:
    to_buy: Round
    """The first round without the trials that are stored."""
    reused_trials: int
    undecided_trials: int
    """Those of `to_buy` whose key is known only once a script has run or packages are installed."""
    reused_grades: int
    regradings: int
    """The requests to the judge about stored trials."""


def forecast_reuse(plan: Plan, agent: Agent) -> ReuseForecast:
    """For the plan's own agent, and not for its `others`."""
    connections, agent = agent.idle_connection(), member_of(agent, plan.agent.name)
    plan, undecided = _as_far_as_built(plan, agent)
    store, connection, obstacles = Store(), member_of(connections, plan.agent.name), obstacles_of(plan, agent)
    stored = StoredTrials(store, connection, agent.describe_call, plan.settings.execution.cluster)
    inputs = {case.name: Inputs(case) for case in plan.scenarios}
    planned, missing = first_round(plan, agent), []
    requests: list[JudgeRequest] = []
    for group in planned.all_groups:
        reused = {} if group.case.name in undecided else stored.reusable(group, obstacles)
        missing.append(group.replace(trials={arm: trial for arm, trial in group.trials.items() if arm not in reused}))
        if reused and group.case.is_scenario:
            requests += _requests_about(reused, plan, inputs[group.case.name], group)
    to_buy = Round(groups=tuple(missing))
    found = [_stored_grades(request, plan, store, judge_of(connections)) for request in requests]
    return ReuseForecast(
        to_buy=to_buy,
        reused_trials=planned.trial_count - to_buy.trial_count,
        undecided_trials=sum(len(group.trials) for group in missing if group.case.name in undecided),
        reused_grades=sum(map(sum, found)),
        regradings=sum(not all(rows) for rows in found),
    )


def _as_far_as_built(plan: Plan, agent: Agent) -> tuple[Plan, set[str]]:
    """The plan with the packages that are installed already, and the names of the cases that need more than that."""
    plan, cases, undecided = with_inline_requirements(plan, agent), [], set()
    for case in plan.cases:
        environment, toolbox = case.environment, if_installed(case.environment.toolbox)
        has_scaffold = environment.scaffold and plan.settings.permissions.runs_scaffolds
        if toolbox is None or environment.setup_command or has_scaffold:
            undecided.add(case.name)
        cases.append(case.with_environment(toolbox=toolbox or environment.toolbox))
    return plan.replace(cases=tuple(cases)), undecided


def _requests_about(
    reused: Mapping[str, Transcript], plan: Plan, inputs: Inputs, group: Group
) -> Iterable[JudgeRequest]:
    by_arm = requests_by_arm(plan, inputs, {**dict.fromkeys(group.trials, NOT_RUN), **reused})
    return [request for arm in reused for request in by_arm[arm]]


def _stored_grades(request: JudgeRequest, plan: Plan, store: Store, connection: Connection) -> list[bool]:
    """For each row that needs the judge, whether its grade is stored."""
    shown = request.shown
    if isinstance(shown, Grade):
        # An error stands for a comparison with a control that is still to be bought.
        return [False] if shown.status == "error" else []
    model = connection.model_id(plan.settings.models.judge_model)
    keys = (
        judged_grade_key(request.transcript_id, question([check], shown), shown.swapped, model, connection.endpoint)
        for check in request.checks.values()
    )
    return [store.get("grades", key, StoredGrade) is not None for key in keys]
