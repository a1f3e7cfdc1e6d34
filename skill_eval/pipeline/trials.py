"""What an arm is given for a case. Arms differ here and nowhere else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.model.files import Tree, is_binary
from skill_eval.model.settings import Settings
from skill_eval.model.suite import ASK_TOOL, PATCH, READ_TOOLS, Arm, Case, Subject
from skill_eval.model.trial import Trial

LOCAL_SYSTEM_PROMPT = "You are a helpful assistant."


@dataclass(frozen=True)
class TrialMaker:
    subject: Subject
    settings: Settings
    rules: Tree
    rivals: Sequence[Subject]
    """The project's other skills."""

    def tools(self, case: Case) -> tuple[str, ...]:
        granted = self.settings.allowed_tools if case.tools is None or case.extra_tools else ()
        offered = (*(READ_TOOLS if case.tools is None else case.tools), *granted, *[ASK_TOOL] * bool(case.answers))
        banned = (*case.banned_tools, *self.settings.disallow_tools)
        return tuple(tool for tool in dict.fromkeys(offered) if tool not in banned)

    def scenario(self, case: Case, arm: Arm) -> Trial:
        trial = self._base(case, arm).replace(prompts=tuple(map(self._without_command, case.prompts)))
        subject = arm.subject
        if subject and case.layers:
            layers = "".join(f"{subject.files[name].text()}\n\n" for name in case.layers if name in subject.files)
            trial = trial.replace(prompts=(layers + trial.prompts[0],))
        if subject and subject.rules:
            trial = trial.replace(context=trial.context | _own_rules(subject))
        if self.settings.local is not None:
            return self._for_local_model(trial, subject)
        if subject and subject.kind == "agent":
            return trial.replace(system="plain", instructions=f"{subject.body}\n\n{case.instructions}")
        if style := arm.style or (subject if subject and subject.kind == "style" else None):
            files = {f".claude/output-styles/{name}": blob for name, blob in style.files.items()}
            trial = trial.replace(context=trial.context | files, style=style.name)
        if self.subject.kind == "plugin" or (self.settings.load == "natural" and self.subject.kind == "skill"):
            trial = self._among_skills(trial, subject, case)
            if not any(map(self._command.match, case.prompts)):
                return trial
            # Claude Code then reads @file in the prompt too, so it has to in every arm.
            prompts = (
                p if subject and self._command.match(p) else _as_text(self._without_command(p)) for p in case.prompts
            )
            return trial.replace(prompts=tuple(prompts), slash_command=True)
        if subject and subject.kind == "skill":
            supporting = {
                path: blob for path, blob in _installed(subject).items() if path != f"{_folder(subject)}/SKILL.md"
            }
            return trial.replace(
                context=trial.context | supporting,
                instructions="\n".join(filter(None, [_injected(subject), case.instructions])),
            )
        return trial

    def trigger(self, case: Case, arm: Arm) -> Trial:
        return self._among_skills(
            self._base(case, arm).replace(tools=READ_TOOLS, grants=()), arm.subject, case
        ).replace(stop_when_fired=True)

    def _base(self, case: Case, arm: Arm) -> Trial:
        tools, banned = self.tools(case), (*case.banned_tools, *self.settings.disallow_tools)
        return Trial(
            prompts=case.prompts,
            model=arm.model or (None if self.settings.was_given("model") else case.model) or self.settings.model,
            files=case.files,
            context={path: blob for path, blob in self.rules.items() if path not in case.files},
            beside=case.beside,
            repository=case.repository,
            recipe=case.recipe,
            tools=tools,
            grants=tuple(rule for rule in self.settings.allow_tools if "(" in rule and rule.partition("(")[0] in tools),
            env=case.env,
            mocks=tuple(mock for mock in case.mocks if (arm.subject or not mock.of_plugin) and mock.name not in banned),
            answers=case.answers,
            approvals=case.approvals,
            memory=case.memory,
            instructions=case.instructions,
            sandbox=self.settings.sandbox or "Bash" not in tools or not case.is_scenario,
            max_turns=case.max_turns,
            timeout_s=case.timeout_s,
        )

    def _among_skills(self, trial: Trial, subject: Subject | None, case: Case) -> Trial:
        own = [subject] if subject and subject.kind == "skill" else []
        skills = {path: blob for skill in [*self.rivals, *own] for path, blob in _installed(skill).items()}
        plugins = []
        if subject and subject.kind == "plugin" and subject.files:
            plugins = [
                subject if plugin.path == self.subject.path else plugin
                for plugin in ([self.subject] if case.plugins is None else case.plugins)
            ]
        names = tuple(name for installed in (*own, *plugins) for name in installed.skill_names)
        banned = "Skill" in (*case.banned_tools, *self.settings.disallow_tools)
        return trial.replace(
            context=trial.context | skills,
            beside=trial.beside | {f"plugins/{p.name}/{path}": blob for p in plugins for path, blob in p.files.items()},
            hooks=self.settings.runs_hooks and any(plugin.has_hooks for plugin in plugins),
            tools=trial.tools if banned else tuple(dict.fromkeys((*trial.tools, "Skill"))),
            skills=(case.skill,) if case.skill and names else names,
        )

    @property
    def _command(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, (*self.subject.skill_names, *self.subject.commands))) or "(?!)"
        return re.compile(rf"/(?:{re.escape(self.subject.name)}:)?(?:{names})(?:\s+|$)")

    def _without_command(self, prompt: str) -> str:
        """`/name args` means nothing to an arm in which the skill is not installed."""
        match = self._command.match(prompt)
        return (match and prompt[match.end() :]) or prompt

    def _for_local_model(self, trial: Trial, subject: Subject | None) -> Trial:
        """Small models cannot call tools, and Claude Code's own prompt derails them."""
        texts = {path: blob.text() for path, blob in trial.files.items() if PATCH not in trial.files or path == PATCH}
        pasted = [f"{path}:\n{text.rstrip()}" for path, text in texts.items() if not is_binary(text)]
        system = [
            LOCAL_SYSTEM_PROMPT,
            *(blob.text() for blob in trial.context.values()),
            subject.body if subject else "",
            trial.instructions,
        ]
        return Trial(
            prompts=("\n\n".join([*pasted, trial.prompts[0]]), *trial.prompts[1:]),
            model=trial.model,
            max_turns=trial.max_turns,
            timeout_s=trial.timeout_s,
            system="bare",
            instructions="\n\n".join(filter(None, system)),
        )


def _as_text(prompt: str) -> str:
    """After a space, Claude Code takes a slash for no command."""
    return f" {prompt}" if prompt.startswith("/") else prompt


def _folder(skill: Subject) -> str:
    return f".claude/skills/{skill.name}"


def _installed(skill: Subject) -> Tree:
    return {f"{_folder(skill)}/{path}": blob for path, blob in skill.files.items()}


def _own_rules(subject: Subject) -> Tree:
    """Claude Code loads only rules whose names end in .md."""
    return {f".claude/rules/{subject.name}/{name.rpartition('.')[0]}.md": subject.files[name] for name in subject.rules}


def _injected(skill: Subject) -> str:
    """Paths are relative, so that every trial of the arm shares one cacheable system prompt."""
    body = skill.body.replace("${CLAUDE_SKILL_DIR}", _folder(skill)).replace("${CLAUDE_PROJECT_DIR}", ".")
    body = re.sub(r"\$ARGUMENTS(?!\[)", "(the user's request)", body)
    where = f" Its files are in {_folder(skill)}/ under the working directory." if len(skill.files) > 1 else ""
    return f"# Skill: {skill.name}\n\nThis skill is loaded for the conversation. Follow it.{where}\n\n{body}\n"
