"""The cases and rows of a set that an agent cannot measure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from skill_eval.agents.protocol import Agent
from skill_eval.core.agent import AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.plan import Unmeasured
from skill_eval.core.suite import Suite
from skill_eval.core.wording import as_sentence, listed


def beyond_agent(suite: Suite, cases: Sequence[Case], agent: Agent) -> tuple[Unmeasured, ...]:
    """Those of these cases and of their rows. A scenario that is left without a row is not worth its trials."""
    reasons = {row.name: why for row in suite.rows if not row.is_trigger and (why := agent.why_row_not_measured(row))}
    found = []
    for case in cases:
        why = agent.why_case_not_measured(case)
        if reasons and not why and (rows := suite.rows_for(case)) and all(row.name in reasons for row in rows):
            why = "No row is left that could be measured there."
        if why:
            found.append(
                Unmeasured(
                    kind="scenario" if case.is_scenario else "trigger prompt", name=case.name, why=as_sentence(why)
                )
            )
    rows = [row for row in suite.rows if row.name in reasons and any(map(row.applies_to, cases))]
    return (*found, *(Unmeasured(kind="row", name=row.name, why=as_sentence(reasons[row.name])) for row in rows))


def by_reason(unmeasured: Iterable[Unmeasured]) -> list[list[Unmeasured]]:
    """Groups of one kind, with one reason."""
    groups = defaultdict(list)
    for each in unmeasured:
        groups[each.kind, each.why].append(each)
    return list(groups.values())


def names_of(group: Sequence[Unmeasured]) -> str:
    """As in 'the rows a and b'. Every one is named."""
    return f"the {group[0].kind}{'s' if group[1:] else ''} {listed([each.name for each in group], len(group))}"


def sentence_on(group: Sequence[Unmeasured], agent: AgentProfile) -> str:
    return f"Not measured on {agent.program}: {names_of(group)}. {group[0].why}"
