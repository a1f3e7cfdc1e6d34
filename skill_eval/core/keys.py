"""The keys under which trials, grades and breaches are stored, and the digest of a run's setup."""

from collections.abc import Mapping, Sequence

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.case import Case
from skill_eval.core.digests import check_form, question_form, set_digest, tree_form, trial_form, work_form
from skill_eval.core.files import Tree
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan
from skill_eval.core.question import Question
from skill_eval.core.record import digest
from skill_eval.core.results import stored_agent_name
from skill_eval.core.row import Row
from skill_eval.core.subject import Companion, Subject
from skill_eval.core.trial import Trial
from skill_eval.core.work import Work

HARNESS_VERSION = 3
"""Raise it when a change in agents/ or execution/ changes what an agent is sent, so that older trials are not reused."""


def trial_key(trial: Trial, agent_version: str, endpoint: Mapping[str, str], cluster: str | None) -> str:
    # The listing follows from the files, and the keys of stored trials were made without it.
    return digest(digest(HARNESS_VERSION, agent_version, endpoint, cluster), trial_form(trial.replace(listing={})))


def listing_key(trial: Trial, agent_version: str, endpoint: Mapping[str, str], cluster: str | None) -> str:
    """The key that a trigger prompt's trial keeps through any edit which leaves the subject's listing as it is."""
    return digest(digest(HARNESS_VERSION, agent_version, endpoint, cluster), trial_form(trial.as_first_seen()))


def judged_grade_key(
    transcript_id: str, question: Question, swapped: str, model: str, endpoint: Mapping[str, str]
) -> str:
    """`swapped` is a comparison's second prompt, or empty."""
    return digest(transcript_id, question_form(question), swapped, model, endpoint)


def command_grade_key(transcript_id: str, row: Row, sandbox: bool) -> str:
    return digest(transcript_id, check_form(row.check), tree_form(row.files), sandbox, row.is_gate)


def work_key(transcript_id: str) -> str:
    """The key of a judged trial's work, which is kept for labelling."""
    return f"work of {transcript_id}"


def unmasked_work_key(masked: Work) -> str:
    """The key of a label's work with its secrets, which the committed label has masked."""
    return f"unmasked {digest(work_form(masked))}"


def case_digest(case: Case) -> str:
    return set_digest([case], [])


def row_digest(row: Row) -> str:
    """The digest of a row apart from the list of scenarios that it applies to."""
    return set_digest([], [row.replace(cases=None)])


def breach_key(subject: str, case: str, row: str, agent: str) -> str:
    """The key of a broken safety rule, from the digests of the subject, the case and the row, and the agent's name."""
    # Released keys say only whether the agent was the local model.
    return digest(subject, digest(case, row), stored_agent_name(agent) or agent != DEFAULT_AGENT)


def rule_digests(rules: Tree) -> dict[str, str]:
    """The digest of each of the project's rules. It is the same on a checkout with CRLF line endings."""
    return {path: digest(blob.text().replace("\r\n", "\n")) for path, blob in sorted(rules.items())}


def companion_digests(subject: Subject, listed_by_case: Mapping[str, Sequence[Companion]]) -> dict[str, str]:
    """The digest of each skill, command and subagent that the subject names or a case lists, by its path."""
    listed = [companion for _, companions in sorted(listed_by_case.items()) for companion in companions]
    return dict(sorted({each.path_in_project: each.digest for each in (*listed, *subject.companions)}.items()))


def setup_digest(plan: Plan) -> str:
    """The digest of what can move a score besides the subject, the set and the models."""
    settings, permissions = plan.settings, plan.settings.permissions
    rules = {path: blob.text().replace("\r\n", "\n") for path, blob in plan.shared.rules.items()}
    parts: list[object] = [settings.comparison.load, rules, sorted(permissions.allow_tools)]
    if plan.unscored_rows:
        parts.append(sorted(plan.unscored_rows))
    if permissions.disallow_tools:
        parts.append(sorted(permissions.disallow_tools))
    if permissions.scaffold is False:
        parts.append("bare")
    if permissions.starts_plugin_servers:
        parts.append(f"real servers, mocks {permissions.mocks}")
    if plan.suite.hooks_off:
        parts.append("no hooks")
    own_models = {plain_name(case.model) for case in plan.suite.cases if case.model}
    if "model" in settings.given and own_models - {plain_name(settings.models.model)}:
        parts.append("one model")
    if effort := effort_of(plan):
        parts.append({"effort": effort})
    if stand_in := stand_in_of(plan):
        parts.append({"stand_in": plain_name(stand_in)})
    return digest(*parts)


def effort_of(plan: Plan) -> str | None:
    """The effort that the run asks of its agent; None if it asks for none, or the agent has none."""
    return plan.settings.models.effort if plan.agent.has_effort else None


def stand_in_of(plan: Plan) -> str | None:
    """The model that plays a user or a server in the plan's set; None if none is played."""
    return plan.settings.models.judge_model if any(case.has_stand_in for case in plan.suite.cases) else None
