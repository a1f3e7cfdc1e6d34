"""What an arm is given for a case. Arms differ here and nowhere else."""

import re

from skill_eval.agents.claude_code.server_choice import mocks_for, servers_for
from skill_eval.agents.claude_code.tools import READ_TOOLS, banned_tools, offered_tools
from skill_eval.core.case import Case
from skill_eval.core.files import Tree
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm
from skill_eval.core.trial import Trial


class TrialMaker:
    def __init__(self, plan: Plan) -> None:
        assert plan.suite.subject
        self._subject, self._settings, self._shared = plan.suite.subject, plan.settings, plan.shared
        names = "|".join(map(re.escape, (*self._subject.skill_names, *self._subject.commands))) or "(?!)"
        self._slash_command = re.compile(rf"/(?:{re.escape(self._subject.name)}:)?(?:{names})(?:\s+|$)")

    def scenario(self, case: Case, arm: Arm) -> Trial:
        trial, subject = self.before_loading(case, arm), arm.subject
        instructions = case.conversation.instructions
        if subject and subject.kind == "agent":
            return trial.replace(system="plain", instructions=f"{subject.body}\n\n{instructions}")
        if style := _style_of(arm):
            files = {f".claude/output-styles/{name}": blob for name, blob in style.files.items()}
            trial = trial.replace(context=trial.context | files, style=style.name)
        is_natural = self._settings.comparison.load == "natural"
        if self._subject.kind == "plugin" or (is_natural and self._subject.kind == "skill"):
            return self._with_slash_commands(self._with_installed(trial, subject, case), subject, case)
        if subject and subject.kind == "skill":
            main = f"{_folder(subject)}/SKILL.md"
            supporting = {path: blob for path, blob in _installed(subject).items() if path != main}
            return trial.replace(
                context=trial.context | supporting,
                instructions="\n".join(filter(None, [_injected(subject), instructions])),
            )
        return trial

    def trigger(self, case: Case, arm: Arm) -> Trial:
        trial = self._base(case, arm).replace(tools=READ_TOOLS, grants=(), runs_commands=False, sandbox=True)
        return self._with_installed(trial, arm.subject, case).replace(stop_when_fired=True)

    def before_loading(self, case: Case, arm: Arm) -> Trial:
        """A scenario's trial with the arm's prompt layers and rules, but without its skill, plugin or style."""
        prompts = tuple(map(self._without_slash_command, case.conversation.prompts))
        trial, subject = self._base(case, arm).replace(prompts=prompts), arm.subject
        if subject and case.conversation.layers:
            layers = (subject.files[name].text() for name in case.conversation.layers if name in subject.files)
            trial = trial.replace(prompts=("\n\n".join([*layers, prompts[0]]),))
        if subject and subject.rules:
            trial = trial.replace(context=trial.context | _own_rules(subject))
        return trial

    def _base(self, case: Case, arm: Arm) -> Trial:
        conversation, environment, permissions = case.conversation, case.environment, self._settings.permissions
        tools = offered_tools(case, permissions)
        return Trial(
            prompts=conversation.prompts,
            model=self._model(case, arm),
            effort=arm.effort or self._settings.models.effort,
            stand_in_model=self._settings.models.judge_model if _has_stand_in(case) else "",
            files=environment.files,
            context={path: blob for path, blob in self._shared.rules.items() if path not in environment.files},
            outside_files=environment.outside_files,
            repository=environment.repository,
            repository_key=environment.repository_key,
            tools=tools,
            grants=tuple(rule for rule in permissions.allow_tools if "(" in rule and rule.partition("(")[0] in tools),
            runs_commands="Bash" in tools,
            variables=environment.variables,
            mocks=mocks_for(case, self._subject, bool(arm.subject), permissions),
            servers=servers_for(case, self._subject, self._plugins(arm.subject, case), permissions),
            toolbox=environment.toolbox,
            hosts=environment.hosts,
            user=conversation.user,
            user_prompts=tuple(map(self._without_slash_command, conversation.prompts)) if conversation.user else (),
            answers=conversation.answers,
            approvals=conversation.approvals,
            loads_rules=environment.loads_rules,
            instructions=conversation.instructions,
            sandbox=permissions.sandbox or "Bash" not in tools,
            max_turns=case.limits.max_turns,
            timeout_s=case.limits.timeout_s,
        )

    def _model(self, case: Case, arm: Arm) -> str:
        if arm.model:
            return arm.model
        if case.model and "model" not in self._settings.given:
            return case.model
        return self._settings.models.model

    def _with_installed(self, trial: Trial, subject: Subject | None, case: Case) -> Trial:
        """The trial with the arm's skill or plugins installed among the project's other skills, for the model to load."""
        own = [subject] if subject and subject.kind == "skill" else []
        skills = {
            path: blob for skill in (*self._shared.other_skills, *own) for path, blob in _installed(skill).items()
        }
        plugins = self._plugins(subject, case)
        plugin_files = {f"plugins/{p.name}/{path}": blob for p in plugins for path, blob in p.files.items()}
        names = tuple(name for installed in (*own, *plugins) for name in installed.skill_names)
        tools = trial.tools
        if "Skill" not in (*tools, *banned_tools(case, self._settings.permissions)):
            tools += ("Skill",)
        return trial.replace(
            context=trial.context | skills,
            outside_files=trial.outside_files | plugin_files,
            hooks=self._settings.permissions.runs_hooks and any(plugin.has_hooks for plugin in plugins),
            tools=tools,
            skills=(case.skill,) if case.skill and names else names,
        )

    def _plugins(self, subject: Subject | None, case: Case) -> list[Subject]:
        """The plugins that the case installs, with the arm's version in place of the one under test."""
        if not (subject and subject.kind == "plugin" and subject.files):
            return []
        if case.environment.plugins is None:
            return [subject]
        return [subject if plugin.path == self._subject.path else plugin for plugin in case.environment.plugins]

    def _with_slash_commands(self, trial: Trial, subject: Subject | None, case: Case) -> Trial:
        """Lets a prompt call the skill as /name. Claude Code then reads @file in prompts too, so it must in every arm."""
        if not any(map(self._slash_command.match, case.conversation.prompts)):
            return trial
        prompts = []
        for prompt in case.conversation.prompts:
            if subject and self._slash_command.match(prompt):
                prompts.append(prompt)
            else:
                prompts.append(_as_text(self._without_slash_command(prompt)))
        return trial.replace(prompts=tuple(prompts), slash_command=True)

    def _without_slash_command(self, prompt: str) -> str:
        """Only the arguments of `/name args`, which means nothing to an arm in which the skill is not installed."""
        match = self._slash_command.match(prompt)
        arguments = prompt[match.end() :] if match else ""
        return arguments or prompt


def _has_stand_in(case: Case) -> bool:
    return bool(case.conversation.user) or any(mock.is_played for mock in case.environment.mocks)


def _style_of(arm: Arm) -> Subject | None:
    if arm.style:
        return arm.style
    return arm.subject if arm.subject and arm.subject.kind == "style" else None


def _as_text(prompt: str) -> str:
    """Keeps a prompt that starts with a slash from being taken for a command."""
    return f" {prompt}" if prompt.startswith("/") else prompt


def _folder(skill: Subject) -> str:
    return f".claude/skills/{skill.name}"


def _installed(skill: Subject) -> Tree:
    return {f"{_folder(skill)}/{path}": blob for path, blob in skill.files.items()}


def _own_rules(subject: Subject) -> Tree:
    """The subject's always-loaded files, as rules. Claude Code loads only those whose names end in .md."""
    return {f".claude/rules/{subject.name}/{name.rpartition('.')[0]}.md": subject.files[name] for name in subject.rules}


def _injected(skill: Subject) -> str:
    """The skill as text for the system prompt. Its paths are relative, so that all trials share one cached prompt."""
    body = skill.body.replace("${CLAUDE_SKILL_DIR}", _folder(skill)).replace("${CLAUDE_PROJECT_DIR}", ".")
    body = re.sub(r"\$ARGUMENTS(?!\[)", "(the user's request)", body)
    where = f" Its files are in {_folder(skill)}/ under the working directory." if len(skill.files) > 1 else ""
    return f"# Skill: {skill.name}\n\nThis skill is loaded for the conversation. Follow it.{where}\n\n{body}\n"
