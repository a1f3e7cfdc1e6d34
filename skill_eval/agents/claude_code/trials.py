"""What an arm is given for a case. Arms differ here and nowhere else."""

import posixpath
import re
from collections.abc import Sequence

from skill_eval.agents.claude_code.injection import injected, must_be_called
from skill_eval.agents.claude_code.installing import companions_of, listing_of, manifests, skill_files, with_files
from skill_eval.agents.claude_code.server_choice import mocks_for, servers_for
from skill_eval.agents.claude_code.tools import READ_TOOLS, banned_tools, offered_tools
from skill_eval.core.case import Case
from skill_eval.core.files import Tree
from skill_eval.core.listing import firing_skills, under_own_name
from skill_eval.core.places import plugin_at
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm
from skill_eval.core.trial import Trial


class TrialMaker:
    def __init__(self, plan: Plan) -> None:
        assert plan.suite.subject
        self._subject, self._settings, self._shared = plan.suite.subject, plan.settings, plan.shared
        self._plan = plan
        names = "|".join(map(re.escape, (*self._subject.skill_names, *self._subject.commands))) or "(?!)"
        prefix = re.escape(self._subject.name) if self._subject.kind == "plugin" else r"[\w.-]+"
        self._slash_command = re.compile(rf"/(?:{prefix}:)?(?:{names})(?:\s+|$)")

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
        skill = subject if subject and subject.kind == "skill" else None
        if self._is_called(case, trial):
            return self._with_call(self._with_skills(trial, case, skill), skill, case)
        return self._with_injected(trial, skill, case)

    def trigger(self, case: Case, arm: Arm) -> Trial:
        trial = self._base(case, arm).replace(tools=READ_TOOLS, grants=(), runs_commands=False, sandbox=True)
        subject = arm.subject and under_own_name(arm.subject)
        trial = self._with_installed(trial, subject, case).replace(stop_when_fired=True)
        if subject and (case.skill or not trial.skills):
            # A version without a skill is given today's names, so that the trial finds it missing and ends at no cost.
            trial = trial.replace(skills=firing_skills(self._plan, case, subject) or self._plan.skills_of(case))
        return trial.replace(listing=listing_of(self._plan, case, subject, trial)) if subject else trial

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
            model=self.model_of(case, arm),
            effort=arm.effort or self._settings.models.effort,
            stand_in_model=self._settings.models.judge_model if case.has_stand_in else "",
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

    def model_of(self, case: Case, arm: Arm) -> str:
        if arm.model:
            return arm.model
        if case.model and "model" not in self._settings.given:
            return case.model
        return self._settings.models.model

    def arguments_of(self, case: Case) -> str | None:
        """What follows the first /name in the case's prompts; None if no prompt starts with one."""
        matches = filter(None, map(self._slash_command.match, case.conversation.prompts))
        return next((match.string[match.end() :].strip() for match in matches), None)

    def _with_injected(self, trial: Trial, skill: Subject | None, case: Case) -> Trial:
        trial = self._with_skills(trial, case, skill, is_injected=True)
        if skill is None:
            return trial
        files = {f"../{path}": blob for path, blob in trial.outside_files.items()} | trial.context | trial.files
        text = injected(skill, self.arguments_of(case), files)
        return trial.replace(
            instructions="\n".join(filter(None, [text, trial.instructions])),
            effort=skill.calling.effort or trial.effort,
        )

    def _is_called(self, case: Case, trial: Trial) -> bool:
        """Whether the first prompt has to call the skill, in place of its injection. That holds for all arms or none."""
        is_typed = self.arguments_of(case) is not None
        subjects = (self._subject, *(arm.subject for arm in self._plan.arms))
        skills = [subject for subject in subjects if subject and subject.kind == "skill"]
        return all(skill.calling.is_for_user for skill in skills) and any(
            must_be_called(skill, trial.runs_commands, is_typed) for skill in skills
        )

    def _with_call(self, trial: Trial, skill: Subject | None, case: Case) -> Trial:
        if self.arguments_of(case) is None:
            first, *later = case.conversation.prompts
            case = case.with_conversation(prompts=(f"/{self._subject.name} {first}", *later))
        return self._with_slash_commands(trial, skill, case)

    def _with_skills(
        self, trial: Trial, case: Case, own: Subject | None, rivals: Sequence[Subject] = (), is_injected: bool = False
    ) -> Trial:
        """The trial with the arm's own skill, and with the skills, commands and subagents that every arm has."""
        companions = companions_of(self._plan, case, own)
        names = {companion.name for companion in companions if companion.kind == "skill"}
        rivals = [self._beside_subject(rival) for rival in rivals if rival.name not in names]
        files = dict(self._shared.prompted_files.get(case.name, {}))
        for tree in (*map(skill_files, rivals), *(companion.files for companion in companions)):
            files |= tree
        # The project's rules may import one of these, and have had the skill's text cut out of it.
        files = {place: blob for place, blob in files.items() if place not in trial.context}
        folders = [*(rival.folder for rival in rivals), *(each.place for each in companions if each.kind == "skill")]
        if own:
            files |= skill_files(own, with_main_file=not is_injected)
        if own and not is_injected:
            folders.append(own.folder)
        # A plugin's folder is named to the model, so each arm has the plugins of all arms, if only as empty ones.
        subjects = filter(None, (self._subject, *(arm.subject for arm in self._plan.arms)))
        trial = with_files(trial, files | manifests(folders, [*files, *(subject.folder for subject in subjects)]))
        shared = (trial.context.keys() & (own.shared_files if own else {})) - self._shared.rules.keys()
        trial = trial.replace(shared_paths=tuple(sorted(path for path in shared if not path.startswith(".claude/"))))
        if any(not plugin_at(companion.place) for companion in companions):
            trial = trial.replace(loads_rules=True)  # Claude Code reads the workspace's skills only with its rules
        kinds = {companion.kind for companion in companions if companion.is_for_control}
        if kinds & {"skill", "command"}:
            trial = self._with_tool(trial, "Skill", case)
        if "agent" in kinds and case.is_scenario and (case.tools.offered is None or case.tools.takes_grants):
            trial = self._with_tool(trial, "Agent", case)
        return trial

    def _beside_subject(self, rival: Subject) -> Subject:
        """A competing skill, in the subject's plugin if that is where it lives."""
        if plugin_at(self._subject.folder) and rival.path.parent == self._subject.path.parent:
            home = f"{posixpath.dirname(self._subject.folder)}/{rival.name}"
            return rival.replace(home=home) if plugin_at(home) == plugin_at(self._subject.folder) else rival
        return rival

    def _with_tool(self, trial: Trial, tool: str, case: Case) -> Trial:
        if tool in (*trial.tools, *banned_tools(case, self._settings.permissions)):
            return trial
        return trial.replace(tools=(*trial.tools, tool))

    def _with_installed(self, trial: Trial, subject: Subject | None, case: Case) -> Trial:
        """The trial with the arm's skill or plugins installed among the project's other skills, for the model to load."""
        own = subject if subject and subject.kind == "skill" else None
        trial = self._with_skills(self._with_tool(trial, "Skill", case), case, own, self._shared.other_skills)
        plugins = self._plugins(subject, case)
        plugin_files = {f"plugins/{p.name}/{path}": blob for p in plugins for path, blob in p.files.items()}
        installed = filter(None, (own, *plugins))
        names = tuple(name for each in installed for name in self._plan.names_of(each, case))
        return trial.replace(
            outside_files=trial.outside_files | plugin_files,
            hooks=self._settings.permissions.runs_hooks and any(plugin.has_hooks for plugin in plugins),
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
            if subject and (match := self._slash_command.match(prompt)):
                prompts.append(_typed_for(subject, match))
            else:
                prompts.append(_as_text(self._without_slash_command(prompt)))
        return trial.replace(prompts=tuple(prompts), slash_command=True)

    def _without_slash_command(self, prompt: str) -> str:
        """Only the arguments of `/name args`, which means nothing to an arm in which the skill is not installed."""
        match = self._slash_command.match(prompt)
        arguments = prompt[match.end() :] if match else ""
        return arguments or prompt


def _style_of(arm: Arm) -> Subject | None:
    if arm.style:
        return arm.style
    return arm.subject if arm.subject and arm.subject.kind == "style" else None


def _as_text(prompt: str) -> str:
    """Keeps a prompt that starts with a slash from being taken for a command."""
    return f" {prompt}" if prompt.startswith("/") else prompt


def _typed_for(subject: Subject, match: re.Match[str]) -> str:
    """A prompt that starts with /name or /plugin:name. A skill that is not installed in its plugin has no prefix."""
    if subject.kind == "skill" and not plugin_at(subject.folder) and ":" in match[0]:
        return f"/{match.string.partition(':')[2]}"
    return match.string


def _own_rules(subject: Subject) -> Tree:
    """The subject's always-loaded files, as rules. Claude Code loads only those whose names end in .md."""
    return {f".claude/rules/{subject.name}/{name.rpartition('.')[0]}.md": subject.files[name] for name in subject.rules}
