"""The `mcp` setup key and a plugin's own servers: what is read, and which arm gets what."""

import json

import pytest

import skill_eval
from skill_eval.agents.registry import agent_for
from skill_eval.core.digests import trial_form
from skill_eval.core.servers import Server
from skill_eval.core.trial import Trial
from skill_eval.execution.server_variables import ServerSecrets, with_server_variables
from skill_eval.project.config import load_settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.plugins import graders, make_plugin, regex
from tests.support.project import CONCISE, scenarios

EVALS = "skills/terse/evals"
MANIFEST = {".claude-plugin/plugin.json": '{"name": "demo"}'}
REMOTE = "{url: 'http://127.0.0.1:1/mcp'}"


def make(project, setup, files=None, rows=(CONCISE,)):
    project.make(scenarios("one", setup=setup), rows)
    for path, text in (files or {}).items():
        project.write(path, text)


def trials(path, **options):
    """The first scenario's trial in each arm."""
    settings = load_settings(options)
    plan = make_plan(load_suite(locate(path)), settings)
    return [agent_for(settings).make_trial(plan, plan.cases[0], arm) for arm in plan.arms]


def said(path, **options):
    try:
        return "\n".join(skill_eval.check(path, **options).warnings)
    except skill_eval.UsageError as error:
        return f"ERROR {error}"


def names(trial):
    return [mock.name for mock in trial.mocks] + [server.name for server in trial.servers]


def test_a_scenario_adds_to_the_shared_servers_and_overrides_them(project):
    blocks = {
        "same": "tags: a",
        "more": "mcp: own",
        "real": f"mcp: {{mcpServers: {{db: {REMOTE}}}}}",
        "none": "mcp: {db: null}",
    }
    own = "".join(f"### {name}\n> {name}\n```yaml setup\n{block}\n```\n" for name, block in blocks.items())
    project.make(f"## Scenarios\n```yaml setup\nmcp: mocks\n```\n{own}")
    for path in ("mocks/db/find.md", "mocks/mail/send.md", "own/db/find.md", "own/db/add.md"):
        project.write(f"{EVALS}/{path}", path)
    found = {case.name: case.environment for case in load_suite(locate(project.skill)).cases}
    assert {name: sorted(mock.body for mock in each.mocks) for name, each in found.items()} == {
        "same": ["mocks/db/find.md", "mocks/mail/send.md"],
        "more": ["mocks/mail/send.md", "own/db/add.md", "own/db/find.md"],
        "real": ["mocks/mail/send.md"],
        "none": ["mocks/mail/send.md"],
    }
    assert [name for name, each in found.items() if each.servers] == ["real"]


@pytest.mark.parametrize(
    ("words", "portable", "copied"),
    [
        ("$SKILL_EVAL_SET/top.py", "${SKILL_EVAL_SET}/top.py", ["set/top.py"]),
        ("my db/main.py", "${SKILL_EVAL_SET}/my db/main.py", ["set/my db/main.py", "set/my db/rows.csv"]),
        ("--data=${SKILL_EVAL_SET}/my db/rows.csv", None, ["set/my db/rows.csv"]),
        ('exec python "${SKILL_EVAL_SET}/top.py" -v', None, ["set/top.py"]),
        ("$SKILL_EVAL_SET/../db.py", "${CLAUDE_PLUGIN_ROOT}/skills/terse/db.py", ["plugin/skills/terse/db.py"]),
        ("${CLAUDE_PLUGIN_ROOT}/js/dist/a.js", None, ["plugin/js/dist/a.js", "plugin/js/package.json"]),
        ("${CLAUDE_PROJECT_DIR}/new.json", None, []),
        ("hidden", None, []),
        (".", None, []),
    ],
)
def test_a_server_takes_its_own_files_along_and_never_the_answers(project, words, portable, copied):
    in_set = ("top.py", "my db/main.py", "my db/rows.csv", "hidden/test_it.py")
    paths = [*(f"{EVALS}/{name}" for name in in_set), "skills/terse/db.py", "js/dist/a.js", "js/package.json"]
    files = dict.fromkeys([*paths, "js/node_modules/x/a.js"], "{}") | MANIFEST
    make(project, "mcp: " + json.dumps({"db": {"command": "python", "args": [words]}}), files)
    control, treatment = trials(project.skill)
    (server,) = control.servers
    assert (server.definition["args"], sorted(server.files)) == ([portable or words], copied)
    assert control.servers == treatment.servers


def test_the_key_follows_a_servers_script_and_not_the_values_of_its_variables(project, monkeypatch):
    setup = "mcp: {db: {command: python, args: [server/db.py, 80], env: {KEY: '${DB_KEY}'}}}"
    make(project, setup, {f"{EVALS}/server/db.py": "a"})
    before = trial_form(trials(project.skill)[0])
    monkeypatch.setenv("DB_KEY", "hunter2-hunter2")
    filled = with_server_variables(trials(project.skill)[0])
    assert filled.server_variables["DB_KEY"] == "hunter2-hunter2" and trial_form(filled) == before
    project.write(f"{EVALS}/server/helper.py", "b")
    assert trial_form(trials(project.skill)[0]) != before


def test_values_that_may_be_secrets_are_hidden_and_plain_ones_stay(tmp_path):
    values = {"API_KEY": "abc123", "STAGE": "production", "DSN": "pg://me:s3cret-pw@db/x", "DATA": str(tmp_path)}
    server = Server(name="db", definition={"command": "x", "args": [f"${{{name}}}" for name in values]})
    secrets = ServerSecrets(Trial(prompts=("a",), model="a", servers=(server,), server_variables=values))
    hidden = ["${API_KEY}", "production", "${DSN}", str(tmp_path), "[hidden]"]
    assert secrets.hidden_in({"said": [*values.values(), "s3cret-pw"]}) == {"said": hidden}


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("mcp: gone", "'gone' does not exist"),
        ("mcp: ..", "ERROR a folder of their own inside the set"),
        ("mcp: mocks/db", "ERROR holds no mock"),
        ("mcp: mocks\nfiles: [mocks]", "ERROR the agent could read the mocks"),
        ("mcp: {command: python}", "ERROR no server with a name"),
        ("mcp: {db: {args: [a]}}", "ERROR needs either a 'command' or a 'url'"),
        ("mcp: {db: {command: python, args: a.py}}", "ERROR 'args' that are not a list"),
        ("mcp: {db: {type: ws, url: x}}", "ERROR Write http or sse"),
        ("mcp: {db: {url: x, headersHelper: x}}", "ERROR a trial cannot sign in"),
        ("mcp: {db: {command: python, disabled: true}}", "'disabled' has no effect"),
        ("mcp: {db: {command: python, args: [$SKILL_EVAL_SET/gone.py]}}", "'gone.py' does not exist"),
        ("mcp: {db: {command: python, args: [$SKILL_EVAL_SET]}}", "ERROR would hand the server the answers"),
        ("mcp: {db: {command: cat, args: [criteria.json]}}", "ERROR would hand the server the answers"),
        ("mcp: {db: {command: '${CLAUDE_PLUGIN_ROOT}/x'}}", "ERROR the set is in no plugin"),
        ("mcp: {db: {command: ../../../.venv/bin/python}}", "ERROR is installed on this machine only"),
        ("mcp: {db: {command: x, args: ['${NOT_SET_ANYWHERE}']}}", "needs the variable NOT_SET_ANYWHERE"),
        ("mcp: {db: {command: x, env: {KEY: '${ANTHROPIC_API_KEY:-}'}}}", "is kept for the model"),
        ("mcp: mocks\napprovals: [{tool: mcp__bd__find, allow: false}]", "which no mock or server offers"),
    ],
)
def test_a_mistake_is_named_before_anything_is_spent(project, setup, message):
    make(project, setup, {f"{EVALS}/mocks/db/find.md": "x", ".venv/bin/python": ""})
    text = said(project.skill, trust=True)
    assert text.startswith("ERROR") == message.startswith("ERROR") and message.removeprefix("ERROR ") in text


@pytest.mark.parametrize(
    ("setup", "name"), [("mcp: mocks", "mcp__plugin_demo_db__find"), ("mcp: ../../../.mcp.json", "plugin_demo_db")]
)
def test_a_skill_in_a_plugin_has_the_plugins_server_in_both_arms_under_its_real_name(project, setup, name):
    make(project, setup, {**MANIFEST, ".mcp.json": '{"db": {"command": "x"}}', f"{EVALS}/mocks/db/find.md": "x"})
    assert list(map(names, trials(project.skill))) == [[name], [name]]


def make_plugin_with_servers(project):
    servers = {name: {"command": "x", "args": ["${user_config.port}"]} for name in ("crm", "db")}
    manifest = {"name": "demo", "mcpServers": servers, "userConfig": {"port": {"default": 80}}}
    files = {".claude-plugin/plugin.json": json.dumps(manifest), "evals/mocks/crm/find.md": "x"}
    make_plugin(project, {"one": {"graders": graders(a=regex("x"))}}, files | {"evals/mocks/mail/send.md": "x"})


CRM, MAIL = "mcp__plugin_demo_crm__find", "mcp__mail__send"


@pytest.mark.parametrize(
    ("options", "control", "treatment", "message"),
    [
        ({"trust": True}, [MAIL], [CRM, MAIL], "add --allow-real-servers --allow-tools mcp__plugin_demo_db."),
        ({"allow_tools": "mcp__plugin_demo_db"}, [MAIL], [CRM, MAIL], "mcp__plugin_demo_db has no effect"),
        ({"allow_real_servers": True}, [MAIL], [CRM, MAIL, "plugin_demo_db"], "Add --allow-tools mcp__plugin_demo_db."),
        ({"mocks": "off"}, [], ["plugin_demo_crm", "plugin_demo_db"], "then add --trust"),
    ],
)
def test_a_plugins_servers_start_only_on_request_and_only_with_it(project, options, control, treatment, message):
    make_plugin_with_servers(project)
    assert list(map(names, trials(project.root, **options))) == [control, treatment]
    assert message in said(project.root, **options)


def test_the_extras_file_can_name_the_plugins_own_servers(project):
    make_plugin_with_servers(project)
    project.write("evals/skill-eval.json", json.dumps({"setup": {"*": {"mcp": "../.claude-plugin/plugin.json"}}}))
    control, treatment = trials(project.root)
    assert (names(control), names(treatment)) == ([MAIL], [MAIL, "plugin_demo_crm", "plugin_demo_db"])
    server = treatment.servers[0]
    assert (server.plugin, server.grants) == ("demo", ("mcp__plugin_demo_crm",))
    assert server.definition["args"] == ["${CLAUDE_PLUGIN_OPTION_PORT:-80}"]


@pytest.mark.parametrize("line", ["allow_real_servers = true", 'mocks = "off"'])
def test_no_configuration_file_can_start_servers(project, monkeypatch, line):
    make_plugin_with_servers(project)
    project.write("skill-eval.toml", line)
    monkeypatch.chdir(project.root)
    assert "cannot be set in a file" in said(project.root)


def test_what_git_ignores_is_left_out_with_a_warning_unless_it_is_named(project):
    files = dict.fromkeys(("js/package.json", "js/dist/a.js", "js/.env", "js/node_modules/x/a.js"), "{}")
    setup = "mcp: {db: {command: node, args: [../../../js/dist/a.js]}}"
    make(project, setup, files | {".gitignore": "dist\n.env\nnode_modules\n"})
    assert sorted(trials(project.skill)[0].servers[0].files) == ["project/js/dist/a.js", "project/js/package.json"]
    (warning,) = load_suite(locate(project.skill)).warnings
    assert "does not get what git ignores: js/.env. " in warning


@pytest.mark.parametrize(
    ("rule", "banned"),
    [("mcp__*", "mcp__db"), ("mcp__db__*", "mcp__db"), ("mcp__db__drop", "mcp__db__drop"), ("mcp__bd__drop", "")],
)
def test_a_ban_reaches_a_real_server_or_gets_a_warning(project, rule, banned):
    make(project, f"mcp: {{db: {REMOTE}}}")
    assert "".join(trials(project.skill, disallow_tools=rule)[0].servers[0].banned) == banned
    assert (rule in said(project.skill, disallow_tools=rule, trust=True)) == (not banned)
