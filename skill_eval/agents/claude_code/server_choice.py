"""Which mocks and real MCP servers an arm gets, and what keeps a plan's servers from starting."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.tools import banned_tools, flag_granting
from skill_eval.checks.tool_calls import ToolOrder, ToolPattern
from skill_eval.core.case import Case
from skill_eval.core.plan import Plan
from skill_eval.core.script import Mock
from skill_eval.core.servers import Server, why_unusable
from skill_eval.core.settings import Permissions
from skill_eval.core.subject import Subject
from skill_eval.core.wording import listed
from skill_eval.execution.server_variables import INHERITED

RESOURCE_TOOLS = ("ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool")
"""Claude Code offers these when a server has resources."""
_MODEL_VARIABLE = re.compile(r"ANTHROPIC_\w+|CLAUDE_CODE_OAUTH_TOKEN")
_ALWAYS_SET = ("PATH", "TMPDIR", "TEMP", "TMP")


def is_model_credential(name: str, credentials: Collection[str]) -> bool:
    """Whether a server must not have the variable. It may share the model's proxy and certificates."""
    return bool(_MODEL_VARIABLE.fullmatch(name)) or (name in credentials and not INHERITED.fullmatch(name.upper()))


def is_server_tool(tool: str, servers: Sequence[Server]) -> bool:
    return any(tool in RESOURCE_TOOLS or server.has_tool(tool) for server in servers)


def mocks_for(case: Case, subject: Subject, has_subject: bool, permissions: Permissions) -> tuple[Mock, ...]:
    """An arm's mocks. `subject` is what is under test, whether or not the arm has it."""
    if permissions.mocks == "off":
        return ()
    own, banned = {server.name for server in subject.servers.values()}, banned_tools(case, permissions)
    return tuple(
        mock
        for mock in case.environment.mocks
        if (has_subject or not (mock.of_plugin or mock.server in own))
        and not any(rule == mock.name or _covers(rule, mock.server) for rule in banned)
    )


def servers_for(
    case: Case, subject: Subject, installed: Sequence[Subject], permissions: Permissions
) -> tuple[Server, ...]:
    """An arm's real servers: those of the set, and those of the plugins that it has `installed`."""
    own = {server.name for server in subject.servers.values()}
    declared = {server.name: server for plugin in installed for server in plugin.servers.values()}
    mocked = {mock.server for mock in mocks_for(case, subject, True, permissions)}
    servers = {}
    if permissions.starts_plugin_servers:
        for name in declared.keys() - mocked:
            servers[name] = declared[name].replace(grants=_rules_for(declared[name], permissions.allow_tools))
    for server in case.environment.servers:
        if server.name not in own:
            servers[server.name] = server.replace(grants=(server.rule,))
        elif server.name in declared:  # the set names the plugin's own, so each version of the plugin runs its own
            servers[server.name] = declared[server.name].replace(grants=(server.rule,))
    banned = banned_tools(case, permissions)
    return tuple(server.replace(banned=_rules_for(server, banned)) for _, server in sorted(servers.items()))


def _rules_for(server: Server, rules: Sequence[str]) -> tuple[str, ...]:
    """The rules that are about the server. Any that covers all of its tools is written in one way."""
    if any(_covers(rule, server.name) for rule in rules):
        return (server.rule,)
    return tuple(filter(server.has_tool, rules))


def _covers(rule: str, server: str) -> bool:
    """Whether the rule is for all tools of the server, as mcp__db, mcp__db__* and mcp__* are."""
    return rule == f"mcp__{server}" or (rule.endswith("*") and f"mcp__{server}__".startswith(rule[:-1]))


def _installed(plan: Plan, case: Case) -> Iterator[Sequence[Subject]]:
    """For each arm that has a subject, the plugins that it installs for the case."""
    others = case.environment.plugins
    for subject in (arm.subject for arm in plan.arms if arm.subject):
        is_tested = plan.suite.subject and plan.suite.subject.path
        yield [subject] if others is None else [subject if each.path == is_tested else each for each in others]


def _started(plan: Plan, case: Case) -> list[Server]:
    """The real servers of the case, over all arms."""
    assert plan.suite.subject
    subject, permissions = plan.suite.subject, plan.settings.permissions
    return [
        server
        for plugins in ((), *_installed(plan, case))
        for server in servers_for(case, subject, plugins, permissions)
    ]


def server_blockers(plan: Plan) -> Iterator[str]:
    started = [(case, server) for case in plan.cases for server in _started(plan, case)]
    if not started:
        return
    permissions = plan.settings.permissions
    if not (permissions.trust or permissions.allow_real_servers):
        names = listed(list(dict.fromkeys(f"'{server.name}'" for _, server in started)))
        yield (
            f"Real MCP servers run as you, outside any sandbox, and the agent can call their tools: {names}. "
            "Read their definitions, then add --trust."
        )
    credentials = Access.from_environment().credentials
    is_here = not plan.settings.execution.cluster
    problems = (
        f"The MCP server '{server.name}' {problem}"
        for case, server in started
        for problem in _problems(server, case, credentials, is_here)
    )
    yield from dict.fromkeys(problems)


def _problems(server: Server, case: Case, credentials: Collection[str], is_here: bool) -> Iterator[str]:
    if why := why_unusable(server.definition):
        yield why
    for name, is_required in server.variables.items():
        if name in case.environment.variables or name in _ALWAYS_SET:
            continue
        if is_model_credential(name, credentials):
            yield f"names {name}, which is kept for the model. Give the server a variable of another name."
        elif is_required and is_here and name not in os.environ:
            yield f"needs the variable {name}. Set it, or give it a default, as in ${{{name}:-value}}."


def server_warnings(plan: Plan) -> Iterator[str]:
    assert plan.suite.subject
    permissions = plan.settings.permissions
    idle: dict[str, None] = {}
    denied: dict[str, None] = {}
    unused_grants = [rule for rule in permissions.allow_tools if rule.startswith("mcp__")]
    for case in plan.cases:
        started = _started(plan, case)
        present = {server.name for server in started}
        present |= {mock.server for mock in mocks_for(case, plan.suite.subject, True, permissions)}
        declared = (
            server for plugins in _installed(plan, case) for plugin in plugins for server in plugin.servers.values()
        )
        idle |= {server.name: None for server in declared if server.name not in present}
        denied |= {server.rule: None for server in started if not server.grants}
        unused_grants = [rule for rule in unused_grants if not any(_rules_for(each, [rule]) for each in started)]
    if idle:
        flag = flag_granting((f"mcp__{name}" for name in idle), permissions)
        yield (
            f"Not started, as it has no mock: the MCP server {listed(list(idle))}. Mock its tools, or read its "
            f"definition and add --allow-real-servers {flag}."
        )
    if denied:
        yield f"Every call of the plugin's real MCP servers is denied. Add {flag_granting(denied, permissions)}."
    if unused_grants:
        yield f"--allow-tools {','.join(unused_grants)} has no effect: no such real server starts, and mocks need no grant."
    if permissions.mocks == "off" and (mocked := [case.name for case in plan.cases if case.environment.mocks]):
        yield f"Run without their mocks, so no check on mock calls can pass: {listed(mocked)}."
    yield from _unknown_tools(plan)


def _unknown_tools(plan: Plan) -> Iterator[str]:
    """Warns of MCP tools that are named and that no server has. A rule against calling one would guard nothing."""
    offered: set[str] = set()
    servers: set[str] = set()
    for case in plan.suite.cases:
        offered |= {mock.name.lower() for mock in case.environment.mocks}
        servers |= {server.rule for server in _started(plan, case)}
    if not (offered or servers):
        return
    named = [approval.tool for case in plan.cases for approval in case.conversation.approvals]
    named += [rule for rule in plan.settings.permissions.disallow_tools if rule.count("__") > 1 and "*" not in rule]
    for check in (row.check for row in plan.suite.rows):
        patterns = (check.before, check.after) if isinstance(check, ToolOrder) else (check,)
        named += [each.tool for each in patterns if isinstance(each, ToolPattern) and each.dialect == "native"]
    prefixes = tuple(f"{rule.lower()}__" for rule in servers)
    unknown = [
        tool
        for tool in dict.fromkeys(named)
        if tool.startswith("mcp__") and tool.lower() not in offered and not tool.lower().startswith(prefixes)
    ]
    if unknown:
        known = sorted([*offered, *(f"{rule}__TOOL" for rule in servers)])
        yield f"A row, an approval or a ban names {listed(unknown)}, which no mock or server offers. There are {listed(known)}."
