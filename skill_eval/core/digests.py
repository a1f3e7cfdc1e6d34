"""What of each record goes into a digest, and under which name.

Users commit these digests, so the names and defaults here never change, whatever the records' fields are called.
A value at its default is left out. A new field therefore gets a new line, and older digests stay as they were.
tests/golden/ holds the values, and fails when a record has a field that nobody has decided on.
"""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic_core import to_jsonable_python

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.case import Case
from skill_eval.core.check import CheckRecord
from skill_eval.core.files import Tree
from skill_eval.core.question import Question
from skill_eval.core.record import digest
from skill_eval.core.row import Row
from skill_eval.core.script import Answer, Approval, Mock, SimulatedUser
from skill_eval.core.servers import Server
from skill_eval.core.toolbox import Toolbox
from skill_eval.core.transcript import ToolCall
from skill_eval.core.trial import Trial
from skill_eval.core.work import Work

Form = dict[str, Any]
"""A record as the JSON value that is hashed."""
_REQUIRED = object()


def set_digest(cases: Iterable[Case], rows: Iterable[Row]) -> str:
    """The digest of what an eval set sends and scores. Editing a tag or a note does not change it."""
    case_parts = []
    for case in cases:
        environment = case.environment
        plugins = [plugin.name for plugin in environment.plugins or ()]
        case_parts.append((_case_form(case), _contents(environment.files | environment.outside_files), plugins))
    return digest(case_parts, [(_row_form(row), _contents(row.files)) for row in rows])


def _case_form(case: Case) -> Form:
    conversation, environment = case.conversation, case.environment
    scaffold = {"digest": environment.scaffold.digest} if environment.scaffold else None
    return _form(
        ("name", case.name, _REQUIRED),
        ("kind", case.kind, "scenario"),
        ("prompts", conversation.prompts, _REQUIRED),
        ("instructions", conversation.instructions, ""),
        ("layers", conversation.layers, ()),
        ("answers", [_answer_form(answer) for answer in conversation.answers], []),
        ("approvals", [_approval_form(approval) for approval in conversation.approvals], []),
        ("scaffold", scaffold, None),
        ("recipe", environment.repository_key, ""),
        ("env", environment.variables, {}),
        ("memory", environment.loads_rules, True),
        ("mocks", [_mock_form(mock) for mock in environment.mocks], []),
        ("tools", case.tools.offered, None),
        ("extra_tools", case.tools.takes_grants, False),
        ("wished_tools", case.tools.optional, ()),
        ("banned_tools", case.tools.banned, ()),
        ("max_turns", case.limits.max_turns, 20),
        ("timeout_s", float(case.limits.timeout_s), 300),
        ("runs", case.runs, None),
        ("model", case.model, None),
        ("skill", case.skill, None),
        ("needs_control", case.needs_control, True),
        ("skipped", case.skipped, ""),
        ("user", _user_form(conversation.user), None),
        ("run", environment.setup_command.digest if environment.setup_command else None, None),
        ("toolbox", toolbox_form(environment.toolbox, _contents), {}),
        ("network", environment.hosts, ()),
        ("other_skills", environment.skills, ()),
        ("servers", [_server_form(server, _contents) for server in environment.servers], []),
        ("expect_obstacles", case.expected_obstacles, ()),
    )


def _row_form(row: Row) -> Form:
    return _form(
        ("name", row.name, _REQUIRED),
        ("category", row.category, "quality"),
        ("max_score", float(row.max_score), _REQUIRED),
        ("check", check_form(row.check), _REQUIRED),
        ("description", row.description, ""),
        ("cases", row.cases, None),
        ("with_only", row.with_only, False),
        ("turn", row.turn, None),
    )


def check_form(check: CheckRecord) -> Form:
    """A check as criteria.json spells it, which is a released format too. A renamed field keeps its alias."""
    return check.model_dump(mode="json", exclude_defaults=True, by_alias=True)


def trial_form(trial: Trial) -> Form:
    return _form(
        ("prompts", trial.prompts, _REQUIRED),
        ("model", trial.model, _REQUIRED),
        ("files", tree_form(trial.files), {}),
        ("context", tree_form(trial.context), {}),
        ("beside", tree_form(trial.outside_files), {}),
        ("recipe", trial.repository_key, ""),
        ("tools", trial.tools, ()),
        ("grants", trial.grants, ()),
        ("env", trial.variables, {}),
        ("mocks", [_mock_form(mock) for mock in trial.mocks], []),
        ("answers", [_answer_form(answer) for answer in trial.answers], []),
        ("approvals", [_approval_form(approval) for approval in trial.approvals], []),
        ("memory", trial.loads_rules, True),
        ("hooks", trial.hooks, False),
        ("instructions", trial.instructions, ""),
        ("system", trial.system, "default"),
        ("style", trial.style, None),
        ("skills", trial.skills, ()),
        ("stop_when_fired", trial.stop_when_fired, False),
        ("slash_command", trial.slash_command, False),
        ("answer_schema", trial.answer_schema, None),
        ("sandbox", trial.sandbox, True),
        ("max_turns", trial.max_turns, 20),
        ("timeout_s", float(trial.timeout_s), 300),
        ("repeat", trial.repeat, 0),
        ("twin", trial.duplicate, 0),
        ("pictures", trial.pictures, ()),
        ("effort", trial.effort, None),
        ("stand_in_model", trial.stand_in_model, ""),
        ("user", _user_form(trial.user), None),
        ("user_prompts", trial.user_prompts, ()),
        ("toolbox", toolbox_form(trial.toolbox, tree_form), {}),
        ("network", trial.hosts, ()),
        ("servers", [_server_form(server, tree_form) for server in trial.servers], []),
        ("listing", trial.listing, {}),
        ("confirms", trial.confirms, ""),
        ("agent", trial.agent, DEFAULT_AGENT),
    )


def tree_form(tree: Tree) -> Form:
    return {
        path: _form(
            ("digest", blob.digest, _REQUIRED),
            ("size", blob.size, _REQUIRED),
            ("executable", blob.executable, False),
            ("kind", blob.kind, "file"),
            ("mode", blob.mode, None),
            # By the day, so that a date such as "40 days ago" does not give every run other keys.
            ("modified", None if blob.modified_s is None else blob.modified_s // 86400, None),
        )
        for path, blob in tree.items()
    }


def question_form(question: Question) -> Form:
    return _form(
        ("system", question.system, _REQUIRED),
        ("prompt", question.prompt, _REQUIRED),
        ("answer_schema", question.answer_schema, _REQUIRED),
        ("pictures", question.pictures, ()),
    )


def work_form(work: Work) -> Form:
    return _form(
        ("replies", work.replies, _REQUIRED),
        ("said", work.said, ()),
        ("calls", [_call_form(call) for call in work.calls], []),
        ("files", work.files, {}),
        ("files_not_shown", work.files_not_shown, ()),
        ("last_message", work.last_message, ""),
        ("images", [image.digest for image in work.images.shown], []),
        ("played_prompts", work.played_prompts, ()),
        ("turn", work.turn, None),
    )


def _call_form(call: ToolCall) -> Form:
    return _form(
        ("name", call.name, _REQUIRED),
        ("input", call.input, _REQUIRED),
        ("output", call.output, None),
        ("failed", call.failed, False),
    )


def _answer_form(answer: Answer) -> Form:
    return _form(("question", answer.question, None), ("answer", answer.answer, _REQUIRED))


def _approval_form(approval: Approval) -> Form:
    return _form(
        ("tool", approval.tool, _REQUIRED),
        ("input_match", approval.input_match, None),
        ("allow", approval.allow, _REQUIRED),
        ("message", approval.message, "The user declined this action."),
    )


def _mock_form(mock: Mock) -> Form:
    return _form(
        ("server", mock.server, _REQUIRED),
        ("tool", mock.tool, _REQUIRED),
        ("body", mock.body, _REQUIRED),
        ("error", mock.error, False),
        # YAML has values that JSON lacks, such as dates and keys that are numbers.
        ("expect", to_jsonable_python(mock.expect, bytes_mode="base64"), {}),
        ("description", mock.description, ""),
        ("input_schema", mock.input_schema, None),
        ("fixtures", mock.fixtures, {}),
        ("of_plugin", mock.of_plugin, False),
        ("played", mock.is_played, False),
        ("abort_when", mock.abort_when, ""),
        ("recordings", to_jsonable_python(mock.recordings), None),
    )


def _user_form(user: SimulatedUser | None) -> Form | None:
    return {"persona": user.persona, "max_turns": user.max_turns} if user else None


def _server_form(server: Server, form_of_files: Callable[[Tree], Form]) -> Form:
    return _form(
        ("name", server.name, _REQUIRED),
        ("definition", server.definition, _REQUIRED),
        ("files", form_of_files(server.files), {}),
        ("plugin", server.plugin, ""),
        ("grants", server.grants, ()),
        ("banned", server.banned, ()),
    )


def toolbox_form(toolbox: Toolbox, form_of_files: Callable[[Tree], Form]) -> Form:
    return _form(
        ("path", [form_of_files(folder) for folder in toolbox.path], []),
        ("python", toolbox.python.wanted, ()),
        ("python_inline", toolbox.python.inline, ()),
        ("python_installed", toolbox.python.installed, ()),
        ("node", toolbox.node.wanted, ()),
        ("node_inline", toolbox.node.inline, ()),
        ("node_installed", toolbox.node.installed, ()),
        ("requires", toolbox.requires, ()),
    )


def _contents(tree: Tree) -> dict[str, str]:
    """Each file's content alone. Whether it is executable differs between machines, so results list that apart."""
    return {path: blob.digest for path, blob in tree.items()}


def _form(*fields: tuple[str, object, object]) -> Form:
    """Each field is its name in the digest, its value, and the default at which it is left out."""
    return {name: value for name, value, default in fields if value != default}
