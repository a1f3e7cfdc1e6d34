"""What an arm is given for a case. Arms differ here and nowhere else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.model.files import Tree, is_binary
from skill_eval.model.settings import Settings
from skill_eval.model.suite import READ_TOOLS, Arm, Case, Subject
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
        return case.tools if case.tools is not None else tuple(dict.fromkeys(READ_TOOLS + self.settings.allow_tools))

    def scenario(self, case: Case, arm: Arm) -> Trial:
        trial = self._base(case, arm).replace(prompts=tuple(map(self._without_command, case.prompts)))
        subject = arm.subject
        if self.settings.local is not None:
            return self._for_local_model(trial, subject)
        if style := arm.style or (subject if subject and subject.kind == "style" else None):
            files = {f".claude/output-styles/{name}": blob for name, blob in style.files.items()}
            trial = trial.replace(context=trial.context | files, style=style.name)
        if self.settings.load == "natural" and self.subject.kind == "skill":
            trial = self._among_skills(trial, subject)
            typed = subject is not None and trial.prompts != case.prompts
            return trial.replace(prompts=case.prompts, slash_command=True) if typed else trial
        if subject and subject.kind == "skill":
            supporting = {
                path: blob for path, blob in _installed(subject).items() if path != f"{_folder(subject)}/SKILL.md"
            }
            return trial.replace(context=trial.context | supporting, instructions=_injected(subject))
        return trial

    def trigger(self, case: Case, arm: Arm) -> Trial:
        return self._among_skills(self._base(case, arm).replace(tools=READ_TOOLS), arm.subject).replace(
            stop_when_fired=True
        )

    def _base(self, case: Case, arm: Arm) -> Trial:
        tools = self.tools(case)
        return Trial(
            prompts=case.prompts,
            model=arm.model or self.settings.model,
            files=case.files,
            context={path: blob for path, blob in self.rules.items() if path not in case.files},
            tools=tools,
            sandbox=self.settings.sandbox or "Bash" not in tools or not case.is_scenario,
            max_turns=case.max_turns,
            timeout_s=case.timeout_s,
        )

    def _among_skills(self, trial: Trial, subject: Subject | None) -> Trial:
        own = [subject] if subject and subject.kind == "skill" else []
        skills = {path: blob for skill in [*self.rivals, *own] for path, blob in _installed(skill).items()}
        return trial.replace(
            context=trial.context | skills,
            tools=tuple(dict.fromkeys((*trial.tools, "Skill"))),
            skill=own[0].name if own else None,
        )

    def _without_command(self, prompt: str) -> str:
        """`/name args` means nothing to an arm in which the skill is not installed."""
        return re.sub(rf"^/{re.escape(self.subject.name)}\s+(?=\S)", "", prompt)

    def _for_local_model(self, trial: Trial, subject: Subject | None) -> Trial:
        """Small models cannot call tools, and Claude Code's own prompt derails them."""
        texts = {path: blob.text() for path, blob in trial.files.items()}
        pasted = [f"{path}:\n{text.rstrip()}" for path, text in texts.items() if not is_binary(text)]
        system = [
            LOCAL_SYSTEM_PROMPT,
            *(blob.text() for blob in trial.context.values()),
            subject.body if subject else "",
        ]
        return trial.replace(
            prompts=("\n\n".join([*pasted, trial.prompts[0]]), *trial.prompts[1:]),
            files={},
            context={},
            tools=(),
            system="bare",
            instructions="\n\n".join(filter(None, system)),
        )


def _folder(skill: Subject) -> str:
    return f".claude/skills/{skill.name}"


def _installed(skill: Subject) -> Tree:
    return {f"{_folder(skill)}/{path}": blob for path, blob in skill.files.items()}


def _injected(skill: Subject) -> str:
    """Paths are relative, so that every trial of the arm shares one cacheable system prompt."""
    body = skill.body.replace("${CLAUDE_SKILL_DIR}", _folder(skill)).replace("${CLAUDE_PROJECT_DIR}", ".")
    body = re.sub(r"\$ARGUMENTS(?!\[)", "(the user's request)", body)
    where = f" Its files are in {_folder(skill)}/ under the working directory." if len(skill.files) > 1 else ""
    return f"# Skill: {skill.name}\n\nThis skill is loaded for the conversation. Follow it.{where}\n\n{body}\n"
